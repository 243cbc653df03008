"""Whether a training suits a learner's ability, from arrays, so that the look-ahead can ask."""

from math import exp
from typing import NamedTuple

import numpy as np

from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner

MIN_READINESS = 0.3  # The slides' C_se, for which they give no value.
MAX_WEAK_SKILLS = 3
# Columns of `spans`: a course's slot for general ability, and the ends of its taught and needed.
FIRST, END_TAUGHT, END = range(3)
# Columns of `slots`. LEVEL is the θ at which the skill is mastered; for general ability, it is the
# course's threshold.
SKILL, NEED, LEVEL = range(3)
# Columns of `rows`, after their SKILL.
_THETA = 1
# Columns of `people`: their rows, the skills just failed, and then those already planned for.
_FIRST_ROW, _END_ROW, _WEAK = range(3)
_SETTLED = _WEAK + MAX_WEAK_SKILLS
Arrays = tuple[Ints, Floats, Floats, Ints]


class Suitability(NamedTuple):
    """Everything suits a learner whose line of `people` is zeros."""

    spans: Ints
    slots: Floats
    rows: Floats
    people: Ints

    @classmethod
    def of_anything(cls, learners: int) -> "Suitability":
        people = np.zeros((learners, _SETTLED), np.int64)
        return cls(np.zeros((0, 3), np.int64), np.zeros((0, 3)), np.zeros((0, 2)), people)


@inner
def _survey(arrays: Arrays, learner: int, course: int) -> tuple[bool, bool]:
    """Whether a course is beyond a learner, and whether they have shown all that it teaches."""
    spans, slots, rows, people = arrays
    general, first = people[learner, _FIRST_ROW], spans[course, FIRST]
    projection, is_mastered = 0.0, True
    for slot in range(first, spans[course, END]):
        found = general
        for row in range(general, people[learner, _END_ROW]):
            if rows[row, SKILL] == slots[slot, SKILL]:
                found = row
        projection += slots[slot, NEED] * rows[found, _THETA]
        if first < slot < spans[course, END_TAUGHT]:
            is_mastered &= found != general and rows[found, _THETA] >= slots[slot, LEVEL]
    readiness = 1 / (1 + exp(min(slots[first, LEVEL] - projection, 30.0)))
    return readiness < MIN_READINESS, is_mastered


@inner
def find_unready(arrays: Arrays, courses: Ints, is_unready: Flags) -> None:
    for learner in range(len(courses)):
        is_unready[learner] = _survey(arrays, learner, courses[learner])[0]


@inner
def suits(arrays: Arrays, learner: int, course: int, is_advanced: bool) -> bool:
    """Whether it is neither mastered nor beyond them, and leaves alone the skills that ability has
    planned for and, if it is advanced, those that were just failed."""
    spans, slots, _, people = arrays
    if not people[learner, _FIRST_ROW] or spans[course, END_TAUGHT] == spans[course, FIRST] + 1:
        return True
    for slot in range(spans[course, FIRST] + 1, spans[course, END_TAUGHT]):
        for place in range(_WEAK if is_advanced else _SETTLED, people.shape[1]):
            if people[learner, place] == slots[slot, SKILL]:
                return False
    is_unready, is_mastered = _survey(arrays, learner, course)
    return not (is_unready or is_mastered)
