"""A look-ahead never runs down the levels of a subject: a training's skills, or else its group."""

import numpy as np

from trainrec_state.facts.spelling import caseless
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules.kernels import holds
from trainrec_state.rules.packing import packed
from trainrec_state.store.state import State

# Each training's stage; packed, its group and then its skills, if it has a level; and for each of
# those subjects, the lowest stage that may come next for the learner at hand.
Levels = tuple[Ints, Ints, Ints, Ints]


def levels_of(state: State, size: int) -> Levels:
    numbers: dict[str, int] = {}
    subjects, courses = {}, state.vocabulary.trainings.numbers
    stage = np.pad(state.columns.stage, (0, size - len(state.columns.stage)))
    for key, training in state.catalog.trainings.items():
        if stage[courses[key]] and (training.group or training.skills):
            names = map(caseless, (training.group, *training.skills))
            subjects[courses[key]] = [numbers.setdefault(name, len(numbers)) for name in names]
    return stage, *packed(subjects, size), np.zeros(len(numbers), np.int32)


@inner
def climb(levels: Levels, trainings: Ints) -> None:
    stage, offsets, subjects, floors = levels
    for training in trainings[: len(trainings) if len(subjects) else 0]:
        for subject in subjects[offsets[training] : offsets[training + 1]]:
            floors[subject] = max(floors[subject], stage[training])


@inner
def _first_deciding(offsets: Ints, training: int) -> int:
    """The group counts only where no skill is named."""
    return int(offsets[training] + (offsets[training + 1] - offsets[training] > 1))


@inner
def runs_down(levels: Levels, trainings: Ints) -> bool:
    stage, offsets, subjects, floors = levels
    for training in trainings:
        for subject in subjects[_first_deciding(offsets, training) : offsets[training + 1]]:
            if stage[training] < floors[subject]:
                return True
    return False


@inner
def builds_on(levels: Levels, higher: int, lower: int) -> bool:
    stage, offsets, subjects, _ = levels
    for subject in subjects[_first_deciding(offsets, lower) : offsets[lower + 1]]:
        if holds(subjects[offsets[higher] : offsets[higher + 1]], subject):
            return bool(stage[lower] < stage[higher])
    return False
