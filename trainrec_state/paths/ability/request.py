"""What every ability planner is given."""

from typing import NamedTuple, Protocol

from trainrec_state.models.ability.abilities import Abilities
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.paths.ability.targets import Targets
from trainrec_state.rules.eligibility import Eligibility


class Request(NamedTuple):
    """Path i is for line `lines[i]` of `eligibility`, who is `owners[i]` of `abilities`.

    It follows the courses in `heads[i]`, and has at most `room[i]` trainings of its own.
    """

    eligibility: Eligibility
    abilities: Abilities
    lines: Ints
    owners: Ints
    heads: Ints
    room: Ints
    # A target's `line` is its path.
    targets: Targets
    # For each target: its place among the skills just failed, or `MAX_WEAK_SKILLS` if it is none.
    urgency: Ints
    # The `spans` and `slots` of a `Suitability`.
    demands: tuple[Ints, Floats]


class SkillPlanner(Protocol):
    def plan(self, request: Request) -> Ints:
        """Each path's steps, as steps.py has them: trainings, and any checks between them."""
