"""What reports are made from."""

from dataclasses import dataclass, field
from datetime import datetime

from trainrec_state.errors import NotFound, UnknownLearner
from trainrec_state.facts.fact import to_micros
from trainrec_state.facts.learner import Learner
from trainrec_state.outbox.recommender import Recommender
from trainrec_state.reports.roster import Roster
from trainrec_state.store.state import State


@dataclass
class Sources:
    state: State
    recommender: Recommender
    roster: Roster = field(default_factory=Roster)

    def time(self, now: datetime | None) -> int:
        return self.state.clock if now is None else to_micros(now)

    def stored_learner(self, learner_id: str) -> Learner:
        if learner := self.state.learner(learner_id):
            return learner
        raise UnknownLearner(f"there are no events for learner {learner_id!r}")

    def project_number(self, project_id: str) -> int:
        if number := self.state.vocabulary.projects.numbers.get(project_id):
            return number
        raise NotFound(f"there is no project {project_id!r}")

    def training_number(self, training_id: str) -> int:
        if number := self.state.vocabulary.trainings.numbers.get(training_id):
            return number
        raise NotFound(f"there is no training {training_id!r}")
