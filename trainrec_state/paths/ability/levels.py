"""The order of a path's trainings."""

import numpy as np

from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.paths.ability.kernels import Index, teaches
from trainrec_state.paths.suitability import END_TAUGHT, FIRST, SKILL
from trainrec_state.rules.eligibility import Eligibility

# Of two courses of a path: whether the first needs the second, and whether it builds on it.
_NEEDS, _IS_ABOVE = range(2)
_OPEN, _WAITING, _PLACED = range(3)


def level_order(
    eligibility: Eligibility, demands: tuple[Ints, Floats], index: Index, courses: Ints, aims: Ints
) -> Ints:
    """For lines of courses in a workable order, their places so that no skill's levels run down.

    A lower level moves ahead of the first course that it should precede, with its prerequisites.
    Where a prerequisite is itself of a higher level, the catalogue has its way. `aims` has skills
    that count for any course that serves them. 0 fills the lines of both.
    """
    width = courses.shape[1]
    order = np.tile(np.arange(width), (len(courses), 1))
    catalogue = eligibility.columns.stage, *eligibility.rules.arrays.prerequisites
    scratch = np.zeros((width, width, 2), np.bool_), np.zeros((2, width), np.int64)
    _order(catalogue, (*demands, *index[:2]), courses, aims, scratch, order)
    return order


@inner
def _share_a_skill(
    skills: tuple[Ints, Floats, Ints, Ints], aims: Ints, one: int, other: int
) -> bool:
    spans, slots, skill_spans, courses = skills
    for slot in range(spans[one, FIRST] + 1, spans[one, END_TAUGHT]):
        for others in range(spans[other, FIRST] + 1, spans[other, END_TAUGHT]):
            if slots[slot, SKILL] == slots[others, SKILL]:
                return True
    for aim in aims:
        if teaches(skill_spans, courses, aim, one) and teaches(skill_spans, courses, aim, other):
            return True
    return False


@inner
def _order(
    catalogue: tuple[Ints, Ints, Ints],
    skills: tuple[Ints, Floats, Ints, Ints],
    paths: Ints,
    aims: Ints,
    scratch: tuple[Flags, Ints],
    order: Ints,
) -> None:
    stages, first_need, needs = catalogue
    pairs, marks, trail = scratch[0], scratch[1][0], scratch[1][1]
    for line in range(len(paths)):
        path, count, highest, runs_down = paths[line], 0, 0, False
        while count < len(path) and path[count]:
            runs_down |= 0 < stages[path[count]] < highest
            highest, count = max(highest, stages[path[count]]), count + 1
        if not runs_down:
            continue
        for one in range(count):
            course, marks[one] = path[one], _OPEN
            for other in range(count):
                is_lower = 0 < stages[path[other]] < stages[course]
                pairs[one, other, _NEEDS] = False
                pairs[one, other, _IS_ABOVE] = is_lower and _share_a_skill(
                    skills, aims[line], course, path[other]
                )
            for need in range(first_need[course], first_need[course + 1]):
                for other in range(one):
                    if path[other] == needs[need]:
                        for earlier in range(one):
                            if earlier == other or pairs[other, earlier, _NEEDS]:
                                pairs[one, earlier, _NEEDS] = True
        # Depth first: a course is placed once nothing that should precede it is still open.
        placed = depth = 0
        while placed < count:
            found = -1
            for other in range(count):
                if marks[other] != _OPEN:
                    continue
                goes_first = not depth or pairs[trail[depth - 1], other, _NEEDS]
                if not goes_first and pairs[trail[depth - 1], other, _IS_ABOVE]:
                    goes_first = True
                    for waiting in range(depth):
                        goes_first &= not pairs[other, trail[waiting], _NEEDS]
                if goes_first:
                    found = other
                    break
            if found >= 0:
                trail[depth], marks[found], depth = found, _WAITING, depth + 1
            else:
                depth -= 1
                order[line, placed], marks[trail[depth]], placed = trail[depth], _PLACED, placed + 1
