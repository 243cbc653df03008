"""The subjects within which levels are compared: a training's skills, or else its group."""

from trainrec_state.facts.spelling import caseless
from trainrec_state.rules.packing import Packed, packed
from trainrec_state.store.state import State


def levelled_subjects(state: State, size: int) -> Packed:
    """For each training that has a level, a number for its group and one for each skill."""
    numbers: dict[str, int] = {}
    subjects, courses = {}, state.vocabulary.trainings.numbers
    for key, training in state.catalog.trainings.items():
        if state.columns.stage[courses[key]] and (training.group or training.skills):
            names = map(caseless, (training.group, *training.skills))
            subjects[courses[key]] = [numbers.setdefault(name, len(numbers)) for name in names]
    return packed(subjects, size)
