"""The compiled core of the rules. Every training in a list or a path passes `find_route`.

`eligible` holds each learner's completed trainings, the `bounds` and `entries` of their
`Obligations`, and the last kind of those that makes an exception. `status` has the bits that follow
from them, for one learner at a time.
"""

import numpy as np
from numpy.typing import NDArray

from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules.entries import BASIS, FIELDS, MANDATORY, SOURCE, TRAINING, RuleBasis
from trainrec_state.rules.obligations import DETAIL, LAPSED, UNDER_WAY

DONE, DISMISSED, _SEEN = 1, 2, 4
# Typed, or Numba would compile `mark` once for each literal.
ALL_BITS, NO_BITS = np.int64(-1), np.int64(0)
_TRAIL, _CURSOR, ROUTE, _FIRST_STEP, _SURVEYED = range(5)
WORK_ROWS = _SURVEYED + 1
_BARRED, _NO_LINE = -1, np.int64(0)
_PREREQUISITE = int(RuleBasis.PREREQUISITE)
_CARRY_ON, _CARRY_ON_REQUIRED = int(RuleBasis.CARRY_ON), int(RuleBasis.CARRY_ON_REQUIRED)

EligibilityArrays = tuple[Ints, Ints, Ints, Ints, Ints, int]
# The fields of `OfferArrays` in a row, then each learner's time, languages and bits of rules.
Gate = tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints, Ints, Ints, Ints, Ints, NDArray[np.uint8]]
# Those two, the prerequisites, `status` and `work`.
RuleArguments = tuple[EligibilityArrays, Gate, tuple[Ints, Ints], Ints, Ints]
_FOREIGN, _MAYBE_SPOKEN, _NEUTRAL, _OWN_LANGUAGE, _STARTED = range(1, 6)


@inner
def _is_in_any(matched: NDArray[np.uint8], rules: Ints) -> bool:
    for rule in rules:  # noqa: SIM110
        if matched[rule >> 3] >> (rule & 7) & 1:
            return True
    return False


@inner
def _version(
    gate: Gate, learner: int, course: int, is_required: bool, started: int | np.int64
) -> int:
    """The line of the course's best training for a learner: 0 for its key, or -1 for none."""
    first_line, lines, periods, first_language, languages, first_limit, limits = gate[:7]
    first_hiding, hidings, times, spoken, matched = gate[7:]
    hiding = hidings[first_hiding[course] : first_hiding[course + 1]]
    if not is_required and _is_in_any(matched[learner], hiding):
        return _BARRED
    if first_line[course] == first_line[course + 1]:
        return 0
    best, best_fit = _BARRED, 0 if is_required else _FOREIGN
    for line in lines[first_line[course] : first_line[course + 1]]:
        restricting = limits[first_limit[line] : first_limit[line + 1]]
        if not periods[line, 0] <= times[learner] < periods[line, 1] or (
            len(restricting) and not _is_in_any(matched[learner], restricting)
        ):
            continue
        own = languages[first_language[line] : first_language[line + 1]]
        fit = _NEUTRAL if not len(own) else _FOREIGN if spoken[learner, 0] else _MAYBE_SPOKEN
        for language in own:
            fit = _OWN_LANGUAGE if holds(spoken[learner], language) else fit
        if line == started and (is_required or fit != _FOREIGN):
            fit = _STARTED
        if fit > best_fit:
            best, best_fit = line, fit
    return best


@inner
def choose_versions(
    gate: Gate, bounds: Ints, obligations: Ints, owners: Ints, entries: Ints, lines: Ints
) -> None:
    for row in range(len(entries)):
        owner = owners[row]
        for place in range(entries.shape[1]):
            course, started = entries[row, place, TRAINING], _NO_LINE
            if not course:
                continue
            is_required = entries[row, place, MANDATORY] != 0
            for own in range(bounds[owner, UNDER_WAY], bounds[owner, UNDER_WAY + 1]):
                if obligations[own, TRAINING] == course:
                    started = obligations[own, DETAIL]
                    entries[row, place, BASIS] = _CARRY_ON_REQUIRED if is_required else _CARRY_ON
            lines[row, place] = max(_version(gate, owner, course, is_required, started), 0)


@inner
def _is_open(gate: Gate, learner: int, status: Ints, course: int, is_required: bool) -> bool:
    """What is required cannot be dismissed, and may be due before its completion has run out."""
    return (is_required or not status[course]) and _version(
        gate, learner, course, is_required, _NO_LINE
    ) >= 0


@inner
def mark(eligible: EligibilityArrays, learner: int, status: Ints, keep: np.int64) -> None:
    """Set a learner's bits in `status`, or clear them, by which bits are to be kept."""
    starts, ends, trainings, bounds, obligations, last_kind = eligible
    for step in range(starts[learner], ends[learner]):
        status[trainings[step]] = (status[trainings[step]] | DONE) & keep
    for line in range(bounds[learner, LAPSED], bounds[learner, last_kind + 1]):
        training, has_lapsed = obligations[line, TRAINING], line < bounds[learner, LAPSED + 1]
        bits = status[training] & ~DONE if has_lapsed else status[training] | DISMISSED
        status[training] = bits & keep


@inner
def _first_step(
    gate: Gate,
    learner: int,
    offsets: Ints,
    needs: Ints,
    status: Ints,
    work: Ints,
    training: int,
    is_required: bool,
) -> int:
    """Where the route to a training begins, or 0 if it is done or anything on the way is barred.

    Answers stay until `forget_routes`, so a learner's candidates walk each prerequisite once.
    `work[_SURVEYED]` holds how many trainings have an answer, and then which.
    """
    if not training or not _is_open(gate, learner, status, training, is_required):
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
        is_done = status[needed] & DONE
        is_open = not is_done and _is_open(gate, learner, status, needed, is_required)
        if is_open and not first[needed]:
            depth += 1
            work[_TRAIL, depth], work[_CURSOR, depth] = needed, offsets[needed]
            continue
        work[_CURSOR, depth] += 1
        if not is_done:
            is_barred = not is_open or first[needed] == _BARRED
            first[current] = _BARRED if is_barred else first[current] or first[needed]
    return int(max(first[training], 0))


@inner
def forget_routes(status: Ints, work: Ints) -> None:
    for place in range(work[_SURVEYED, 0]):
        status[work[_SURVEYED, place + 1]] &= ~_SEEN
        work[_FIRST_STEP, work[_SURVEYED, place + 1]] = 0
    work[_SURVEYED, 0] = 0


@inner
def find_route(
    gate: Gate,
    learner: int,
    prerequisites: tuple[Ints, Ints],
    status: Ints,
    work: Ints,
    training: int,
    is_required: bool,
    is_whole: bool,
) -> int:
    """Put the missing prerequisites in a workable order, then the training, in `work[ROUTE]`.

    Returns how many they are, or 0 if there is no route. Unless `is_whole`, only the first is put.
    """
    offsets, needs = prerequisites
    work[ROUTE, 0] = _first_step(gate, learner, offsets, needs, status, work, training, is_required)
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
        if not status[needed] & (DONE | _SEEN):
            status[needed] |= _SEEN
            depth += 1
            work[_TRAIL, depth], work[_CURSOR, depth] = needed, offsets[needed]
    # What one requirement has brought in, the next need not walk through again.
    for place in range(0 if is_required else length):
        status[work[ROUTE, place]] &= ~_SEEN
    return length


@inner
def route(
    eligible: EligibilityArrays,
    gate: Gate,
    prerequisites: tuple[Ints, Ints],
    status: Ints,
    work: Ints,
    learner: int,
    training: int,
) -> int:
    mark(eligible, learner, status, ALL_BITS)
    length = find_route(
        gate, learner, prerequisites, status, work, training, bool(NO_BITS), bool(ALL_BITS)
    )
    mark(eligible, learner, status, NO_BITS)
    forget_routes(status, work)
    return length


@inner
def holds(trainings: Ints, training: int) -> bool:
    for place in range(len(trainings)):  # noqa: SIM110
        if trainings[place] == training:
            return True
    return False


@inner
def add_route(
    work: Ints, length: int, entry: Ints, is_path: bool, entries: Ints, count: int
) -> int:
    """Put the route to `entry` after the first `count` entries. Returns how many there are then.

    In a path its missing prerequisites go before it. In a list those that can be taken at once
    take its place.
    """
    for step in work[ROUTE, :length]:
        is_in_turn = is_path or work[_FIRST_STEP, step] == step
        if is_in_turn and count < len(entries) and not holds(entries[:count, TRAINING], step):
            for field in range(FIELDS):
                entries[count, field] = entry[field]
            if step != entry[TRAINING]:
                entries[count, BASIS], entries[count, SOURCE] = _PREREQUISITE, entry[TRAINING]
            entries[count, TRAINING] = step
            count += 1
    return count


@inner
def extend(
    eligible: EligibilityArrays,
    gate: Gate,
    prerequisites: tuple[Ints, Ints],
    status: Ints,
    work: Ints,
    candidates: tuple[Ints, Ints, Ints],
    is_path: bool,
    entries: Ints,
) -> None:
    """Fill each learner's free places with the candidates that the rules allow.

    They come in runs: `candidates` has each learner's bounds of those, the entries, and the most
    to pick from each run. In a run all are required, or none. In a list, one that is not brings
    only its first prerequisite.
    """
    bounds, offered, most = candidates
    for learner in range(len(entries)):
        own, count = entries[learner], 0
        while count < len(own) and own[count, TRAINING]:
            count += 1
        if count == len(own) or bounds[learner, 0] == bounds[learner, len(most)]:
            continue
        mark(eligible, learner, status, ALL_BITS)
        for run in range(len(most)):
            picks = 0
            for entry in offered[bounds[learner, run] : bounds[learner, run + 1]]:
                if count == len(own) or picks == most[run]:
                    break
                training, is_required, before = entry[TRAINING], entry[MANDATORY] != 0, count
                if holds(own[:count, TRAINING], training):
                    continue
                is_whole = is_path or is_required
                length = find_route(
                    gate, learner, prerequisites, status, work, training, is_required, is_whole
                )
                count = add_route(work, length, entry, is_path, own, count)
                picks += count > before
            forget_routes(status, work)
        mark(eligible, learner, status, NO_BITS)
