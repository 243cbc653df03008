"""The compiled look-ahead: which candidate becomes a path's next step.

A candidate's weight is its own chance, plus what earlier steps hand on to it: each step passes
weight to its successors, in the shares in which people went on to them.
"""

from typing import NamedTuple, cast

import numpy as np

from trainrec_state.counts.definitions import MIN_CROWD, PERIOD
from trainrec_state.facts.tagging import ADVANCED
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.paths import suitability
from trainrec_state.paths.levels import Levels, builds_on, climb, runs_down
from trainrec_state.paths.transitions import Cache, Tables, follows, takers, update_successors
from trainrec_state.rules import kernels as rules
from trainrec_state.rules.entries import BASIS, FIELDS, SCORE, SOURCE, TRAINING, RuleBasis

CANDIDATES, _LIKELIEST = 20, 5
# The columns of `weights`, which has a line for each line of `pool`.
_CHANCE, _HANDED, _CITES_A_STEP, _IS_LISTED, WEIGHT_COLUMNS = range(5)
_TRIED = -1.0
_NEXT, _PROMOTION = int(Evidence.NEXT), int(RuleBasis.PROMOTION)
# Typed, or Numba would compile its callees once more for each literal.
_NO, _YES = cast(bool, np.False_), cast(bool, np.True_)


class Preferences(NamedTuple):
    """Chosen on the returns before the cut of the two MARS logs, but for the last."""

    # The share of its weight that a step hands on.
    handed_on: float = 0.3
    # The power to which the MDPs' value of a training is raised, to multiply its weight.
    value: float = 0.1
    # What it costs to turn to another group, as a share of the likeliest five's chance.
    new_group: float = 0.08
    # What a weight is multiplied by in one of the project's groups.
    project_group: float = 3.0


@inner
def _place_of(entries: Ints, size: int, training: int) -> int:
    for place in range(size):
        if entries[place, TRAINING] == training:
            return place
    return -1


@inner
def _may_be_a_step(tables: Tables, entry: Ints, is_listed: bool) -> bool:
    """Not if it only came next for one or two people. The list vouches for what others took too."""
    training = entry[TRAINING]
    if entry[BASIS] == _NEXT and not follows(tables, entry[SOURCE], training):
        return is_listed and takers(tables, training) >= MIN_CROWD
    return bool(entry[BASIS] != _PROMOTION)  # On a path that is kept, it would outlast its rule.


@inner
def _draw(
    tables: Tables, status: Ints, offered: Ints, listed: int, pool: Ints, weights: Floats
) -> tuple[int, int, float]:
    """Fill the pool anew. Returns its size, how many offers that took, and its best's chance."""
    size, looked_at, whole = 0, 0, 0.0
    while size < CANDIDATES and looked_at < len(offered):
        entry, is_listed = offered[looked_at], looked_at < listed
        training, looked_at = entry[TRAINING], looked_at + 1
        is_new = training != 0 and not status[training] and _place_of(pool, size, training) < 0
        if is_new and _may_be_a_step(tables, entry, is_listed):
            for field in range(FIELDS):
                pool[size, field] = entry[field]
            weights[size] = 0
            # The second term keeps the order of those that have no score.
            weights[size, _CHANCE] = entry[SCORE] + 0.5 / (1 + size)
            weights[size, _IS_LISTED] = is_listed
            size += 1
    least = 0.0
    for place in range(size - 1, -1, -1):
        # What a rule or a goal has moved up the list keeps that place.
        if weights[place, _IS_LISTED]:
            weights[place, _CHANCE] = max(weights[place, _CHANCE], least)
        whole += weights[place, _CHANCE] if place < _LIKELIEST else 0.0
        least = 1.001 * weights[place, _CHANCE]
    return size, looked_at, whole


@inner
def _best(
    preferences: Preferences,
    group: Ints,
    values: Floats,
    wanted: Ints,
    chosen: Ints,
    pool: Ints,
    weights: Floats,
    whole: float,
) -> int:
    """The place of the best candidate that is left, after the steps `chosen`; or -1."""
    best, most = -1, (False, -np.inf)
    # Nobody is drawn to a new subject by a path's far end.
    fee = whole * (preferences.new_group if len(chosen) < _LIKELIEST else 1.0)
    for place in range(len(pool)):
        if weights[place, _CHANCE] == _TRIED:
            continue
        training = pool[place, TRAINING]
        worth = (weights[place, _CHANCE] + weights[place, _HANDED]) * values[training]
        if rules.holds(wanted, group[training]):
            worth *= preferences.project_group
        if not _end_of_group(group, chosen, group[training]):
            worth -= fee
        may_be_here = len(chosen) > 0 or weights[place, _IS_LISTED] > 0
        if (may_be_here, worth) > most:
            best, most = place, (may_be_here, worth)
    return best


@inner
def _end_of_group(group: Ints, steps: Ints, sought: int) -> int:
    """The place after the last of the steps that is in a group, or 0."""
    for place in range(len(steps) if sought else 0, 0, -1):
        if group[steps[place - 1, TRAINING]] == sought:
            return place
    return 0


@inner
def _hand_on(
    tables: Tables,
    after: tuple[Ints, Floats],
    step: int,
    weight: float,
    pool: Ints,
    weights: Floats,
    size: int,
) -> int:
    """Returns the pool's new size. One that owes most to earlier steps cites the last of them."""
    for successor, share in zip(after[0], after[1]):  # noqa: B905
        if not successor:
            break
        place = _place_of(pool, size, successor)
        if place < 0:
            place, size = size, size + 1
            pool[place], weights[place] = 0, 0
            pool[place, TRAINING] = successor
        weights[place, _HANDED] += weight * share
        if weights[place, _HANDED] > weights[place, _CHANCE] and (
            not weights[place, _CITES_A_STEP] or follows(tables, step, successor)
        ):
            weights[place, _CITES_A_STEP] = True
            pool[place, BASIS], pool[place, SOURCE] = _NEXT, step
    return size


@inner
def _join_its_subject(
    tables: Tables, levels: Levels, group: Ints, needs: Ints, steps: Ints
) -> None:
    """Move the last step up behind those of its group, or else behind the run that leads to it.

    It passes no step that it needs, builds on or cites.
    """
    last, step = len(steps) - 1, steps[-1, TRAINING]
    place = _end_of_group(group, steps[:last], group[step])
    for earlier in range(0 if group[step] else last):
        one = steps[earlier, TRAINING]
        is_in_run = 0 < place == earlier and follows(tables, steps[earlier - 1, TRAINING], one)
        if is_in_run or follows(tables, one, step):
            place = earlier + 1
    for earlier in range(place, last):
        one = steps[earlier, TRAINING]
        is_cited = one == steps[last, SOURCE]
        if not place or is_cited or rules.holds(needs, one) or builds_on(levels, step, one):
            return
    for earlier in range(last - 1, place - 1, -1):
        for field in range(FIELDS):
            pair = steps[earlier : earlier + 2, field]
            pair[0], pair[1] = pair[1], pair[0]


@inner
def look_ahead(
    rule_arrays: rules.RuleArguments,
    tables: Tables,
    cache: Cache,
    levels: Levels,
    columns: tuple[Ints, Ints, Floats],
    preferences: Preferences,
    people: tuple[Ints, Ints, Ints, Ints],
    abilities: suitability.Arrays,
    candidates: tuple[Ints, Ints, Ints],
    listed: int,
    pool: Ints,
    weights: Floats,
    paths: Ints,
) -> None:
    """Fill each path's free places. A learner's first `listed` candidates are their list."""
    eligible, gate, prerequisites, status, work = rule_arrays
    (starts, ends, completed), (first_need, all_needs) = eligible[:3], prerequisites
    first_candidate, end_candidate, offered = candidates
    times, first_wanted, end_wanted, all_wanted = people
    group, id_rank, values = columns
    for learner in range(len(paths)):
        path, count = paths[learner], 0
        while count < len(path) and path[count, TRAINING]:
            count += 1
        head, size, cursor, whole = count, 0, 0, 0.0
        wanted = all_wanted[first_wanted[learner] : end_wanted[learner]]
        own = offered[first_candidate[learner] : end_candidate[learner]]
        rules.mark(eligible, learner, status, rules.ALL_BITS)
        levels[3][:] = 0
        climb(levels, completed[starts[learner] : ends[learner]])
        climb(levels, path[:count, TRAINING])
        while count < len(path):
            chosen = path[head:count]
            best = _best(preferences, group, values, wanted, chosen, pool[:size], weights, whole)
            if best < 0:
                size, drawn, whole = _draw(
                    tables, status, own[cursor:], listed - cursor, pool, weights
                )
                cursor += drawn
                if size:
                    continue
                break
            step, weight = pool[best, TRAINING], weights[best, _CHANCE] + weights[best, _HANDED]
            weights[best, _CHANCE] = _TRIED
            if _place_of(path, count, step) >= 0:
                continue
            if not suitability.suits(abilities, learner, step, levels[0][step] == ADVANCED):
                continue
            length = rules.find_route(gate, learner, prerequisites, status, work, step, _NO, _YES)
            if not length or runs_down(levels, work[rules.ROUTE, :length]):
                continue
            before, count = count, rules.add_route(work, length, pool[best], _YES, path, count)
            climb(levels, path[before:count, TRAINING])
            if path[before, TRAINING] == step:
                needs = all_needs[first_need[step] : first_need[step + 1]]
                _join_its_subject(tables, levels, group, needs, path[head:count])
            if count < len(path):
                update_successors(tables, id_rank, cache, step, times[learner] // PERIOD)
                after = cache[1][step], cache[2][step]
                size = _hand_on(
                    tables, after, step, weight * preferences.handed_on, pool, weights, size
                )
        rules.mark(eligible, learner, status, rules.NO_BITS)
        rules.forget_routes(status, work)
