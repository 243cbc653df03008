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
# Columns of a candidate, and of its merits.
COURSE, STAGE, FIRST_LINK, END_LINK, CANDIDATE_WIDTH = range(5)
THRESHOLD, CEILING, COST, APPEAL, MERIT_WIDTH = range(5)
# Columns of a link, which is one skill that a candidate teaches or needs.
SKILL, GAIN, NEED, IS_TAUGHT, LINK_WIDTH = range(5)
# Columns of a target, after its SKILL. The kernel adds the stages of the last course completed and
# of the path so far; then by stage the courses taken, whether one is on offer, and the readiness
# that it asks.
AIM, WEIGHT, IS_WEAK, IS_TESTED, IS_GOAL, _IS_SET, _COMPLETED, _PINNED, _TAKEN = range(1, 10)
_STAGES = ADVANCED + 1
_ON_OFFER, _ASKED, TARGET_WIDTH = (_TAKEN + _STAGES * tables for tables in (1, 2, 3))
# Columns of `skills`, for the learner at hand: θ less general ability, and 1 + the place among the
# targets; then by stage the room to grow, and the most that a unit of gain can score.
_OFFSET, _TARGET, _ROOM = range(3)
_RATE, SKILL_WIDTH = _ROOM + _STAGES, _ROOM + 2 * _STAGES
# Columns of a learner: their line under the rules, their room, and their rows and views.
_LINE, _PLACES, _FIRST_ROW, _END_ROW, _FIRST_VIEW, _END_VIEW = range(6)
# Columns of a pick, after its COURSE: the course that it leads to, the target that it helps most,
# θ after it, and its candidate, or -1.
LEADS_TO, TARGET, THETA, IS_STEP_BACK, _CANDIDATE, PICK_WIDTH = range(1, 7)
# Typed, or Numba would compile its callees once more for each literal.
_NO, _YES, _ZERO = cast(bool, np.False_), cast(bool, np.True_), cast(int, np.int64(0))

# Predicted gains are uncertain, so a path goes on until this far past an open target, in logits.
_OVERSHOOT = 1.0
# Gain counts in full this far below the target, and fades to nothing as far above it.
_TAPER = 2.0
# Courses of one skill and level overlap, so each is worth this share of the one before.
_MOST_REPEATS = 8.0
_REPEATED = np.array([0.8**repeats for repeats in range(int(_MOST_REPEATS) + 1)])
_UNREADY = 0.1
# The readiness that answers must show to skip a level, and to go up one just after a failure.
_READY_TO_SKIP, _READY_AFTER_FAILURE, _NEVER_READY = 0.6, 0.7, 2.0
# Answers that show a gap this wide open the levels below the one last completed.
_WIDE_GAP = 1.0

# For the learner at hand: the targets, `skills`, general ability, and the course of each view with
# the fraction watched.
_Standing = tuple[Floats, Floats, float, Ints, Floats]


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
def _unwatched(standing: _Standing, course: int) -> float:
    _, _, _, viewed, watched = standing
    for view in range(len(viewed)):
        if viewed[view] == course:
            return float(1.0 - watched[view])
    return 1.0


@inner
def _readiness(index: Index, standing: _Standing, one: int) -> float:
    _, _, candidates, merits, links = index
    _, skills, general, _, _ = standing
    projection = 0.0
    for link in range(candidates[one, FIRST_LINK], candidates[one, END_LINK]):
        projection += links[link, NEED] * (general + skills[int(links[link, SKILL]), _OFFSET])
    return 1.0 / (1.0 + exp(merits[one, THRESHOLD] - projection))


@inner
def _stand(
    index: Index, target: Floats, theta: float, stages: Ints, completed: Ints, head: Ints
) -> None:
    """Find where the learner stands on a target's ladder."""
    skill = int(target[SKILL])
    for place in range(len(completed) + (0 if target[IS_WEAK] else len(head))):
        is_completed = place < len(completed)
        course = completed[place] if is_completed else head[place - len(completed)]
        if stages[course] and teaches(index[0], index[1], skill, course):
            target[_TAKEN + stages[course]] += 1
            if is_completed:
                target[_COMPLETED] = stages[course]
            elif stages[course] > target[_PINNED]:
                target[_PINNED] = stages[course]
    if target[IS_TESTED] and not target[IS_WEAK] and target[AIM] - theta > _WIDE_GAP:
        target[_COMPLETED] = 0


@inner
def _set_stages(target: Floats, skill: Floats, theta: float, ceilings: Floats) -> None:
    """What each stage asks, so that no level is run down or skipped, and what it can give."""
    below, gap = 0.0, target[AIM] - theta
    for stage in range(_STAGES):
        asked, taken = below, target[_TAKEN + stage] if stage else 0.0
        if taken:
            asked = below = 0.0
        elif stage and target[_ON_OFFER + stage]:
            below = _READY_TO_SKIP if target[IS_TESTED] else _NEVER_READY
        if target[IS_WEAK]:
            is_barred = stage == ADVANCED and target[_ON_OFFER + INTERMEDIATE] > 0
        else:
            is_barred = 0 < stage < target[_COMPLETED]
        target[_ASKED + stage] = _NEVER_READY if is_barred or 0 < stage < target[_PINNED] else asked
        room = skill[_ROOM + stage] = 1.0 / (1.0 + exp(theta - ceilings[stage]))
        skill[_RATE + stage] = 0.0
        if gap > -_OVERSHOOT and target[_ASKED + stage] != _NEVER_READY:
            worth = min(0.5 + gap / (2 * _TAPER), 1.0) * _REPEATED[int(min(taken, _MOST_REPEATS))]
            skill[_RATE + stage] = target[WEIGHT] * room * worth


@inner
def _score(index: Index, standing: _Standing, one: int, steps_back: bool) -> float:
    """How much of the gaps a candidate closes for its time, or 0 if the levels rule it out.

    A step back is no higher than where the learner was, unless it is the lowest left or well
    within reach.
    """
    _, _, candidates, merits, links = index
    targets, skills, general, _, _ = standing
    stage, readiness, score = candidates[one, STAGE], _readiness(index, standing, one), 0.0
    for lower in range(BASIC, stage if steps_back else 0):
        is_leap = targets[0, _ON_OFFER + lower] and stage > targets[0, _COMPLETED]
        if readiness < (_READY_AFTER_FAILURE if is_leap else MIN_READINESS):
            return 0.0
    unwatched = _unwatched(standing, candidates[one, COURSE])
    for link in range(candidates[one, FIRST_LINK], candidates[one, END_LINK]):
        skill = int(links[link, SKILL])
        own = int(skills[skill, _TARGET]) - 1
        if own < 0 or not links[link, IS_TAUGHT]:
            continue
        if readiness < targets[own, _ASKED + stage]:
            return 0.0
        gap = targets[own, AIM] - (general + skills[skill, _OFFSET])
        if gap > -_OVERSHOOT:
            gain = unwatched * links[link, GAIN] * readiness * skills[skill, _ROOM + stage]
            gain = min(gain, gap + _TAPER)
            worth = min(0.5 + (gap - gain / 2) / (2 * _TAPER), 1.0)
            repeats = min(targets[own, _TAKEN + stage], _MOST_REPEATS) if stage else 0.0
            score += targets[own, WEIGHT] * gain * worth * _REPEATED[int(repeats)]
    score *= merits[one, APPEAL]
    return float(score if readiness >= MIN_READINESS else score * _UNREADY)


@inner
def _take(index: Index, standing: _Standing, pick: Floats) -> None:
    """Move up the ladders, move θ by the pick's gain, and note which target it helps most."""
    spans, _, candidates, merits, links = index
    targets, skills, general, _, _ = standing
    course, taken, most = int(pick[COURSE]), _ZERO - 1, -1.0
    unwatched = _unwatched(standing, course)
    for own in range(len(targets) if unwatched else 0):
        skill = int(targets[own, SKILL])
        for one in range(spans[skill, FIRST_CANDIDATE], spans[skill, END_CANDIDATE]):
            if candidates[np.uint64(one), COURSE] == course:
                stage, taken, targets[own, _IS_SET] = candidates[one, STAGE], one, 0
                targets[own, _TAKEN + stage] += 1
                # Where no answers have chosen the level, a lower one may yet be put ahead of it.
                if (
                    targets[own, IS_TESTED]
                    and course == pick[LEADS_TO]
                    and stage > targets[own, _PINNED]
                ):
                    targets[own, _PINNED] = stage
    pick[_CANDIDATE] = taken
    if taken < 0:
        return
    readiness = _readiness(index, standing, taken)
    for link in range(candidates[taken, FIRST_LINK], candidates[taken, END_LINK]):
        skill = int(links[link, SKILL])
        own, theta = int(skills[skill, _TARGET]) - 1, general + skills[skill, _OFFSET]
        room = 1.0 / (1.0 + exp(theta - merits[taken, CEILING]))
        gain = unwatched * links[link, GAIN] * readiness * room
        skills[skill, _OFFSET] += gain
        if own >= 0 and links[link, IS_TAUGHT]:
            targets[own, _IS_SET] = 0
            closed = max(min(gain, targets[own, AIM] + _OVERSHOOT - theta), 0.0)
            if closed > most and not (own and pick[IS_STEP_BACK]):
                most, pick[TARGET], pick[THETA] = closed, own, theta + gain


@inner
def _next_rival(index: Index, skills: Floats, one: int, end: int, most: float) -> int:
    """The next candidate that could score over `most`, were the learner wholly ready for it."""
    _, _, candidates, merits, links = index
    for rival in range(one, end):
        at, bound = np.uint64(rival), 0.0
        rate = np.uint64(_RATE + candidates[at, STAGE])
        link, last = candidates[at, FIRST_LINK], candidates[at, END_LINK]
        while link < last:
            skill = np.uint64(int(links[np.uint64(link), SKILL]))
            bound, link = bound + links[np.uint64(link), GAIN] * skills[skill, rate], link + 1
        if bound * merits[at, APPEAL] > most:
            return rival
    return end


@inner
def choose(
    rule_arrays: rules.RuleArguments,
    index: Index,
    levels: tuple[Ints, Floats],
    people: tuple[Ints, Ints, Floats, Ints, Floats],
    all_targets: Floats,
    scratch: tuple[Floats, Ints],
    paths: Ints,
    picks: Floats,
) -> None:
    """Add each learner's picks to their path. If the first target is weak, the first steps back.

    `levels` has each course's stage and each stage's ceiling. `people` has the learners, the skill
    and mean of each row, and each view's course and fraction.
    """
    eligible, gate, prerequisites, status, work = rule_arrays
    spans, _, candidates, _, links = index
    learners, row_skills, means, viewed, watched = people
    skills, route = scratch
    for learner in range(len(learners)):
        line, path, first_row = (
            learners[learner, _LINE],
            paths[learner],
            learners[learner, _FIRST_ROW],
        )
        required = aims = _ZERO
        while required < len(path) and path[required]:
            required += 1
        while aims < all_targets.shape[1] and all_targets[learner, aims, SKILL]:
            aims += 1
        if not aims:
            continue
        targets, general = all_targets[learner, :aims], means[first_row]
        first, last = learners[learner, _FIRST_VIEW], learners[learner, _END_VIEW]
        standing = targets, skills, general, viewed[first:last], watched[first:last]
        rules.mark(eligible, line, status, rules.ALL_BITS)
        for row in range(first_row + 1, learners[learner, _END_ROW]):
            skills[row_skills[row], _OFFSET] = means[row]
        completed = eligible[2][eligible[0][line] : eligible[1][line]]
        for own in range(aims):
            skill = int(targets[own, SKILL])
            skills[skill, _TARGET], theta = own + 1, general + skills[skill, _OFFSET]
            _stand(index, targets[own], theta, levels[0], completed, path[:required])

        count, end = required, required + learners[learner, _PLACES]
        steps_back, is_relaxed = targets[0, IS_WEAK] > 0, False
        while count < end:
            held = path[:count]
            for own in range(aims):
                target, skill = targets[own], int(targets[own, SKILL])
                if target[_IS_SET]:
                    continue
                for stage in range(BASIC, ADVANCED):
                    one, found = spans[skill, FIRST_CANDIDATE], _ZERO
                    while not found and one < spans[skill, END_CANDIDATE]:
                        course = candidates[one, COURSE]
                        if (
                            candidates[one, STAGE] == stage
                            and _unwatched(standing, course)
                            and not rules.holds(held, course)
                        ):
                            found = rules.find_route(
                                gate, line, prerequisites, status, work, course, _NO, _NO
                            )
                        one += 1
                    target[_ON_OFFER + stage], target[_IS_SET] = found, 1
                _set_stages(target, skills[skill], general + skills[skill, _OFFSET], levels[1])
            # The best scores most for each training that it takes, missing prerequisites included.
            most, aim, missing = 0.0, _ZERO, _ZERO
            for own in range(1 if steps_back else aims):
                skill = int(targets[own, SKILL])
                one, last = spans[skill, FIRST_CANDIDATE] - 1, spans[skill, END_CANDIDATE]
                while True:
                    one = _next_rival(index, skills, one + 1, last, most)
                    if one == last:
                        break
                    course, score = (
                        candidates[one, COURSE],
                        _score(index, standing, one, steps_back),
                    )
                    if score <= most or rules.holds(held, course):
                        continue
                    length = rules.find_route(
                        gate, line, prerequisites, status, work, course, _NO, _YES
                    )
                    needed = _ZERO
                    for place in range(length):
                        if not rules.holds(held, work[rules.ROUTE, place]):
                            work[rules.ROUTE, needed] = work[rules.ROUTE, place]
                            needed += 1
                    if needed and score / needed > most:
                        most, aim, missing = score / needed, course, min(needed, end - count)
                        for place in range(missing):
                            route[place] = work[rules.ROUTE, place]
            for place in range(missing):
                pick, path[count] = picks[learner, count - required], route[place]
                pick[COURSE], pick[LEADS_TO] = route[place], aim
                pick[IS_STEP_BACK] = steps_back and route[place] == aim
                _take(index, standing, pick)
                count += 1
            if not (missing or steps_back):
                if is_relaxed or count > required:
                    break
                is_relaxed = True  # Nothing is left higher up, yet the answers show a gap.
                for own in range(aims):
                    if targets[own, IS_TESTED]:
                        targets[own, _COMPLETED] = targets[own, _IS_SET] = 0
            steps_back = _NO

        rules.mark(eligible, line, status, rules.NO_BITS)
        rules.forget_routes(status, work)
        for row in range(first_row, learners[learner, _END_ROW]):
            skills[row_skills[row], _OFFSET] = 0
        for own in range(aims):
            for column in range(SKILL_WIDTH):
                skills[int(targets[own, SKILL]), column] = 0
        for place in range(count - required):
            one = int(picks[learner, place, _CANDIDATE])
            if one >= 0:
                for link in range(candidates[one, FIRST_LINK], candidates[one, END_LINK]):
                    skills[int(links[link, SKILL]), _OFFSET] = 0
