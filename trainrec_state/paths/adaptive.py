"""Plans by ability for a batch of learners, within the business rules."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.items import SLOTS, TAUGHT
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.assessed import assessed_learners
from trainrec_state.numeric.arrays import Flags, Floats, Ints, Parameters, column
from trainrec_state.paths.ability.gain import GainPlanner
from trainrec_state.paths.ability.goals import Goals
from trainrec_state.paths.ability.replanning import set_back, weak_skills
from trainrec_state.paths.ability.request import Request, SkillPlanner
from trainrec_state.paths.ability.skill_index import SkillIndex
from trainrec_state.paths.ability.steps import ABOUT, REASON, STEP_FIELDS, StepReason
from trainrec_state.paths.ability.targets import CLOSED_GAP, Targets, mastery, with_weak_skills
from trainrec_state.paths.ability.teaching import Teaching
from trainrec_state.paths.suitability import Suitability, find_unready
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.store.state import State

# They are gathered on the stream's thread, the first time that a model needs them.
_SARLR_PEERS = 5_000


class AdaptivePlanner:
    """Lives as long as one model and one revision of the catalogue. It holds no learner's ability:
    filtering a summary anew costs less than keeping the result up to date."""

    def __init__(
        self, state: State, teaching: Teaching, parameters: Parameters | None, planner: str
    ) -> None:
        self.teaching, self.model = teaching, AbilityModel(parameters, teaching.items)
        self.goals = Goals(state, self.model, teaching)
        self._state, self._planner_name = state, planner
        self._index = SkillIndex(state, self.model.values, teaching)
        self._gain = GainPlanner(self.model, teaching, self._index)
        self._sarlr: SkillPlanner | None = None
        self._demands: tuple[Ints, Floats] = Suitability.of_anything(0)[:2]

    def batch(self, eligibility: Eligibility) -> "AdaptiveBatch":
        return AdaptiveBatch(self, eligibility)

    def forget_learners(self) -> None:
        self._sarlr = None

    @property
    def planner(self) -> SkillPlanner:
        if self._planner_name == "gain":
            return self._gain
        if self._sarlr is None:
            from trainrec_state.paths.ability.sarlr import SarlrPlanner, find_peers

            peers = find_peers(self.model, assessed_learners(self._state), _SARLR_PEERS)
            self._sarlr = SarlrPlanner(self.model.items, peers, self._index)
        return self._sarlr

    @property
    def demands(self) -> tuple[Ints, Floats]:
        """What each course teaches and needs: the `spans` and `slots` of a `Suitability`."""
        items, values = self.model.items, self.model.values
        if len(self._demands[0]) < len(numbers := items.of_course):
            table, (_, _, slots) = items.table[numbers], items.slots(numbers)
            ends, skills = table[:, SLOTS].cumsum(), items.skill_of_slot[slots]
            firsts, levels = ends - table[:, SLOTS], mastery(self.model, skills) - CLOSED_GAP
            levels[firsts] = values.steps[numbers, f.DIFFICULTY]
            self._demands = (
                np.column_stack((firsts, firsts + 1 + table[:, TAUGHT], ends)),
                np.column_stack((skills, values.links[slots, f.NEED], levels)),
            )
        return self._demands


class AdaptiveBatch:
    """The abilities of the learners under an `Eligibility`, and what follows from them.

    `lines` always name learners who have answers or a goal. Results are in their order.
    """

    def __init__(self, adaptive: AdaptivePlanner, eligibility: Eligibility) -> None:
        self._adaptive, self._model, self._eligibility = adaptive, adaptive.model, eligibility
        learners = eligibility.learners
        self.has_answers = column(learners, "answers") != 0
        self.has_goal = np.array([one.goal is not None for one in learners], np.bool_)
        lines = np.flatnonzero(self.has_answers | self.has_goal)
        self._abilities = self._model.abilities([learners[line] for line in lines.tolist()])
        self._owners = np.full(len(learners), len(lines))
        self._owners[lines] = np.arange(len(lines))

    def select(self, lines: Ints) -> Self:
        """To go with `Eligibility.select`."""
        chosen = copy(self)
        chosen._eligibility, chosen._owners = self._eligibility.select(lines), self._owners[lines]
        chosen.has_answers, chosen.has_goal = self.has_answers[lines], self.has_goal[lines]
        return chosen

    def are_setbacks(self, lines: Ints, question_ids: Sequence[Sequence[str]]) -> Flags:
        """Whether one of each line's answers, already applied, was a failure and no mere slip."""
        owners, is_set_back = self._owners[lines], np.zeros(len(self._abilities.general), np.bool_)
        questions = self._model.items.question_ids.find(chain.from_iterable(question_ids))
        if len(questions):
            asked = np.repeat(owners, list(map(len, question_ids)))
            is_set_back[set_back(self._model, self._abilities, asked, questions)] = True
        return is_set_back.take(owners)

    def are_unready(self, lines: Ints, courses: Ints) -> Flags:
        """Whether each line would take too little of its course's gain."""
        found, people = np.zeros(len(lines), np.bool_), np.column_stack(self._rows(lines))
        arrays = *self._adaptive.demands, self._theta(), people
        find_unready(arrays, courses.astype(np.int64), found)
        return found

    def towards_goal(self, lines: Ints, heads: Ints, room: Ints) -> Ints:
        """At most `room` trainings after the courses in `heads`, with checks between them.

        0 fills the lines of `heads`. paths/ability/steps.py describes the result.
        """
        if not room.any():
            return _no_steps(lines)
        owners, learners = self._owners[lines], self._eligibility.learners
        goals = [learners[line].goal for line in lines.tolist()]
        targets = self._adaptive.goals.of_goals(goals, self._abilities, owners)
        has_targets = np.bincount(targets.line, minlength=len(lines)) > 0
        return self._plan(lines, heads, room, targets, self._weak[owners] * has_targets[:, None])

    def for_project(self, lines: Ints, heads: Ints, room: Ints) -> Ints:
        """As `towards_goal`, but for the skills that each learner's project works with."""
        if not room.any():
            return _no_steps(lines)
        targets = self._adaptive.goals.of_projects(
            self._eligibility.histories.current_project[lines]
        )
        return self._plan(lines, heads, room, targets, self._weak[self._owners[lines]])

    def suitability(self, lines: Ints, steps: Ints) -> Suitability:
        """For the look-ahead, which goes on from these lines' steps. Anything suits the others."""
        settled = steps[..., ABOUT] * (steps[..., REASON] != StepReason.PREREQUISITE)
        own = np.column_stack((*self._rows(lines), self._weak[self._owners[lines]], settled))
        people = np.zeros((len(self._owners), own.shape[1]), np.int64)
        people[lines] = own
        return Suitability(*self._adaptive.demands, self._theta(), people)

    @cached_property
    def _weak(self) -> Ints:
        return weak_skills(self._model, self._abilities)

    def _rows(self, lines: Ints) -> tuple[Ints, Ints]:
        owners, firsts = self._owners[lines], self._abilities.input.first_rows
        return firsts[owners], firsts[owners + 1]

    def _theta(self) -> Floats:
        return np.column_stack((self._abilities.skill_of_row, self._abilities.theta_of_row))

    def _plan(self, lines: Ints, heads: Ints, room: Ints, targets: Targets, weak: Ints) -> Ints:
        targets, urgency = with_weak_skills(self._model, targets, weak)
        if not len(urgency):
            return _no_steps(lines)
        people = self._eligibility, self._abilities, lines, self._owners[lines], heads, room
        return self._adaptive.planner.plan(
            Request(*people, targets, urgency, self._adaptive.demands)
        )


def _no_steps(lines: Ints) -> Ints:
    return np.zeros((len(lines), 0, STEP_FIELDS), np.int64)
