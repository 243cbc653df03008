"""What the drafting of every kind of table shares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import count
from typing import Any, TypeVar, cast

from streams.admission import Rejected
from streams.readers.layout import Layout
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Skipped

EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

Settled = TypeVar("Settled")
Fields = dict[str, Any]
Drafts = list[Fields | Skipped]
Drafter = Callable[[Fields, Sequence[str]], Drafts]
"""Takes a row's values and its cells. A value that could not be read is there as its text."""


class BadDrafts(Rejected):
    """Carries the events that a row would have given, for its dead letter."""

    def __init__(self, problem: str, drafts: Drafts) -> None:
        super().__init__(problem)
        self.drafts = drafts


@dataclass(frozen=True)
class OpenTable:
    name: str
    layout: Layout
    options: ReadOptions
    is_day_first: Callable[[], bool]
    whole_column: Callable[[str], Iterable[str]]
    """Reads a field's cells again, from top to bottom."""
    conventions: dict[str, Any] = field(default_factory=dict)
    """What other rows have settled about how a row reads. With the layout, it is all there is."""

    def way(self) -> object:
        """With the options, all that decides what a row's text means."""
        layout = self.layout
        columns = layout.columns, layout.attributes, layout.unused_statuses
        return layout.kind.name, layout.header, columns, sorted(self.conventions.items())

    def convention(self, name: str, settle: Callable[[], Settled]) -> Settled:
        if name not in self.conventions:
            self.conventions[name] = settle()
        return cast(Settled, self.conventions[name])

    @cached_property
    def imported_at(self) -> datetime:
        return self.options.imported_at or datetime.now(UTC)

    @cached_property
    def stamp(self) -> Callable[[], datetime]:
        """Dates a timeless row a microsecond after the last, so that the later of two wins."""
        return (self.imported_at + step * MICROSECOND for step in count()).__next__

    def notice(self, text: str) -> None:
        self.options.on_notice(f"{self.name}: {text}")


def present(values: Fields, fields: Iterable[str]) -> Fields:
    return {name: values[name] for name in fields if name in values}
