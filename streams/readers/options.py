"""What a file cannot say about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo

from streams.readers.aliases import Aliases


def _never(_activity_id: str) -> bool:
    return False


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """A field's name, and the header of the column that holds it."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February. With None, the file's other dates must settle it."""
    timezone: tzinfo = UTC
    """The zone of times that name none."""
    encoding: str = "utf-8"
    """Of CSV files. JSON is always UTF-8."""
    aliases: Aliases = field(default_factory=Aliases)
    completed_statuses: tuple[str, ...] = ()
    """Statuses that mean a completion in a report, beside the usual ones."""
    imported_at: datetime | None = None
    """Stamps catalogue rows and statements with no time. With None, it is the time of reading."""
    is_training: Callable[[str], bool] = _never
    """Whether the catalogue has this id. It decides for xAPI activities that have no type."""
