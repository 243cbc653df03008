"""The compiled look-ahead: which candidate becomes a path's next step.

A candidate's weight is its own chance, plus what earlier steps hand on to it: each step passes
weight to its successors, in the shares in which people went on to them.
"""

from typing import cast

import numpy as np

from trainrec_state.counts.definitions import MIN_CROWD, PERIOD
from trainrec_state.facts.tagging import ADVANCED
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.paths import suitability
from trainrec_state.paths.levels import Levels, builds_on, climb, runs_down
from trainrec_state.paths.transitions import (
    SUCCESSORS,
    Cache,
    Tables,
    follows,
    takers,
    update_successors,
)
from trainrec_state.rules import kernels as rules
from trainrec_state.rules.entries import BASIS, FIELDS, SCORE, SOURCE, TRAINING, RuleBasis

CANDIDATES, _LIKELIEST = 20, 5
# The columns of `weights`, which has a line for each line of `pool`. A weight is multiplied by
# _VALUE and by _BOOST.
_CHANCE, _HANDED, _VALUE, _BOOST, _CITES_A_STEP, _IS_LISTED, WEIGHT_COLUMNS = range(7)
# The column of `pool` that follows an entry's fields.
_GROUP, POOL_COLUMNS = FIELDS, FIELDS + 1
# The columns of `marks`, by group: 1 + the last learner whose project has it, or whose path does.
_OF_PROJECT, _OF_PATH, MARK_COLUMNS = range(3)
# The columns of `people`: the line under the rules and of the paths, the time, and the spans of the
# project's groups, the list and the other candidates.
_LINE, _TIME, _FIRST_GROUP, _END_GROUP, _FIRST_LISTED, _END_LISTED, _FIRST, _END = range(8)
_TRIED = -1.0
_NEXT, _PROMOTION = int(Evidence.NEXT), int(RuleBasis.PROMOTION)
_PREREQUISITE = int(RuleBasis.PREREQUISITE)
# Typed, or Numba would compile its callees once more for each literal.
_NO, _YES, _ZERO = cast(bool, np.False_), cast(bool, np.True_), cast(int, np.int64(0))

# These three were chosen on the returns before the cut of the two MARS logs.
# The share of its weight that a step hands on.
_HANDED_ON = 0.3
# The power to which the MDPs' value of a training is raised, to multiply its weight.
VALUE_POWER = 0.1
# What it costs to turn to another group, as a share of the likeliest five's chance.
_NEW_GROUP = 0.08
# What a weight is multiplied by in one of the project's groups.
_PROJECT_GROUP = 3.0

# `pool`, `weights`, each training's last place in the pool, `marks`, and by training its group and
# its value.
Pool = tuple[Ints, Floats, Ints, Ints, Ints, Floats]


@inner
def _place_of(whole: Pool, size: int, training: int) -> int:
    """Its place in the pool, or `size`. One left from an earlier pool no longer holds it."""
    place = whole[2][training]
    return int(place if place < size and whole[0][place, TRAINING] == training else size)


@inner
def _admit(whole: Pool, place: int, training: int, mark: int) -> None:
    pool, weights, places, marks, group, values = whole
    for field in range(FIELDS):
        pool[place, field] = 0
    for column in range(WEIGHT_COLUMNS):
        weights[place, column] = 0
    pool[place, TRAINING], pool[place, _GROUP], places[training] = training, group[training], place
    weights[place, _VALUE] = values[training]
    weights[place, _BOOST] = _PROJECT_GROUP if marks[group[training], _OF_PROJECT] == mark else 1.0


@inner
def _draw(
    tables: Tables,
    status: Ints,
    whole: Pool,
    offers: tuple[Ints, Ints, Flags],
    looked_at: int,
    mark: int,
) -> tuple[int, int, float]:
    """Fill the pool anew. Returns its size, how many offers are used up, and its best's chance.

    `offers` has the list, the other candidates, and the only groups that count, if it names any.
    """
    (listed, others, groups), pool, weights, size = offers, whole[0], whole[1], _ZERO
    while size < CANDIDATES and looked_at < len(listed) + len(others):
        is_listed = looked_at < len(listed)
        entry = listed[looked_at] if is_listed else others[looked_at - len(listed)]
        training, looked_at = entry[TRAINING], looked_at + 1
        if not training or (len(groups) and not groups[whole[4][training]]) or status[training]:
            continue
        # On a path that is kept, a promotion would outlast its rule.
        if entry[BASIS] == _PROMOTION or _place_of(whole, size, training) < size:
            continue
        # Not if it only came next for one or two people. The list vouches for what others took too.
        is_rare = entry[BASIS] == _NEXT and not follows(tables, entry[SOURCE], training)
        if is_rare and not (is_listed and takers(tables, training) >= MIN_CROWD):
            continue
        _admit(whole, size, training, mark)
        for field in range(FIELDS):
            pool[size, field] = entry[field]
        # The second term keeps the order of those that have no score.
        weights[size, _CHANCE] = entry[SCORE] + 0.5 / (1 + size)
        weights[size, _IS_LISTED] = is_listed
        size += 1
    least = likeliest = 0.0
    for place in range(size - 1, -1, -1):
        # What a rule or a goal has moved up the list keeps that place.
        if weights[place, _IS_LISTED] and weights[place, _CHANCE] < least:
            weights[place, _CHANCE] = least
        likeliest += weights[place, _CHANCE] if place < _LIKELIEST else 0.0
        least = 1.001 * weights[place, _CHANCE]
    return size, looked_at, likeliest


@inner
def _best(whole: Pool, size: int, chosen: int, likeliest: float, mark: int) -> int:
    """The place of the best candidate that is left, after so many chosen steps; or -1.

    The first step is from the list if any of that is left. The list leads the pool.
    """
    pool, weights, _, marks, _, _ = whole
    best, most = -1, -np.inf
    # Nobody is drawn to a new subject by a path's far end.
    fee = likeliest * (_NEW_GROUP if chosen < _LIKELIEST else 1.0)
    for place in range(size):
        own = weights[np.uint64(place)]
        if not chosen and best >= 0 and weights[best, _IS_LISTED] > own[_IS_LISTED]:
            break
        worth = (own[_CHANCE] + own[_HANDED]) * own[_VALUE] * own[_BOOST]
        group = np.uint64(pool[np.uint64(place), _GROUP])
        worth -= fee * (marks[group, _OF_PATH] != mark)
        if worth > most and own[_CHANCE] != _TRIED:
            best, most = place, worth
    return best


@inner
def _hand_on(cache: Cache, step: int, weight: float, whole: Pool, size: int, mark: int) -> int:
    """Returns the pool's new size. One that owes most to earlier steps cites the last of them."""
    _, successors, are_next, shares, _, _ = cache
    pool, weights = whole[0], whole[1]
    for rank in range(SUCCESSORS):
        successor = successors[step, rank]
        if not successor:
            break
        place = _place_of(whole, size, successor)
        if place == size:
            _admit(whole, place, successor, mark)
            size += 1
        weights[place, _HANDED] += weight * shares[step, rank]
        if weights[place, _HANDED] > weights[place, _CHANCE] and (
            not weights[place, _CITES_A_STEP] or are_next[step, rank]
        ):
            weights[place, _CITES_A_STEP] = 1
            pool[place, BASIS], pool[place, SOURCE] = _NEXT, step
    return size


@inner
def _join_its_subject(
    tables: Tables, levels: Levels, group: Ints, needs: Ints, steps: Ints
) -> None:
    """Move the last step up behind those of its group, or else behind the run that leads to it.

    It passes no step that it needs, builds on or cites.
    """
    last, step, place = len(steps) - 1, steps[-1, TRAINING], 0
    for earlier in range(last):
        one = steps[earlier, TRAINING]
        if group[step]:
            joins = group[one] == group[step]
        else:
            is_in_run = 0 < place == earlier and follows(tables, steps[earlier - 1, TRAINING], one)
            joins = is_in_run or follows(tables, one, step)
        if joins:
            place = earlier + 1
    for earlier in range(place, last):
        one = steps[earlier, TRAINING]
        is_cited = one == steps[last, SOURCE]
        if not place or is_cited or rules.holds(needs, one) or builds_on(levels, step, one):
            return
    for earlier in range(last - 1, place - 1, -1):
        for field in range(FIELDS):
            moved = steps[earlier + 1, field]
            steps[earlier + 1, field], steps[earlier, field] = steps[earlier, field], moved


@inner
def look_ahead(
    rule_arrays: rules.RuleArguments,
    counts: tuple[Tables, Cache, Ints, int],
    levels: Levels,
    people: Ints,
    candidates: tuple[Ints, Ints, Ints, Flags],
    abilities: suitability.Arrays,
    whole: Pool,
    paths: Ints,
) -> None:
    """Fill the free places of some paths.

    `counts` ends with each training's rank by id and the batch's number. `candidates` has what
    the spans in `people` refer to, and for each of them the only groups that count, if any.
    """
    eligible, gate, prerequisites, status, work = rule_arrays
    tables, cache, id_rank, batch = counts
    project_groups, listed, others, only_groups = candidates
    pool, weights, _, marks, group, _ = whole
    (starts, ends, completed, _, _, _), (first_need, needs) = eligible, prerequisites
    for learner in range(len(people)):
        own, mark, line = people[learner], learner + 1, people[learner, _LINE]
        path, count = paths[line], _ZERO
        offers = (
            listed[own[_FIRST_LISTED] : own[_END_LISTED]],
            others[own[_FIRST] : own[_END]],
            only_groups[learner],
        )
        for place in range(own[_FIRST_GROUP], own[_END_GROUP]):
            marks[project_groups[place], _OF_PROJECT] = mark
        rules.mark(eligible, line, status, rules.ALL_BITS)
        for place in range(starts[line], ends[line]):
            climb(levels, completed[place] + _ZERO, _NO)
        while count < len(path) and path[count, TRAINING]:
            climb(levels, path[count, TRAINING], _NO)
            count += 1
        head, size, looked_at, likeliest = count, _ZERO, _ZERO, 0.0
        while count < len(path):
            best = _best(whole, size, count - head, likeliest, mark)
            if best < 0:
                size, looked_at, likeliest = _draw(tables, status, whole, offers, looked_at, mark)
                if size:
                    continue
                break
            step, weight = pool[best, TRAINING], weights[best, _CHANCE] + weights[best, _HANDED]
            weights[best, _CHANCE] = _TRIED
            if rules.holds(path[:count, TRAINING], step):
                continue
            # What is only on the way to another training has to be taken, suited or not.
            is_aim = pool[best, BASIS] != _PREREQUISITE
            if is_aim and not suitability.suits(abilities, line, step, levels[0][step] == ADVANCED):
                continue
            length = rules.find_route(gate, line, prerequisites, status, work, step, _NO, _YES)
            is_barred = length == 0
            for place in range(length):
                is_barred |= runs_down(levels, work[rules.ROUTE, place])
            if is_barred:
                continue
            before, count = count, rules.add_route(work, length, pool[best], _YES, path, count)
            for place in range(before, count):
                climb(levels, path[place, TRAINING], _NO)
                if group[path[place, TRAINING]]:
                    marks[group[path[place, TRAINING]], _OF_PATH] = mark
            if path[before, TRAINING] == step:
                own_needs = needs[first_need[step] : first_need[step + 1]]
                _join_its_subject(tables, levels, group, own_needs, path[head:count])
            if count < len(path):
                update_successors(tables, id_rank, cache, step, own[_TIME] // PERIOD, batch)
                size = _hand_on(cache, step, weight * _HANDED_ON, whole, size, mark)
        for place in range(starts[line], ends[line]):
            climb(levels, completed[place] + _ZERO, _YES)
        for place in range(count):
            climb(levels, path[place, TRAINING], _YES)
        rules.mark(eligible, line, status, rules.NO_BITS)
        rules.forget_routes(status, work)
