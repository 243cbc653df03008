"""How far learners have got with the paths that they were sent."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.facts.triggers import Trigger
from trainrec_state.facts.vocabulary import Names, Vocabulary
from trainrec_state.lists.outlines import ITEM
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules.eligibility import Eligibility


def have_strayed(vocabulary: Vocabulary, triggers: Sequence[Trigger], courses: Ints) -> Flags:
    """Whether each has just completed something that is none of their path's `courses`."""
    lines = [line for line, trigger in enumerate(triggers) for _ in trigger.completed]
    taken = [vocabulary.course(name) for trigger in triggers for name in trigger.completed]
    owners, strayed = np.array(lines, np.int64), np.zeros(len(triggers), np.bool_)
    strayed[owners[(courses[owners] != np.array(taken)[:, None]).all(axis=1)]] = True
    return strayed


def remaining(
    eligibility: Eligibility, triggers: Sequence[Trigger], steps: Ints, courses: Ints, texts: Names
) -> Flags:
    """Whether each step is still to be taken."""
    items = steps[..., ITEM]
    is_question, is_done = items & 1 == 1, np.zeros(items.shape, np.bool_)
    owners, places = np.nonzero(courses)
    is_done[owners, places] = eligibility.has_done(owners, courses[owners, places])
    is_left: Flags = (items != 0) & ~is_done
    for line in np.flatnonzero(is_question.any(axis=1)).tolist():
        for name in triggers[line].answered:
            is_left[line] &= items[line] != 2 * texts.numbers.get(name, 0) + 1
    # Whoever has done every training up to one beyond a check has gone on without that check.
    in_order = is_done & (np.cumsum(is_left & ~is_question, axis=1) == 0)
    is_passed = np.cumsum(in_order[:, ::-1], axis=1)[:, ::-1] > 0
    return is_left & ~is_passed
