"""The compiled core of the rules. Every training in a list or a path gets there through `extend`.

`eligible` holds each learner's completed trainings, and then their exceptions: lines of a training
and the bits that it loses and gains. `status` has those bits for one learner at a time.
"""

import numpy as np

from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules.entries import BASIS, SCORE, SOURCE, TRAINING, RuleBasis

DONE, DISMISSED, RETIRED, _SEEN = 1, 2, 4, 8
# Typed, or Numba would compile `_mark` once for each literal.
_ALL_BITS, _ONLY_RETIRED = np.int64(-1), np.int64(RETIRED)
_TRAIL, _CURSOR, ROUTE, _FIRST_STEP, _SURVEYED = range(5)
WORK_ROWS = _SURVEYED + 1
_BARRED = -1
_NEXT, _PREREQUISITE = int(Evidence.NEXT), int(RuleBasis.PREREQUISITE)
# A step in one of the project's groups counts as this many times its worth.
_PROJECT_PREFERENCE = 3.0

EligibilityArrays = tuple[Ints, Ints, Ints, Ints, Ints, Ints]


@inner
def _mark(eligible: EligibilityArrays, learner: int, status: Ints, keep: np.int64) -> None:
    """Set a learner's bits in `status`, or clear them, by which bits are to be kept."""
    starts, ends, trainings, first_exception, end_exception, exceptions = eligible
    for step in range(starts[learner], ends[learner]):
        status[trainings[step]] = (status[trainings[step]] | DONE) & keep
    for line in range(first_exception[learner], end_exception[learner]):
        training = exceptions[line, 0]
        status[training] = (status[training] & ~exceptions[line, 1] | exceptions[line, 2]) & keep


@inner
def _first_step(offsets: Ints, needs: Ints, status: Ints, work: Ints, training: int) -> int:
    """Where the route to a training begins, or 0 if it is done or anything on the way is barred.

    Answers stay until `_forget_routes`, so a learner's candidates walk each prerequisite once.
    `work[_SURVEYED]` holds how many trainings have an answer, and then which.
    """
    if status[training] or not training:
        return 0
    first, depth = work[_FIRST_STEP], -1 if work[_FIRST_STEP, training] else 0
    work[_TRAIL, 0], work[_CURSOR, 0] = training, offsets[training]
    while depth >= 0:
        current, cursor = work[_TRAIL, depth], work[_CURSOR, depth]
        if first[current] == _BARRED or cursor == offsets[current + 1]:
            first[current] = first[current] or current
            work[_SURVEYED, 0] += 1
            work[_SURVEYED, work[_SURVEYED, 0]] = current
            depth -= 1
            continue
        needed = needs[cursor]
        if not status[needed] and not first[needed]:
            depth += 1
            work[_TRAIL, depth], work[_CURSOR, depth] = needed, offsets[needed]
            continue
        work[_CURSOR, depth] += 1
        if not status[needed] & DONE:
            is_barred = status[needed] or first[needed] == _BARRED
            first[current] = _BARRED if is_barred else first[current] or first[needed]
    return int(max(first[training], 0))


@inner
def _forget_routes(work: Ints) -> None:
    for place in range(work[_SURVEYED, 0]):
        work[_FIRST_STEP, work[_SURVEYED, place + 1]] = 0
    work[_SURVEYED, 0] = 0


@inner
def _route(
    offsets: Ints, needs: Ints, status: Ints, work: Ints, training: int, is_whole: bool
) -> int:
    """Put the missing prerequisites in a workable order, then the training, in `work[ROUTE]`.

    Returns how many they are, or 0 if there is no route. Unless `is_whole`, only the first is put.
    """
    work[ROUTE, 0] = _first_step(offsets, needs, status, work, training)
    if not (work[ROUTE, 0] and is_whole):
        return 1 if work[ROUTE, 0] else 0
    length, depth = 0, 0
    work[_TRAIL, 0], work[_CURSOR, 0] = training, offsets[training]
    while depth >= 0:
        current, cursor = work[_TRAIL, depth], work[_CURSOR, depth]
        if cursor == offsets[current + 1]:
            work[ROUTE, length] = current
            length, depth = length + 1, depth - 1
            continue
        work[_CURSOR, depth] += 1
        needed = needs[cursor]
        if status[needed] == 0:
            status[needed] = _SEEN
            depth += 1
            work[_TRAIL, depth], work[_CURSOR, depth] = needed, offsets[needed]
    for place in range(length):
        status[work[ROUTE, place]] = 0
    return length


@inner
def route(
    eligible: EligibilityArrays,
    prerequisites: tuple[Ints, Ints],
    status: Ints,
    work: Ints,
    learner: int,
    training: int,
) -> int:
    _mark(eligible, learner, status, _ALL_BITS)
    length = _route(prerequisites[0], prerequisites[1], status, work, training, True)
    _mark(eligible, learner, status, _ONLY_RETIRED)
    _forget_routes(work)
    return length


@inner
def _holds(trainings: Ints, training: int) -> bool:
    for place in range(len(trainings)):  # noqa: SIM110
        if trainings[place] == training:
            return True
    return False


@inner
def _best_untried(successors: Ints, worth: Floats, group: Ints, wanted: Ints, tried: int) -> int:
    best, most = -1, -1.0
    for place in range(len(successors)):
        if successors[place] and not tried >> place & 1:
            suits = _holds(wanted, group[successors[place]])
            value = worth[place] * (_PROJECT_PREFERENCE if suits else 1.0)
            if value > most:
                best, most = place, value
    return best


@inner
def extend(
    eligible: EligibilityArrays,
    prerequisites: tuple[Ints, Ints],
    status: Ints,
    work: Ints,
    candidates: tuple[Ints, Ints, Ints],
    policy: tuple[Ints, Floats, Ints, Ints, Ints, Ints],
    states: Ints,
    passed_over: Ints,
    is_path: bool,
    entries: Ints,
) -> None:
    """Fill each learner's free places.

    The next pick is the policy's best successor of the learner's state that the rules allow,
    or else the next candidate that they allow, and it becomes the state. In a path its missing
    prerequisites go before it. In a list the first of them takes its place.
    """
    first_candidate, end_candidate, offered = candidates
    successors, worth, group, first_wanted, end_wanted, wanted = policy
    for learner in range(len(entries)):
        own, count = entries[learner], 0
        while count < len(own) and own[count, TRAINING]:
            count += 1
        if count == len(own):
            continue
        _mark(eligible, learner, status, _ALL_BITS)
        cursor, tried = first_candidate[learner], 0
        while count < len(own):
            state, place = states[learner], -1
            if state < len(successors):
                groups = wanted[first_wanted[learner] : end_wanted[learner]]
                place = _best_untried(successors[state], worth[state], group, groups, tried)
            if place >= 0:
                training, tried = successors[state, place], tried | 1 << place
            elif cursor < end_candidate[learner]:
                training, cursor = offered[cursor, TRAINING], cursor + 1
            else:
                break
            if _holds(own[:count, TRAINING], training) or _holds(passed_over[learner], training):
                continue
            length = _route(prerequisites[0], prerequisites[1], status, work, training, is_path)
            for step in work[ROUTE, :length]:
                if count < len(own) and not _holds(own[:count, TRAINING], step):
                    for field in range(SCORE + 1):
                        own[count, field] = 0 if place >= 0 else offered[cursor - 1, field]
                    if step != training:
                        own[count, BASIS], own[count, SOURCE] = _PREREQUISITE, training
                    elif place >= 0:
                        own[count, BASIS], own[count, SOURCE] = _NEXT, state
                    own[count, TRAINING] = step
                    count += 1
            if length:
                states[learner], tried = training, 0
        _mark(eligible, learner, status, _ONLY_RETIRED)
        _forget_routes(work)
