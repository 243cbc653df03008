"""What reports are made from."""

from dataclasses import dataclass, field
from datetime import datetime

from trainrec_state.errors import NotFound
from trainrec_state.facts.fact import to_micros
from trainrec_state.facts.spelling import canonical_id, caseless
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.reports.roster import Roster
from trainrec_state.reports.slices import Sliced
from trainrec_state.store.state import State


@dataclass
class Sources:
    state: State
    recommender: Recommender
    roster: Roster = field(default_factory=Roster)
    # Whether to answer from a roster that is far behind, rather than to wait for it.
    is_hurried: bool = False
    # Requests overlap, so an earlier one's time may come again. Going back would read everyone.
    follows_clock: bool = False

    def updated_roster(self, now: datetime | None = None) -> Sliced[Roster]:
        time = None if now is None else max(to_micros(now), self.roster.now * self.follows_clock)
        yield from self.roster.update(
            self.state, self.recommender, time, is_hurried=self.is_hurried
        )
        return self.roster

    def time(self, now: datetime | None) -> int:
        return self.state.clock if now is None else to_micros(now)

    def project_number(self, project_id: str) -> int:
        """Letter case counts only where it tells two projects apart."""
        numbers, wanted = self.state.vocabulary.projects.numbers, caseless(project_id)
        if number := numbers.get(canonical_id(project_id)):
            return number
        alike = [number for name, number in numbers.items() if number and caseless(name) == wanted]
        if len(alike) == 1:
            return alike[0]
        raise NotFound(f"there is no project {project_id!r}")

    def training_number(self, training_id: str) -> int:
        if number := self.state.vocabulary.course(training_id):
            return number
        raise NotFound(f"there is no training {training_id!r}")
