"""What every ability planner is given, and what it returns."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.store.sent import Basis
from trainrec_state.store.sent import Step as Step


class Target(NamedTuple):
    """The θ to reach in a skill, and how much the skill matters, from 0 to 1."""

    skill: str
    theta: float
    weight: float


# The business rules. Given a training and those already planned, the trainings to take in order:
# its missing prerequisites and then itself, or none if it may not be offered.
Route = Callable[[str, Collection[str]], Sequence[str]]


def study(training_id: str, why: str, about: str = "") -> Step:
    return Step("training", training_id, Basis(why, about=about))


def check(question_id: str, skill: str) -> Step:
    return Step("question", question_id, Basis("check", about=skill))


class SkillPlanner(Protocol):
    def plan(
        self, ability: Ability, targets: Sequence[Target], trainings: int, route: Route
    ) -> list[Step]:
        """A path with at most this many trainings, and any check questions between them."""
