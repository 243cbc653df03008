"""One learner's facts by who reported them, and the events that a sync adds to them."""

from collections import defaultdict
from hashlib import blake2b

from msgspec.structs import replace

from streams.readers.sync.marks import read_mark, write_mark
from streams.readers.sync.report import Action, RowChange
from trainrec_state.facts.effect import retractable_id
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.reports.holdings import HeldFacts


class Ledger:
    def __init__(self, learner_id: str, held: HeldFacts, source: str, now: int) -> None:
        self.learner_id = learner_id or (held.stored[0].learner_id if held.stored else "")
        self.stored, self.erased_until = held.stored, held.erased_until
        self.source, self.now = source, now
        # What stands: the source's own by table, that of each other source, and the rest.
        self.own: defaultdict[str, list[Fact]] = defaultdict(list)
        self.foreign: dict[str, list[Fact]] = {}
        self.unmarked: list[Fact] = []
        for fact in held.standing:
            if (mark := read_mark(fact)) is None:
                self.unmarked.append(fact)
            elif mark.source == source:
                self.own[mark.table].append(fact)
            else:
                self.foreign.setdefault(mark.source, []).append(fact)
        self.events: list[Fact] = []
        self.changes: list[RowChange] = []
        # For each table, the rows that the source held, and the latest that is older than the file.
        self.held: dict[str, int] = {}
        self.stayed_until: dict[str, int] = {}
        # Something was left as it is only for tonight.
        self.is_provisional = False
        self._stamp = 0

    def add(self, table: str, fact: Fact, *, is_adopted: bool = False) -> Fact:
        """The id follows from the state, so two workers that make one sync send the same events."""
        at = fact.at
        if not is_adopted and (fact.undated or fact.kind is Kind.PROFILE):
            at = self._next_stamp()
        # A row that returns needs a new id, since a retracted or erased one stays so.
        turn = self.erased_until + len(self.stored) + len(self.events)
        content = f"{self.learner_id} {turn} {at} {fact.object_id} {fact.value} {fact.details}"
        token = blake2b(content.encode(), digest_size=8).hexdigest()
        mark = write_mark(self.source, table, token, fact.event_id, is_adopted=is_adopted)
        marked = replace(fact, at=at, learner_id=self.learner_id, event_id=mark)
        self.own[table].append(marked)
        self.events.append(marked)
        return marked

    def add_as_of_now(self, table: str, kind: Kind, object_id: str = "", details: str = "") -> None:
        self.add(table, Fact(0, kind, object_id, details=details, undated=True))

    def retract(self, table: str | None, fact: Fact) -> None:
        (self.own[table] if table else self.unmarked).remove(fact)
        undoing = Fact(
            self._next_stamp(), Kind.RETRACTED_OWN, retractable_id(fact), self.learner_id
        )
        self.events.append(undoing)

    def note(self, table: str, action: Action, subject_id: str = "") -> None:
        self.changes.append(RowChange(table, action, self.learner_id, subject_id))

    def is_planned(self, fact: Fact) -> bool:
        return fact.at > self.now and not fact.undated and fact.kind is not Kind.PROFILE

    def so_far(self, facts: list[Fact]) -> list[Fact]:
        return sorted(fact for fact in facts if not self.is_planned(fact))

    def _next_stamp(self) -> int:
        """After the last sync's, even if that ran on a machine whose clock is ahead."""
        if not self._stamp:
            earlier = (one for own in self.own.values() for one in own if not self.is_planned(one))
            self._stamp = max([self.now, *(fact.at for fact in earlier)])
        self._stamp += 1
        return self._stamp
