"""The default planner: at each step, the training that closes most of the gap for its time.

SARLR copies one neighbour's path, which is one noisy sample. The fitted gains pool everyone who
took a training, so this planner predicts each step instead, and carries θ forward as it goes.
"""

from functools import cached_property

import numpy as np

from trainrec_state.models.ability.filter import ANSWERS, MEAN
from trainrec_state.models.ability.filter_input import ITEM, REACHED
from trainrec_state.models.ability.items import COURSE
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.paths.ability import kernels as k
from trainrec_state.paths.ability.checks import Checks
from trainrec_state.paths.ability.levels import level_order
from trainrec_state.paths.ability.request import Request
from trainrec_state.paths.ability.skill_index import SkillIndex
from trainrec_state.paths.ability.targets import CLOSED_GAP
from trainrec_state.paths.ability.teaching import Teaching
from trainrec_state.paths.suitability import MAX_WEAK_SKILLS

# A path works on the widest gaps. The others have their turn in a later one.
_SKILLS_AT_ONCE = 5


class GainPlanner:
    def __init__(self, model: AbilityModel, teaching: Teaching, index: SkillIndex) -> None:
        self._model, self._teaching, self._index = model, teaching, index

    @cached_property
    def _checks(self) -> Checks:
        return Checks(self._model.values)

    def plan(self, request: Request) -> Ints:
        targets = self._most_pressing(request)
        skills = targets[..., k.SKILL].astype(np.int64)
        index = self._index.weigh(skills[skills != 0])
        picks = self._choose(request, targets, index)
        courses = picks[..., k.COURSE].astype(np.int64)
        order = level_order(request.eligibility, request.demands, index, courses, skills)
        picks = picks[np.arange(len(picks))[:, None], order]
        return self._checks.steps(request.abilities, request.owners, targets, picks)

    def _most_pressing(self, request: Request) -> Floats:
        """Each path's targets: the skills just failed, the latest first, then the widest gaps."""
        abilities, (lines, skills, aims, weights, is_goal) = request.abilities, request.targets
        owners, urgency = request.owners[lines], request.urgency
        rows = abilities.rows(owners, skills)
        gaps = aims - abilities.theta(owners, rows)
        kept = np.flatnonzero((gaps > CLOSED_GAP) & self._index.are_taught(skills))
        turns = lines * (MAX_WEAK_SKILLS + 1) + urgency
        keys = self._teaching.name_ranks[skills[kept]], (weights * -gaps)[kept], turns[kept]
        kept = kept[np.lexsort(keys)]
        places = np.arange(len(kept)) - np.searchsorted(lines[kept], lines[kept])
        kept, places = kept[places < _SKILLS_AT_ONCE], places[places < _SKILLS_AT_ONCE]
        is_weak, is_tested = urgency < MAX_WEAK_SKILLS, abilities.state[rows, ANSWERS] > 0
        columns = np.array((skills, aims, weights, is_weak, is_tested, is_goal))
        targets = np.zeros((len(request.lines), _SKILLS_AT_ONCE, k.TARGET_WIDTH))
        targets[lines[kept], places, : len(columns)] = columns.T[kept]
        return targets

    def _choose(self, request: Request, targets: Floats, index: k.Index) -> Floats:
        eligibility, abilities, lines, owners, heads, room = request[:6]
        given, items, width = abilities.input, self._model.items, int(room.max())
        views, viewers = abilities.open_steps(are_answers=False)
        rows = given.first_rows[owners], given.first_rows[owners + 1]
        own_views = np.searchsorted(viewers, owners), np.searchsorted(viewers, owners, "right")
        people = (
            np.column_stack((lines, room, *rows, *own_views)),
            abilities.skill_of_row,
            abilities.state[:, MEAN].copy(),
            items.table[given.steps[views, ITEM], COURSE],
            given.amounts[views, REACHED],
        )
        scratch = np.zeros((len(items.skills), k.SKILL_WIDTH)), np.zeros(width, np.int64)
        paths = np.zeros((len(lines), heads.shape[1] + width), np.int64)
        paths[:, : heads.shape[1]] = heads
        picks = np.zeros((len(lines), width, k.PICK_WIDTH))
        levels = eligibility.columns.stage, self._model.values.ceilings
        k.choose(eligibility.kernel_arrays(), index, levels, people, targets, scratch, paths, picks)
        return picks
