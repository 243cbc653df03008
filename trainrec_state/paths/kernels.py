"""The compiled look-ahead: which candidate becomes a path's next step.

A candidate's weight is its own chance, plus what earlier steps hand on to it: each step passes its
weight to its successors, in the shares in which people went on to them.
"""

from typing import NamedTuple, cast

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, MIN_CROWD
from trainrec_state.counts.kernels import CAPACITY, START, VERSION, find_cell, find_row
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules import kernels as rules
from trainrec_state.rules.entries import BASIS, FIELDS, SCORE, SOURCE, TRAINING, RuleBasis

CANDIDATES, SUCCESSORS = 20, 6
# The columns of `weights`, which has a line for each line of `pool`.
_CHANCE, _HANDED, _MOST_HANDED, _IS_LISTED, WEIGHT_COLUMNS = range(5)
_TRIED = -1.0
# For a start that is not on the list.
_LAST_RESORT = 1e-9
_NEXT, _PROMOTION = int(Evidence.NEXT), int(RuleBasis.PROMOTION)
# Typed, or Numba would compile its callees once more for each literal.
_ZERO, _NO, _YES = np.int32(0), cast(bool, np.False_), cast(bool, np.True_)

# The rows and cells of PAIRS and of POPULARITY.
Tables = tuple[Ints, Ints, Ints, Ints]
# Each training's group, stage and id rank, then the packed subjects whose levels it climbs.
Columns = tuple[Ints, Ints, Ints, Ints, Ints]


class Preferences(NamedTuple):
    """Chosen on the returns before the cut of the two MARS logs, but for the last."""

    # The share of its weight that a step hands on.
    handed_on: float = 0.5
    # The power to which the MDPs' value of a training is raised, to multiply its weight.
    value: float = 0.3
    # What a weight is multiplied by in an earlier step's group, and in one of the project's.
    same_group: float = 2.0
    project_group: float = 3.0


@inner
def _count(rows: Ints, arena: Ints, context: int, item: int, counter: int) -> int:
    line = find_row(rows, np.int32(context), _ZERO)  # type: ignore[arg-type]
    return int(arena[find_cell(rows, arena, line, item), 1 + counter])


@inner
def _update_successors(tables: Tables, id_rank: Ints, training: int, known: Ints) -> None:
    """`known` holds its row's version, then the commonest next trainings and their counts."""
    rows, arena = tables[:2]
    row = rows[find_row(rows, np.int32(training), _ZERO)]  # type: ignore[arg-type]
    if known[0, 0] == row[VERSION]:
        return
    known[:] = 0
    known[0, 0] = row[VERSION]
    for cell in range(row[START], row[START] + row[CAPACITY]):
        item, count = arena[cell, 0], arena[cell, 1 + BIGRAM]
        if count < MIN_CROWD or count < known[-1, 1]:
            continue
        for place in range(1, len(known)):
            held, held_count = known[place, 0], known[place, 1]
            if (count, -id_rank[item]) > (held_count, -id_rank[held]):
                known[place, 0], known[place, 1], item, count = item, count, held, held_count


@inner
def _climb(columns: Columns, floors: Ints, trainings: Ints, is_undone: bool) -> None:
    """Raise the lowest level that may follow, in each of the trainings' subjects."""
    _, stage, _, offsets, subjects = columns
    for training in trainings[: len(trainings) if len(subjects) else 0]:
        for subject in subjects[offsets[training] : offsets[training + 1]]:
            floors[subject] = 0 if is_undone else max(floors[subject], stage[training])


@inner
def _runs_down(columns: Columns, floors: Ints, route: Ints) -> bool:
    _, stage, _, offsets, subjects = columns
    for training in route:
        first, end = offsets[training], offsets[training + 1]
        # The first subject is the group, which decides only where no skill is named.
        for subject in subjects[first + (end - first > 1) : end]:
            if stage[training] < floors[subject]:
                return True
    return False


@inner
def _place_of(entries: Ints, size: int, training: int) -> int:
    for place in range(size):
        if entries[place, TRAINING] == training:
            return place
    return -1


@inner
def _hand_on(
    tables: Tables, known: Ints, step: int, weight: float, pool: Ints, weights: Floats, size: int
) -> int:
    """Returns the pool's new size. A candidate's reason becomes whatever gave it most."""
    takers = max(_count(tables[2], tables[3], _ZERO, step, 0), 1)  # type: ignore[arg-type]
    for successor in known[1:]:
        if not successor[0]:
            break
        place = _place_of(pool, size, successor[0])
        if place < 0:
            place, size = size, size + 1
            pool[place], weights[place] = 0, 0
            pool[place, TRAINING] = successor[0]
        handed = weight * successor[1] / takers
        weights[place, _HANDED] += handed
        if handed > max(weights[place, _CHANCE], weights[place, _MOST_HANDED]):
            weights[place, _MOST_HANDED] = handed
            pool[place, BASIS], pool[place, SOURCE] = _NEXT, step
    return size


@inner
def _draw(
    tables: Tables, status: Ints, offered: Ints, listed: int, pool: Ints, weights: Floats
) -> tuple[int, int]:
    """Fill the pool anew. Returns its size, and how many of the offered were looked at."""
    size = looked_at = 0
    for entry in offered:
        if size == CANDIDATES:
            break
        training, looked_at = entry[TRAINING], looked_at + 1
        if not training or status[training] or _place_of(pool, size, training) >= 0:
            continue
        # A promotion would outlast its rule on a path that is kept.
        if entry[BASIS] == _PROMOTION or (
            entry[BASIS] == _NEXT and not _follows(tables, entry[SOURCE], training)
        ):
            continue
        for field in range(FIELDS):
            pool[size, field] = entry[field]
        weights[size] = 0
        # The second term keeps the order of those that have no score.
        weights[size, _CHANCE] = entry[SCORE] + 0.5 / (1 + size)
        weights[size, _IS_LISTED] = looked_at <= listed
        size += 1
    # What a rule or a goal has moved up the list keeps that place.
    for place in range(size - 2, -1, -1):
        if weights[place, _IS_LISTED]:
            weights[place, _CHANCE] = max(
                weights[place, _CHANCE], 1.01 * weights[place + 1, _CHANCE]
            )
    return size, looked_at


@inner
def _best(
    preferences: Preferences,
    group: Ints,
    values: Floats,
    wanted: Ints,
    chosen: Ints,
    pool: Ints,
    weights: Floats,
) -> int:
    """The place of the best candidate that is left, after the steps `chosen`; or -1."""
    best, most = -1, 0.0
    for place in range(len(pool)):
        if weights[place, _CHANCE] == _TRIED:
            continue
        training = pool[place, TRAINING]
        worth = (weights[place, _CHANCE] + weights[place, _HANDED]) * values[training]
        if not len(chosen) and not weights[place, _IS_LISTED]:
            worth *= _LAST_RESORT
        if rules.holds(wanted, group[training]):
            worth *= preferences.project_group
        for step in range(len(chosen) if group[training] else 0):
            if group[chosen[step, TRAINING]] == group[training]:
                worth *= preferences.same_group
                break
        if worth > most:
            best, most = place, worth
    return best


@inner
def _follows(tables: Tables, first: int, second: int) -> bool:
    return _count(tables[0], tables[1], first, second, BIGRAM) >= MIN_CROWD


@inner
def _may_pass(columns: Columns, needs: Ints, entry: Ints, earlier: int) -> bool:
    """Whether a step may move ahead of an earlier one: it neither builds on that nor cites it."""
    _, stage, _, offsets, subjects = columns
    step = entry[TRAINING]
    if stage[earlier] < stage[step]:
        for subject in subjects[offsets[earlier] : offsets[earlier + 1]]:
            if rules.holds(subjects[offsets[step] : offsets[step + 1]], subject):
                return False
    return entry[SOURCE] != earlier and not rules.holds(needs, earlier)


@inner
def _join_its_subject(tables: Tables, columns: Columns, needs: Ints, chosen: Ints) -> None:
    """Move the last step up behind those of its group, or else behind the run that leads to it."""
    group, last = columns[0], len(chosen) - 1
    step, place = chosen[last, TRAINING], 0
    for earlier in range(last if group[step] else 0):
        if group[chosen[earlier, TRAINING]] == group[step]:
            place = earlier + 1
    for earlier in range(0 if place or group[step] else last):
        if _follows(tables, chosen[earlier, TRAINING], step) or (
            0 < place == earlier
            and _follows(tables, chosen[earlier - 1, TRAINING], chosen[earlier, TRAINING])
        ):
            place = earlier + 1
    for earlier in range(place, last):
        if not (place and _may_pass(columns, needs, chosen[last], chosen[earlier, TRAINING])):
            return
    for earlier in range(last - 1, place - 1, -1):
        for field in range(FIELDS):
            pair = chosen[earlier : earlier + 2, field]
            pair[0], pair[1] = pair[1], pair[0]


@inner
def look_ahead(
    rule_arrays: rules.RuleArguments,
    tables: Tables,
    columns: Columns,
    values: Floats,
    preferences: Preferences,
    project_groups: tuple[Ints, Ints, Ints],
    candidates: tuple[Ints, Ints, Ints],
    listed: int,
    passed_over: Ints,
    scratch: tuple[Ints, Ints, Ints, Floats],
    paths: Ints,
) -> None:
    """Fill each path's free places. A learner's first `listed` candidates are their list."""
    eligible, gate, prerequisites, status, work = rule_arrays
    first_candidate, end_candidate, offered = candidates
    first_wanted, end_wanted, all_wanted = project_groups
    successors, floors, pool, weights = scratch
    starts, ends, completed = eligible[:3]
    for learner in range(len(paths)):
        path, count, size = paths[learner], 0, 0
        while count < len(path) and path[count, TRAINING]:
            count += 1
        head, history = count, completed[starts[learner] : ends[learner]]
        wanted = all_wanted[first_wanted[learner] : end_wanted[learner]]
        own, cursor = offered[first_candidate[learner] : end_candidate[learner]], 0
        rules.mark(eligible, learner, status, rules.ALL_BITS)
        _climb(columns, floors, history, _NO)
        _climb(columns, floors, path[:count, TRAINING], _NO)
        while count < len(path):
            chosen = path[head:count]
            best = _best(preferences, columns[0], values, wanted, chosen, pool[:size], weights)
            if best < 0:
                size, looked_at = _draw(
                    tables, status, own[cursor:], listed - cursor, pool, weights
                )
                cursor += looked_at
                if size:
                    continue
                break
            step, weight = pool[best, TRAINING], weights[best, _CHANCE] + weights[best, _HANDED]
            weights[best, _CHANCE] = _TRIED
            if _place_of(path, count, step) >= 0 or rules.holds(passed_over[learner], step):
                continue
            length = rules.find_route(gate, learner, prerequisites, status, work, step, _NO, _YES)
            if not length or _runs_down(columns, floors, work[rules.ROUTE, :length]):
                continue
            before, count = count, rules.add_route(work, length, pool[best], _YES, path, count)
            _climb(columns, floors, path[before:count, TRAINING], _NO)
            if path[before, TRAINING] == step:
                needs = prerequisites[1][prerequisites[0][step] : prerequisites[0][step + 1]]
                _join_its_subject(tables, columns, needs, path[head:count])
            if count < len(path):
                _update_successors(tables, columns[2], step, successors[step])
                weight *= preferences.handed_on
                size = _hand_on(tables, successors[step], step, weight, pool, weights, size)
        rules.mark(eligible, learner, status, rules.NO_BITS)
        rules.forget_routes(status, work)
        _climb(columns, floors, history, _YES)
        _climb(columns, floors, path[:count, TRAINING], _YES)
