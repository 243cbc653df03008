"""What a file cannot say about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from streams.readers.aliases import Aliases
from streams.readers.outcomes import TableColumns


def _never(_activity_id: str) -> bool:
    return False


def _none_titled(_title: str) -> Sequence[str]:
    return ()


def _unheard(_news: object) -> None:
    pass


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """A field's name, and the header of the column that holds it."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February. With None, the file's other dates must settle it."""
    timezone: tzinfo = UTC
    """The zone of times that name none."""
    encoding: str | None = None
    """Of CSV files. With None, UTF-8 or what a byte order mark says. JSON is always UTF-8."""
    aliases: Aliases = field(default_factory=Aliases)
    completed_statuses: tuple[str, ...] = ()
    """Statuses that mean a completion in a report, beside the usual ones."""
    imported_at: datetime | None = None
    """Stamps rows and statements that have no time. With None, it is the time of reading."""
    is_training: Callable[[str], bool] = _never
    """Whether the catalogue has this id. It decides for xAPI activities that have no type."""
    trainings_titled: Callable[[str], Sequence[str]] = _none_titled
    """The catalogue's ids for a title, for tables that name trainings by title."""
    training_id: str | None = None
    """The training of a report that is about one, and has no column for it."""
    attributes: tuple[str, ...] = ()
    """The headers of columns to keep in profiles."""
    ignored_columns: tuple[str, ...] = ()
    """The headers of columns that must not be recognised."""
    max_score: float | None = None
    """What a table's scores are out of. With None, the column must show it."""
    by_file: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For a sync: options that differ in the file with a given name."""
    on_columns: Callable[[TableColumns], None] = _unheard
    """Told how each table was understood, before its first row."""
    on_notice: Callable[[str], None] = _unheard
    """Told, in a line, of what was read but may not be what the user meant."""

    def way(self) -> dict[str, object]:
        """All of these that decide what a text means, but for the clock and the catalogue."""
        return {
            name: vars(value) if name == "aliases" else repr(value)
            for name, value in vars(self).items()
            if not callable(value) and name != "imported_at"
        }
