"""What reading one row, line or statement can give, and what reading a table says of itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeGuard

from trainrec_state.errors import TrainrecError
from trainrec_state.events import Event
from trainrec_state.messages import DeadLetter


@dataclass(frozen=True, slots=True)
class Skipped:
    """Sound input that is none of our events. Reasons are few, so that they can be counted."""

    reason: str


Outcome = Event | DeadLetter | Skipped


def is_event(outcome: Outcome) -> TypeGuard[Event]:
    return not isinstance(outcome, DeadLetter | Skipped)


@dataclass(frozen=True)
class TableColumns:
    """How the columns of one file or sheet were understood."""

    place: str
    kind: str
    """completions, answers, allocations, trainings, people, rules or projects."""
    used: Mapping[str, str]
    """Each field, and the header of its column."""
    ignored: tuple[str, ...]
    unused_statuses: tuple[str, ...]
    """Those of the ignored headers that look like a status."""

    @property
    def is_evident(self) -> bool:
        """Whether every column bears its field's name."""
        return not self.ignored and all(field == header for field, header in self.used.items())

    def __str__(self) -> str:
        pairs = (f if f == header else f"{f}={header!r}" for f, header in self.used.items())
        lines = [f"{self.place}: a table of {self.kind}, with {', '.join(pairs)}."]
        if others := [header for header in self.ignored if header not in self.unused_statuses]:
            lines.append(f"  Ignored: {', '.join(map(repr, others))}.")
        if self.unused_statuses:
            field = "retired" if self.kind == "trainings" else "status"
            can_have_one = self.kind in ("trainings", "completions", "people")
            lines.append(
                f"  Not used as a status: {', '.join(map(repr, self.unused_statuses))}."
                + (f" To use one, give --column {field}=HEADER." if can_have_one else "")
            )
        return "\n".join(lines)


class ColumnsError(TrainrecError):
    """A table that could be read if someone said which column holds what."""

    def __init__(self, problem: object, place: str, kind: str, header: Iterable[str]) -> None:
        super().__init__(str(problem))
        cells = tuple(filter(None, map(str.strip, header)))
        self.columns = TableColumns(place, kind, {}, cells, ())
