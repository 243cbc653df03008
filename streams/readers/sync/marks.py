"""A synced event's id says where it came from: `sync:SOURCE:TABLE:TOKEN[:THE ROW'S OWN ID]`."""

from typing import NamedTuple

from trainrec_state.facts.fact import Fact

PREFIX = "sync:"
_ADOPTED = "adopted-"
_MAX_ROW_ID = 500


class Mark(NamedTuple):
    source: str
    table: str
    token: str
    row_id: str = ""

    @property
    def is_adopted(self) -> bool:
        """Whether the event is the twin of one that came earlier with no id."""
        return self.token.startswith(_ADOPTED)


def write_mark(source: str, table: str, token: str, row_id: str, *, is_adopted: bool) -> str:
    mark = f"{PREFIX}{source}:{table}:{_ADOPTED * is_adopted}{token}"
    return f"{mark}:{short_row_id(row_id)}" if row_id else mark


def read_mark(fact: Fact) -> Mark | None:
    if fact.event_id.startswith(PREFIX) and len(parts := fact.event_id.split(":", 4)) > 3:
        return Mark(*parts[1:])
    return None


def is_adopted(fact: Fact) -> bool:
    return bool((mark := read_mark(fact)) and mark.is_adopted)


def short_row_id(row_id: str) -> str:
    return row_id[:_MAX_ROW_ID].rstrip()
