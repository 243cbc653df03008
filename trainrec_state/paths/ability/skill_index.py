"""For each skill, its best trainings, as the gain planner's kernel reads them."""

import numpy as np

from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.facts.histories import expand
from trainrec_state.facts.tagging import ADVANCED
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.item_values import ItemValues
from trainrec_state.models.ability.items import TAUGHT
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.growing import Growing
from trainrec_state.paths.ability import kernels as k
from trainrec_state.paths.ability.teaching import Teaching
from trainrec_state.store.state import State

_PER_STAGE = 24
# Every training costs some effort to start, however short it is.
_OVERHEAD_MINUTES = 1440.0
_USUAL_MINUTES = 60.0
# A training that seems to teach nothing may still be the only way up to the next level.
_LEAST_GAIN = 0.01
# The power of its completions by which a course's worth grows: enough to decide near ties.
_APPEAL = 0.05


class SkillIndex:
    """Lives as long as one model. A skill is taken in when it is first asked for."""

    def __init__(self, state: State, values: ItemValues, teaching: Teaching) -> None:
        self._state, self._values, self._teaching = state, values, teaching
        self._is_known, self._spans = Growing(np.bool_), Growing(np.int64, k.SPAN_WIDTH)
        self._courses, self._links = Growing(np.int64), Growing(np.float64, k.LINK_WIDTH)
        self._candidates = Growing(np.int64, k.CANDIDATE_WIDTH)
        self._merits = Growing(np.float64, k.MERIT_WIDTH)

    def are_taught(self, skills: Ints) -> Flags:
        spans = self.arrays(skills)[0]
        taught: Flags = (spans[:, k.END_CANDIDATE] > spans[:, k.FIRST_CANDIDATE])[skills]
        return taught

    def arrays(self, skills: Ints) -> k.Index:
        size = len(self._values.items.skills)
        is_known, spans = self._is_known.at_least(size), self._spans.at_least(size)
        if len(new := skills[~is_known[skills]]):
            self._take_in(np.unique(new))
            is_known[new] = True
        return spans, self._courses.rows, self._candidates.rows, self._merits.rows, self._links.rows

    def weigh(self, skills: Ints) -> k.Index:
        """The arrays, with the appeal of these skills' candidates as the counts now have it."""
        spans, _, candidates, merits, _ = arrays = self.arrays(skills)
        first, end = spans[np.bincount(skills).nonzero()[0], k.FIRST_CANDIDATE :].T
        _, own = expand(first, end - first)
        completions = self._state.counts[POPULARITY].get(candidates[None, own, k.COURSE])[0, :, 0]
        merits[own, k.APPEAL] = (1.0 + completions) ** _APPEAL / merits[own, k.COST]
        return arrays

    def _take_in(self, skills: Ints) -> None:
        columns, items = self._state.columns, self._values.items
        listed, durations = zip(*map(self._teaching.numbered, skills.tolist()), strict=True)
        counts, courses = np.array(list(map(len, listed))), np.concatenate(listed)
        self._note(skills, k.FIRST_COURSE, counts, len(self._courses))
        self._courses.extend(len(courses))[:] = courses

        kept, minutes = columns.available[courses], np.concatenate(durations)
        owners, courses = np.repeat(np.arange(len(skills)), counts)[kept], courses[kept]
        costs = np.where(minutes, minutes, _USUAL_MINUTES)[kept] + _OVERHEAD_MINUTES
        numbers, stages = items.of_course[courses], columns.stage[courses]
        steps, ladders = self._values.steps[numbers], owners * (ADVANCED + 1) + stages
        whose, links = self._links_of(skills[owners], numbers, stages)
        gains = links[links[:, k.SKILL] == skills[owners[whose]], k.GAIN]
        ties = columns.id_rank[courses], -steps[:, f.SUPPORT]
        order = np.lexsort((*ties, -gains / costs, ladders))
        best = order[
            np.arange(len(order)) - np.searchsorted(ladders[order], ladders[order]) < _PER_STAGE
        ]
        best = best[np.lexsort((ties[0][best], ties[1][best], owners[best]))]

        counts = np.bincount(owners[best], minlength=len(skills))
        self._note(skills, k.FIRST_CANDIDATE, counts, len(self._candidates))
        widths = np.bincount(whose, minlength=len(courses))
        _, chosen = expand((widths.cumsum() - widths)[best], widths[best])
        ends = len(self._links) + widths[best].cumsum()
        self._links.extend(len(chosen))[:] = links[chosen]
        candidates, merits = self._candidates.extend(len(best)), self._merits.extend(len(best))
        candidates[:, k.COURSE], candidates[:, k.STAGE] = courses[best], stages[best]
        candidates[:, k.FIRST_LINK], candidates[:, k.END_LINK] = ends - widths[best], ends
        merits[:, k.THRESHOLD], merits[:, k.CEILING] = (
            steps[best, f.DIFFICULTY],
            steps[best, f.CEILING],
        )
        merits[:, k.COST] = costs[best]

    def _note(self, skills: Ints, column: int, counts: Ints, first: int) -> None:
        ends = first + counts.cumsum()
        self._spans.rows[skills, column], self._spans.rows[skills, column + 1] = ends - counts, ends

    def _links_of(self, skills: Ints, numbers: Ints, stages: Ints) -> tuple[Ints, Floats]:
        """The links of items that each serve a skill, and whose each link is.

        A skill that only the title or the group names has no gain of its own, and is the only link.
        """
        items, values = self._values.items, self._values
        whose, places, slots = items.slots(numbers)
        linked, is_taught = (
            items.skill_of_slot[slots],
            places <= items.table[numbers, TAUGHT][whose],
        )
        is_listed = np.zeros(len(numbers), np.bool_)
        is_listed[whose[is_taught & (linked == skills[whose])]] = True
        gains = np.maximum(values.links[slots, f.GAIN], _LEAST_GAIN) * is_taught
        own = np.column_stack((linked, gains, values.links[slots, f.NEED], is_taught))
        named = np.column_stack((skills, values.usual_gains[stages], np.ones((len(skills), 2))))
        kept = is_listed[whose] == (places > 0)
        return whose[kept], np.where(is_listed[whose, None], own, named[whose])[kept]
