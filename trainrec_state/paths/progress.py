"""How far learners have got with the paths that they were sent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.triggers import Trigger
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists.outlines import ITEM, WORDS, Outlines, no_words
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules import kernels as rules
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.rules.obligations import DUTIES


class Progress(NamedTuple):
    # What is still to be taken of each path.
    steps: Ints
    # Whether they have just completed something that is not on it.
    has_strayed: Flags
    is_followed: Flags


def progress_of(
    eligibility: Eligibility,
    triggers: Sequence[Trigger],
    sent: Outlines,
    courses: Ints,
    texts: Names,
) -> Progress:
    news, course = list[int](), eligibility.rules.course
    for line, trigger in enumerate(triggers):
        for name in trigger.completed:
            news += line, course(name)
        for name in trigger.answered:
            news += line, -(2 * texts.numbers.get(name, 0) + 1)
    size, width = courses.shape
    found = Progress(no_words(size, width), np.zeros(size, np.bool_), sent.heads["followed"].copy())
    eligible, _, _, status, _ = eligibility.kernel_arrays()
    pairs = np.fromiter(news, np.int64, len(news)).reshape(-1, 2)
    _follow(eligible, status, pairs, sent.entries, courses, np.zeros(width, np.bool_), (*found,))
    return found


@inner
def _follow(
    eligible: rules.EligibilityArrays,
    status: Ints,
    news: Ints,
    sent: Ints,
    courses: Ints,
    is_left: Flags,
    found: tuple[Ints, Flags, Flags],
) -> None:
    """`news` pairs a line with a course just completed, or a question's item made negative."""
    steps, has_strayed, is_followed = found
    bounds, obligations, end = eligible[3], eligible[4], 0
    for line in range(len(sent)):
        first = end
        while end < len(news) and news[end, 0] == line:
            has_strayed[line] |= news[end, 1] >= 0 and not rules.holds(courses[line], news[end, 1])
            end += 1
        duties = obligations[bounds[line, DUTIES] : bounds[line, DUTIES + 1], TRAINING]
        rules.mark(eligible, line, status, rules.ALL_BITS)
        passed, is_in_turn = 0, True
        for place in range(len(is_left)):
            item, course = sent[line, place, ITEM], courses[line, place]
            is_done = status[course] & rules.DONE != 0 and not rules.holds(duties, course)
            if item & 1:
                is_left[place] = not rules.holds(news[first:end, 1], -item)
            else:
                is_left[place] = item != 0 and not is_done
                is_in_turn &= not is_left[place]
                # Whoever has done every training up to one beyond a check has gone on without it.
                passed = place + 1 if is_done and is_in_turn else passed
        rules.mark(eligible, line, status, rules.NO_BITS)
        count, has_taken, in_order, follows_one_left = 0, False, True, False
        for place in range(len(is_left)):
            is_to_come = is_left[place] and place >= passed
            if is_to_come:
                for word in range(WORDS):
                    steps[line, count, word] = sent[line, place, word]
                count += 1
            elif sent[line, place, ITEM]:
                # Whoever takes a later step first may only have happened on it.
                has_taken, in_order = True, in_order and not follows_one_left
            follows_one_left = is_to_come
        if has_taken:
            is_followed[line] = in_order
