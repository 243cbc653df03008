"""The gain planner's choice of trainings for one learner, compiled.

A candidate is a course under one of the targets, so a course that serves two is there twice.
"""

from math import exp
from typing import NamedTuple, cast

import numpy as np

from trainrec_state.facts.tagging import ADVANCED, BASIC, INTERMEDIATE
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.paths.ability.replanning import MIN_READINESS
from trainrec_state.rules import kernels as rules

# Columns of a candidate: from the index, then for this learner, then the kernel's own.
STAGE, THRESHOLD, CEILING, COST, LINKS, COMPLETIONS, UNWATCHED = range(7)
_OWNER, _FIRST_LINK, _SCORE, CANDIDATE_WIDTH = range(7, 11)
# Columns of a link, which is one skill that a candidate teaches or needs.
SKILL, GAIN, NEED, IS_TAUGHT = range(4)
# Columns of a target, after its SKILL. The last two count its candidates and its `teaching`.
AIM, WEIGHT, IS_WEAK, IS_TESTED, CANDIDATES, COURSES = range(1, 7)
# Columns of a pick: the course that it leads to, the target that it helps most, and θ after it.
COURSE, LEADS_TO, TARGET, THETA, IS_STEP_BACK, PICK_WIDTH = range(6)
# A target's ladder has a line for the courses taken and one for those on offer, by stage, and one
# for the stages of the last course completed and of the path so far.
_TAKEN, _ON_OFFER, _FLOORS = range(3)
_COMPLETED, _PINNED = range(2)
LADDER_SHAPE = _FLOORS + 1, ADVANCED + 1
# Typed, or Numba would compile its callees once more for each literal.
_NO, _YES = cast(bool, np.False_), cast(bool, np.True_)

# Predicted gains are uncertain, so a path goes on until this far past an open target, in logits.
_OVERSHOOT = 1.0
# Gain counts in full this far below the target, and fades to nothing as far above it.
_TAPER = 2.0
# Courses of one skill and level overlap, so each is worth this share of the one before.
_REPEATED, _MOST_REPEATS = 0.8, 8
# The power of its completions by which a course's worth grows: enough to decide near ties.
_APPEAL = 0.05
_UNREADY = 0.1
# The readiness that answers must show to skip a level, and to go up one just after a failure.
_READY_TO_SKIP, _READY_AFTER_FAILURE = 0.6, 0.7
# Answers that show a gap this wide open the levels below the one last completed.
_WIDE_GAP = 1.0


class Draft(NamedTuple):
    """`teaching` has each target's courses in order of number. `theta` and `target_of` are by
    skill. `lengths` has how many trainings each candidate is known to take, or 0 if it is out."""

    targets: Floats
    teaching: Ints
    courses: Ints
    candidates: Floats
    links: Floats
    theta: Floats
    target_of: Ints
    ladders: Ints
    lengths: Ints
    picks: Floats


@inner
def choose(
    draft: Draft, rule_arrays: rules.RuleArguments, learner: int, stages: Ints, required: int
) -> int:
    """Fill the picks that follow the required ones, and return how many there are in all.

    If the first target is weak, the first pick steps back to it.
    """
    eligible, _, _, status, work = rule_arrays
    rules.mark(eligible, learner, status, rules.ALL_BITS)
    _lay_out(draft, rule_arrays, learner, stages, required)
    count, picks, is_relaxed = required, draft.picks, False
    steps_back = draft.targets[0, IS_WEAK] > 0
    while count < len(picks):
        best, length = _best(draft, rule_arrays, learner, count, steps_back)
        for course in rule_arrays[-1][rules.ROUTE, :length]:
            if count < len(picks) and not _is_picked(picks, count, course):
                picks[count, COURSE], picks[count, LEADS_TO] = course, draft.courses[best]
                picks[count, IS_STEP_BACK] = steps_back and course == draft.courses[best]
                _take(draft, count)
                count += 1
        if not (length or steps_back):
            if is_relaxed or count > required:
                break
            # Nothing is left higher up, yet the answers show a gap.
            for own in range(len(draft.targets)):
                draft.ladders[own, _FLOORS, _COMPLETED] *= not draft.targets[own, IS_TESTED]
            is_relaxed = True
        steps_back = False
    rules.mark(eligible, learner, status, rules.NO_BITS)
    rules.forget_routes(status, work)
    return count


@inner
def _route(rule_arrays: rules.RuleArguments, learner: int, course: int, is_whole: bool) -> int:
    _, gate, prerequisites, status, work = rule_arrays
    return rules.find_route(gate, learner, prerequisites, status, work, course, _NO, is_whole)


@inner
def _lay_out(
    draft: Draft, rule_arrays: rules.RuleArguments, learner: int, stages: Ints, required: int
) -> None:
    """Find what is on offer, and where the learner stands on each target's ladder."""
    starts, ends, completed = rule_arrays[0][:3]
    candidates, ladders = draft.candidates, draft.ladders
    one, first_link, first_course = 0, 0.0, 0
    for own in range(len(draft.targets)):
        target = draft.targets[own]
        draft.target_of[int(target[SKILL])] = own
        for _ in range(int(target[CANDIDATES])):
            candidates[one, _OWNER], candidates[one, _FIRST_LINK] = own, first_link
            course = draft.courses[one]
            if candidates[one, UNWATCHED] and not _is_picked(draft.picks, required, course):
                draft.lengths[one] = _route(rule_arrays, learner, course, _NO)
            ladders[own, _ON_OFFER, int(candidates[one, STAGE])] += draft.lengths[one]
            one, first_link = one + 1, first_link + candidates[one, LINKS]
        teaching = draft.teaching[first_course : first_course + int(target[COURSES])]
        first_course += len(teaching)
        for course in completed[starts[learner] : ends[learner]]:
            if stages[course] and _is_among(teaching, course):
                ladders[own, _TAKEN, stages[course]] += 1
                ladders[own, _FLOORS, _COMPLETED] = stages[course]
        gap = target[AIM] - draft.theta[int(target[SKILL])]
        if target[IS_TESTED] and not target[IS_WEAK] and gap > _WIDE_GAP:
            ladders[own, _FLOORS, _COMPLETED] = 0
        for place in range(required):
            course = int(draft.picks[place, COURSE])
            if _is_among(teaching, course) and not target[IS_WEAK]:
                ladders[own, _TAKEN, stages[course]] += 1
                ladders[own, _FLOORS, _PINNED] = max(ladders[own, _FLOORS, _PINNED], stages[course])


@inner
def _best(
    draft: Draft, rule_arrays: rules.RuleArguments, learner: int, count: int, steps_back: bool
) -> tuple[int, int]:
    """The best candidate, and the length of its route, which is left in `work`; 0 if none.

    Missing prerequisites count against a candidate, and are looked up only for one that leads.
    """
    candidates, lengths = draft.candidates, draft.lengths
    for one in range(len(candidates)):
        is_wanted = lengths[one] and (not steps_back or _is_step_back(draft, one))
        candidates[one, _SCORE] = _score(draft, one) if is_wanted else 0.0
        lengths[one] = min(lengths[one], 1)
    while True:
        best, most = 0, 0.0
        for one in range(len(candidates)):
            score = candidates[one, _SCORE] / max(lengths[one], 1)
            if score > most:
                best, most = one, score
        if not most:
            return 0, 0
        length, missing = _route(rule_arrays, learner, draft.courses[best], _YES), 0
        for course in rule_arrays[-1][rules.ROUTE, :length]:
            missing += not _is_picked(draft.picks, count, course)
        if missing <= lengths[best]:
            return best, length
        lengths[best] = missing


@inner
def _is_step_back(draft: Draft, one: int) -> bool:
    """No higher than where the learner was, unless it is the lowest left or well within reach."""
    stage, ladder = int(draft.candidates[one, STAGE]), draft.ladders[0]
    if draft.candidates[one, _OWNER]:
        return False
    if stage <= BASIC:
        return True
    needed = MIN_READINESS
    for lower in range(BASIC, stage):
        if ladder[_ON_OFFER, lower] and stage > ladder[_FLOORS, _COMPLETED]:
            needed = _READY_AFTER_FAILURE
    return _readiness(draft, one) >= needed


@inner
def _is_in_turn(draft: Draft, own: int, stage: int, readiness: float) -> bool:
    """Whether a stage neither runs down a target's levels nor skips one."""
    ladder, is_weak = draft.ladders[own], draft.targets[own, IS_WEAK]
    if 0 < stage < max(ladder[_FLOORS, _PINNED], 0 if is_weak else ladder[_FLOORS, _COMPLETED]):
        return False
    if is_weak and stage == ADVANCED and ladder[_ON_OFFER, INTERMEDIATE]:
        return False
    if ladder[_TAKEN, stage] or (draft.targets[own, IS_TESTED] and readiness >= _READY_TO_SKIP):
        return True
    for lower in range(stage - 1, 0, -1):
        if ladder[_TAKEN, lower] or ladder[_ON_OFFER, lower]:
            return bool(ladder[_TAKEN, lower])
    return True


@inner
def _score(draft: Draft, one: int) -> float:
    """How much of the gaps a candidate closes for its time, or 0 if the levels rule it out."""
    candidate, readiness, score = draft.candidates[one], _readiness(draft, one), 0.0
    stage = int(candidate[STAGE])
    for link in _links(draft, one):
        skill = int(draft.links[link, SKILL])
        own = draft.target_of[skill]
        if own < 0 or not draft.links[link, IS_TAUGHT]:
            continue
        if not _is_in_turn(draft, own, stage, readiness):
            return 0.0
        gap = draft.targets[own, AIM] - draft.theta[skill]
        if gap > -_OVERSHOOT:
            gain = min(_gain(draft, one, link, readiness), gap + _TAPER)
            worth = min(0.5 + (gap - gain / 2) / (2 * _TAPER), 1.0)
            repeats = min(draft.ladders[own, _TAKEN, stage], _MOST_REPEATS) if stage else 0
            score += draft.targets[own, WEIGHT] * gain * worth * _REPEATED**repeats
    score *= (1.0 + candidate[COMPLETIONS]) ** _APPEAL / candidate[COST]
    return float(score if readiness >= MIN_READINESS else score * _UNREADY)


@inner
def _take(draft: Draft, place: int) -> None:
    """Move up the ladders, move θ by the pick's gain, and note which target it helps most."""
    pick, taken, most = draft.picks[place], -1, -1.0
    for one in range(len(draft.courses)):
        if draft.courses[one] == pick[COURSE] and draft.lengths[one]:
            own, stage = int(draft.candidates[one, _OWNER]), int(draft.candidates[one, STAGE])
            ladder, draft.lengths[one], taken = draft.ladders[own], 0, one
            ladder[_TAKEN, stage] += 1
            ladder[_ON_OFFER, stage] -= 1
            # Where no answers have chosen the level, a lower one may yet be put ahead of it.
            if draft.targets[own, IS_TESTED] and pick[COURSE] == pick[LEADS_TO]:
                ladder[_FLOORS, _PINNED] = max(ladder[_FLOORS, _PINNED], stage)
    if taken < 0:
        return
    readiness = _readiness(draft, taken)
    for link in _links(draft, taken):
        skill, gain = int(draft.links[link, SKILL]), _gain(draft, taken, link, readiness)
        own = draft.target_of[skill]
        if own >= 0 and draft.links[link, IS_TAUGHT] and not (own and pick[IS_STEP_BACK]):
            closed = max(min(gain, draft.targets[own, AIM] + _OVERSHOOT - draft.theta[skill]), 0.0)
            if closed > most:
                most, pick[TARGET], pick[THETA] = closed, own, draft.theta[skill] + gain
        draft.theta[skill] += gain


@inner
def _links(draft: Draft, one: int) -> range:
    first = int(draft.candidates[one, _FIRST_LINK])
    return range(first, first + int(draft.candidates[one, LINKS]))


@inner
def _readiness(draft: Draft, one: int) -> float:
    projection = 0.0
    for link in _links(draft, one):
        projection += draft.links[link, NEED] * draft.theta[int(draft.links[link, SKILL])]
    return 1.0 / (1.0 + exp(draft.candidates[one, THRESHOLD] - projection))


@inner
def _gain(draft: Draft, one: int, link: int, readiness: float) -> float:
    room = 1.0 / (
        1.0 + exp(draft.theta[int(draft.links[link, SKILL])] - draft.candidates[one, CEILING])
    )
    return float(draft.candidates[one, UNWATCHED] * draft.links[link, GAIN] * readiness * room)


@inner
def _is_picked(picks: Floats, count: int, course: int) -> bool:
    for place in range(count):  # noqa: SIM110
        if picks[place, COURSE] == course:
            return True
    return False


@inner
def _is_among(ordered: Ints, course: int) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < course else (low, middle)
    return bool(low < len(ordered) and ordered[low] == course)
