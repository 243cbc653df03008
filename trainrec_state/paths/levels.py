"""A look-ahead never runs down the levels of a subject: a training's skills, or else its group."""

import numpy as np

from trainrec_state.facts.spelling import caseless
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner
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
def climb(levels: Levels, training: int, is_cleared: bool) -> None:
    """Raise the floors of a training's subjects to its stage, or else set them back to none."""
    stage, offsets, subjects, floors = levels
    for place in range(offsets[training], offsets[training + 1]):
        if is_cleared or floors[subjects[place]] < stage[training]:
            floors[subjects[place]] = 0 if is_cleared else stage[training]


@inner
def _first_deciding(offsets: Ints, training: int) -> int:
    """The group counts only where no skill is named."""
    return int(offsets[training] + (offsets[training + 1] - offsets[training] > 1))


@inner
def runs_down(levels: Levels, training: int) -> bool:
    stage, offsets, subjects, floors = levels
    for place in range(_first_deciding(offsets, training), offsets[training + 1]):
        if stage[training] < floors[subjects[place]]:
            return True
    return False


@inner
def builds_on(levels: Levels, higher: int, lower: int) -> bool:
    stage, offsets, subjects, _ = levels
    for place in range(_first_deciding(offsets, lower), offsets[lower + 1]):
        for other in range(offsets[higher], offsets[higher + 1]):
            if subjects[other] == subjects[place]:
                return bool(stage[lower] < stage[higher])
    return False
