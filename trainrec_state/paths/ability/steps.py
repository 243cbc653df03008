"""What every ability planner is given, and what it returns."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from trainrec_state.facts.vocabulary import Names
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.rules.eligibility import LearnerEligibility
from trainrec_state.store.sent import Basis
from trainrec_state.store.sent import Step as Step


class Target(NamedTuple):
    """The θ to reach in a skill, and how much the skill matters, from 0 to 1."""

    skill: str
    theta: float
    weight: float


class Routes(NamedTuple):
    """The business rules for one learner, whose path begins with the courses in `head`."""

    eligible: LearnerEligibility
    head: Sequence[int]
    names: Names

    def __call__(self, course: str, planned: Collection[str]) -> list[str]:
        """Its missing prerequisites and then itself, or nothing if it may not be offered."""
        number = self.names.numbers.get(course)
        if not number or number in self.head:
            return []
        missing = (
            self.names.ids[one] for one in self.eligible.route(number) if one not in self.head
        )
        return [name for name in missing if name not in planned]


def study(training_id: str, why: str, about: str = "") -> Step:
    return Step("training", training_id, Basis(why, about=about))


def check(question_id: str, skill: str) -> Step:
    return Step("question", question_id, Basis("check", about=skill))


class SkillPlanner(Protocol):
    def plan(
        self, ability: Ability, targets: Sequence[Target], trainings: int, routes: Routes
    ) -> list[Step]:
        """A path with at most this many trainings, and any check questions between them."""
