"""The gain planner's choice of trainings for a batch of learners, compiled.

A candidate is a course under one skill, so a course that serves two is there twice.
"""

from math import exp
from typing import cast

import numpy as np

from trainrec_state.facts.tagging import ADVANCED, BASIC, INTERMEDIATE
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.paths.suitability import MIN_READINESS
from trainrec_state.rules import kernels as rules

# Each skill's spans; the courses that teach it, in order of number; and the candidates, their
# merits and their links.
Index = tuple[Ints, Ints, Ints, Floats, Floats]
FIRST_COURSE, END_COURSE, FIRST_CANDIDATE, END_CANDIDATE, SPAN_WIDTH = range(5)
# Columns of a candidate. SKILLS has a bit for each of its links' skills, which may share bits.
# _LENGTH is how many trainings it is known to take the learner at hand, or 0 if it is out.
COURSE, STAGE, FIRST_LINK, END_LINK, SKILLS, _LENGTH, CANDIDATE_WIDTH = range(7)
SKILL_BITS = 63
_EVERY_SKILL = cast(int, np.int64(-1))
# Columns of its merits. The last two are for the learner at hand.
THRESHOLD, CEILING, COST, APPEAL, _UNWATCHED, _SCORE, MERIT_WIDTH = range(7)
# Columns of a link, which is one skill that a candidate teaches or needs.
SKILL, GAIN, NEED, IS_TAUGHT, LINK_WIDTH = range(5)
# Columns of a target, after its SKILL.
AIM, WEIGHT, IS_WEAK, IS_TESTED, IS_GOAL, TARGET_WIDTH = range(1, 7)
# Columns of a learner: their line under the rules, their room, and their rows and views.
LINE, ROOM, FIRST_ROW, END_ROW, FIRST_VIEW, END_VIEW = range(6)
# Columns of a pick, after its COURSE: the course that it leads to, the target that it helps most,
# and θ after it.
LEADS_TO, TARGET, THETA, IS_STEP_BACK, PICK_WIDTH = range(1, 6)
# A target's ladder has lines by stage: the courses taken, those on offer, and the readiness that
# the stage asks. The last has the stages of the last course completed and of the path so far.
_TAKEN, _ON_OFFER, _ASKED, _FLOORS = range(4)
_COMPLETED, _PINNED = range(2)
LADDER_SHAPE = _FLOORS + 1, ADVANCED + 1
# Typed, or Numba would compile its callees once more for each literal.
_NO, _YES = cast(bool, np.False_), cast(bool, np.True_)

# Predicted gains are uncertain, so a path goes on until this far past an open target, in logits.
_OVERSHOOT = 1.0
# Gain counts in full this far below the target, and fades to nothing as far above it.
_TAPER = 2.0
# Courses of one skill and level overlap, so each is worth this share of the one before.
_REPEATED = tuple(0.8**repeats for repeats in range(9))
_UNREADY = 0.1
# The readiness that answers must show to skip a level, and to go up one just after a failure.
_READY_TO_SKIP, _READY_AFTER_FAILURE, _NEVER_READY = 0.6, 0.7, 2.0
# Answers that show a gap this wide open the levels below the one last completed.
_WIDE_GAP = 1.0

# The candidates, merits and links; then for the learner at hand the targets and their ladders, and
# by skill its θ and its place among the targets, or -1.
_Draft = tuple[Ints, Floats, Floats, Floats, Floats, Floats, Ints]


@inner
def teaches(spans: Ints, courses: Ints, skill: int, course: int) -> bool:
    low, high = spans[skill, FIRST_COURSE], spans[skill, END_COURSE]
    while low < high:
        middle = (low + high) // 2
        if courses[middle] == course:
            return True
        low, high = (middle + 1, high) if courses[middle] < course else (low, middle)
    return False


@inner
def _set_turns(targets: Floats, ladders: Floats, own: int) -> None:
    """What each stage asks, so that none runs down a target's levels and none skips one."""
    floor, below = ladders[own, _FLOORS, _PINNED], 0.0
    if not targets[own, IS_WEAK]:
        floor = max(floor, ladders[own, _FLOORS, _COMPLETED])
    for stage in range(BASIC, ADVANCED + 1):
        ladders[own, _ASKED, stage] = 0.0 if ladders[own, _TAKEN, stage] else below
        if stage < floor:
            ladders[own, _ASKED, stage] = _NEVER_READY
        if ladders[own, _TAKEN, stage]:
            below = 0.0
        elif ladders[own, _ON_OFFER, stage]:
            below = _READY_TO_SKIP if targets[own, IS_TESTED] else _NEVER_READY
    if targets[own, IS_WEAK] and ladders[own, _ON_OFFER, INTERMEDIATE]:
        ladders[own, _ASKED, ADVANCED] = _NEVER_READY


@inner
def _readiness(candidates: Ints, merits: Floats, links: Floats, theta: Floats, one: int) -> float:
    projection = 0.0
    for link in range(candidates[one, FIRST_LINK], candidates[one, END_LINK]):
        projection += links[link, NEED] * theta[int(links[link, SKILL])]
    return 1.0 / (1.0 + exp(merits[one, THRESHOLD] - projection))


@inner
def _gain(merits: Floats, one: int, most: float, readiness: float, theta: float) -> float:
    room = 1.0 / (1.0 + exp(theta - merits[one, CEILING]))
    return float(merits[one, _UNWATCHED] * most * readiness * room)


@inner
def _score(draft: _Draft, owner: int, first: int, end: int, moved: int) -> None:
    """How much of the gaps a target's candidates close for their time, or 0 if the levels rule
    them out. Only those with a skill in `moved` can have changed."""
    candidates, merits, links, targets, ladders, theta, target_of = draft
    for one in range(first, end):
        candidates[one, _LENGTH] = min(candidates[one, _LENGTH], 1)
        if not candidates[one, SKILLS] & moved:
            continue
        stage, score, merits[one, _SCORE] = candidates[one, STAGE], 0.0, 0.0
        if not candidates[one, _LENGTH] or ladders[owner, _ASKED, stage] == _NEVER_READY:
            continue
        readiness = _readiness(candidates, merits, links, theta, one)
        for link in range(candidates[one, FIRST_LINK], candidates[one, END_LINK]):
            skill = int(links[link, SKILL])
            own = target_of[skill]
            if own < 0 or not links[link, IS_TAUGHT]:
                continue
            if readiness < ladders[own, _ASKED, stage]:
                score = 0.0
                break
            gap = targets[own, AIM] - theta[skill]
            if gap > -_OVERSHOOT:
                gain = _gain(merits, one, links[link, GAIN], readiness, theta[skill])
                gain = min(gain, gap + _TAPER)
                worth = min(0.5 + (gap - gain / 2) / (2 * _TAPER), 1.0)
                repeats = min(int(ladders[own, _TAKEN, stage]), len(_REPEATED) - 1) if stage else 0
                score += targets[own, WEIGHT] * gain * worth * _REPEATED[repeats]
        score *= merits[one, APPEAL]
        merits[one, _SCORE] = score if readiness >= MIN_READINESS else score * _UNREADY


@inner
def _best(draft: _Draft, spans: Ints, steps_back: bool) -> int:
    """The candidate that scores most for each training that it takes, or -1.

    A step back serves the first target. It is no higher than where the learner was, unless it is
    the lowest left or well within reach.
    """
    candidates, merits, links, targets, ladders, theta, _ = draft
    best, most = -1, 0.0
    for own in range(1 if steps_back else len(targets)):
        skill = int(targets[own, SKILL])
        for one in range(spans[skill, FIRST_CANDIDATE], spans[skill, END_CANDIDATE]):
            score, stage = merits[one, _SCORE], candidates[one, STAGE]
            if score <= most or score / candidates[one, _LENGTH] <= most:
                continue
            if steps_back and stage > BASIC:
                needed = MIN_READINESS
                for lower in range(BASIC, stage):
                    if ladders[0, _ON_OFFER, lower] and stage > ladders[0, _FLOORS, _COMPLETED]:
                        needed = _READY_AFTER_FAILURE
                if _readiness(candidates, merits, links, theta, one) < needed:
                    continue
            best, most = one, score / candidates[one, _LENGTH]
    return best


@inner
def _take(draft: _Draft, spans: Ints, pick: Floats) -> int:
    """Move up the ladders, move θ by the pick's gain, and note which target it helps most.

    Returns the bits of the skills that have moved.
    """
    candidates, merits, links, targets, ladders, theta, target_of = draft
    course, taken, most, moved = int(pick[COURSE]), -1, -1.0, 0
    for own in range(len(targets)):
        skill = int(targets[own, SKILL])
        for one in range(spans[skill, FIRST_CANDIDATE], spans[skill, END_CANDIDATE]):
            if candidates[one, COURSE] == course and candidates[one, _LENGTH]:
                stage, candidates[one, _LENGTH], taken = candidates[one, STAGE], 0, one
                ladders[own, _TAKEN, stage] += 1
                ladders[own, _ON_OFFER, stage] -= 1
                # Where no answers have chosen the level, a lower one may yet be put ahead of it.
                if targets[own, IS_TESTED] and course == pick[LEADS_TO]:
                    ladders[own, _FLOORS, _PINNED] = max(ladders[own, _FLOORS, _PINNED], stage)
                moved |= 1 << skill % SKILL_BITS
    if taken < 0:
        return moved
    readiness = _readiness(candidates, merits, links, theta, taken)
    for link in range(candidates[taken, FIRST_LINK], candidates[taken, END_LINK]):
        skill = int(links[link, SKILL])
        own, gain = (
            target_of[skill],
            _gain(merits, taken, links[link, GAIN], readiness, theta[skill]),
        )
        if own >= 0 and links[link, IS_TAUGHT] and not (own and pick[IS_STEP_BACK]):
            closed = max(min(gain, targets[own, AIM] + _OVERSHOOT - theta[skill]), 0.0)
            if closed > most:
                most, pick[TARGET], pick[THETA] = closed, own, theta[skill] + gain
        theta[skill] += gain
        moved |= 1 << skill % SKILL_BITS
    return moved


@inner
def _stand(
    draft: _Draft, spans: Ints, courses: Ints, stages: Ints, completed: Ints, head: Ints
) -> None:
    """Find where the learner stands on each target's ladder."""
    _, _, _, targets, ladders, theta, target_of = draft
    for own in range(len(targets)):
        skill = int(targets[own, SKILL])
        target_of[skill] = own
        for course in completed:
            if stages[course] and teaches(spans, courses, skill, int(course)):
                ladders[own, _TAKEN, stages[course]] += 1
                ladders[own, _FLOORS, _COMPLETED] = stages[course]
        if targets[own, IS_WEAK]:
            continue
        if targets[own, IS_TESTED] and targets[own, AIM] - theta[skill] > _WIDE_GAP:
            ladders[own, _FLOORS, _COMPLETED] = 0
        for course in head:
            if teaches(spans, courses, skill, course):
                ladders[own, _TAKEN, stages[course]] += 1
                ladders[own, _FLOORS, _PINNED] = max(ladders[own, _FLOORS, _PINNED], stages[course])


@inner
def choose(
    rule_arrays: rules.RuleArguments,
    index: Index,
    stages: Ints,
    people: tuple[Ints, Ints, Floats, Ints, Floats],
    all_targets: Floats,
    scratch: tuple[Floats, Floats, Ints],
    paths: Ints,
    picks: Floats,
) -> None:
    """Add each learner's picks to their path. If the first target is weak, the first steps back.

    `people` has the learners, the skill and θ of each row, and each view's course and fraction.
    """
    eligible, gate, prerequisites, status, work = rule_arrays
    spans, courses, candidates, merits, links = index
    learners, row_skills, row_theta, viewed, watched = people
    all_ladders, theta, target_of = scratch
    for learner in range(len(learners)):
        line, path, ladders = learners[learner, LINE], paths[learner], all_ladders[learner]
        required = aims = 0
        while required < len(path) and path[required]:
            required += 1
        while aims < all_targets.shape[1] and all_targets[learner, aims, SKILL]:
            aims += 1
        if not aims:
            continue
        targets, head = all_targets[learner, :aims], path[:required]
        draft = candidates, merits, links, targets, ladders, theta, target_of
        rules.mark(eligible, line, status, rules.ALL_BITS)
        general = row_theta[learners[learner, FIRST_ROW]]
        for own in range(aims):
            skill = int(targets[own, SKILL])
            for one in range(spans[skill, FIRST_CANDIDATE], spans[skill, END_CANDIDATE]):
                course, length, merits[one, _UNWATCHED] = candidates[one, COURSE], 0, 1.0
                for view in range(learners[learner, FIRST_VIEW], learners[learner, END_VIEW]):
                    if viewed[view] == course:
                        merits[one, _UNWATCHED] = 1.0 - watched[view]
                if merits[one, _UNWATCHED] and not rules.holds(head, course):
                    length = rules.find_route(
                        gate, line, prerequisites, status, work, course, _NO, _NO
                    )
                candidates[one, _LENGTH] = length
                ladders[own, _ON_OFFER, candidates[one, STAGE]] += length
                for link in range(candidates[one, FIRST_LINK], candidates[one, END_LINK]):
                    linked = int(links[link, SKILL])
                    theta[linked], target_of[linked] = general, -1
        for row in range(learners[learner, FIRST_ROW], learners[learner, END_ROW]):
            theta[row_skills[row]] = row_theta[row]
        completed = eligible[2][eligible[0][line] : eligible[1][line]]
        _stand(draft, spans, courses, stages, completed, head)

        count, end, moved = required, required + learners[learner, ROOM], _EVERY_SKILL
        steps_back, is_relaxed = targets[0, IS_WEAK] > 0, False
        while count < end:
            for own in range(aims):
                _set_turns(targets, ladders, own)
            for own in range(aims):
                skill = int(targets[own, SKILL])
                _score(
                    draft, own, spans[skill, FIRST_CANDIDATE], spans[skill, END_CANDIDATE], moved
                )
            moved = aim = length = 0
            # Missing prerequisites count against a candidate, and are sought only if it leads.
            while True:
                best = _best(draft, spans, steps_back)
                if best < 0:
                    break
                aim, missing = candidates[best, COURSE], 0
                length = rules.find_route(gate, line, prerequisites, status, work, aim, _NO, _YES)
                for place in range(length):
                    missing += not rules.holds(path[:count], work[rules.ROUTE, place])
                if missing <= candidates[best, _LENGTH]:
                    break
                candidates[best, _LENGTH], length = missing, 0
            for place in range(length):
                course = work[rules.ROUTE, place]
                if count < end and not rules.holds(path[:count], course):
                    pick, path[count] = picks[learner, count - required], course
                    pick[COURSE], pick[LEADS_TO] = course, aim
                    pick[IS_STEP_BACK] = steps_back and course == aim
                    moved |= _take(draft, spans, pick)
                    count += 1
            if not (length or steps_back):
                if is_relaxed or count > required:
                    break
                # Nothing is left higher up, yet the answers show a gap.
                for own in range(aims):
                    if targets[own, IS_TESTED]:
                        ladders[own, _FLOORS, _COMPLETED] = 0
                is_relaxed, moved = True, _EVERY_SKILL
            steps_back = False
        rules.mark(eligible, line, status, rules.NO_BITS)
        rules.forget_routes(status, work)
