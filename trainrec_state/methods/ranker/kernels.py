"""The compiled loops that read the count tables for many learners at once.

They follow layout.py. `context` has a line of keys for each learner. A probe names a table
and the two columns of `context` that are the keys of its row.
"""

import numpy as np
from numpy.typing import NDArray

from trainrec_state.counts.kernels import CAPACITY, FIRST, SECOND, START, VERSION, find_row, home
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner, kernel

Places = NDArray[np.uint32]

# The fields of a probe and of a term. A TABLE below 0 is the complement of a line of `labels`.
TABLE, FIRST_KEY, SECOND_KEY, FIRST_TERM, END_TERM, COUNTERS, LEAST = range(7)
COUNTER, LINE, SCALE, CITES = range(4)
# A count stands as it is, or is divided by what the learner has left of its row's total, or by
# the takers of the row's training.
AS_IS, OF_OPEN, OF_TAKERS = range(3)
# A row with few counts is trusted less: its shares are taken of this much more than its total.
DOUBT = 4.0
# A sort key has a score in its upper half, and LOW - id_rank in its lower half.
LOW = (1 << 32) - 1
REACH = 5
_BUFFER = 160
_TINY_ROW = 16
# Up to this capacity, reading a whole row is quicker than searching it for each candidate.
_SHORT_ROW = 256
_VOTE_STEPS = float(1 << 26)


@inner
def _keep_best(keys: Ints, count: int, wanted: int) -> None:
    """Move the largest of `count` distinct keys to the front, the least of them last."""
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) >> 1
        pivot = keys[middle]
        keys[middle] = keys[high]
        split = low
        # Swapping every key spares the processor a branch that it could not predict.
        for place in range(low, high):
            key = keys[np.uint64(place)]
            keys[np.uint64(place)] = keys[np.uint64(split)]
            keys[np.uint64(split)] = key
            split += key > pivot
        keys[high] = keys[split]
        keys[split] = pivot
        if split >= wanted - 1:
            high = split - 1
        if split <= wanted - 1:
            low = split + 1


@inner
def _scan_row(
    cells: Ints, mix: Ints, least_count: int, id_rank: Ints, keys: Ints, wanted: int
) -> tuple[int, int]:
    """Put the keys of a row's best cells first. Returns their number, and the sum of all scores."""
    second, third = min(2, cells.shape[1] - 1), min(3, cells.shape[1] - 1)
    mix_first, mix_second, mix_third = mix[0], mix[1], mix[2]
    count, total, bar, least = 0, 0, 1 << 32, 0
    for cell in range(len(cells)):
        score = mix_first * cells[cell, 1] + mix_second * cells[cell, np.uint64(second)]
        score += mix_third * cells[cell, np.uint64(third)]
        score *= score >= least_count
        total += score
        if score < least:
            continue
        key = (score << 32) + LOW - id_rank[np.uint32(cells[cell, 0])]
        keys[np.uint64(count)] = key
        count += key > bar
        if count == _BUFFER:
            _keep_best(keys, count, wanted)
            count, bar, least = wanted, keys[wanted - 1], keys[wanted - 1] >> 32
    if count > wanted:
        _keep_best(keys, count, wanted)
    return min(count, wanted), total


@kernel
def locate(all_rows: tuple[Ints, ...], probes: Ints, context: Ints, out: Ints) -> None:
    """Copy each probe's line of `rows` to `out[learner, probe]`, which starts as zeros."""
    for probe in range(len(probes)):
        if probes[probe, TABLE] < 0:
            continue
        rows = all_rows[probes[probe, TABLE]]
        first, second = probes[probe, FIRST_KEY], probes[probe, SECOND_KEY]
        for learner in range(len(context)):
            line = find_row(rows, context[learner, first], context[learner, second])
            for field in range(rows.shape[1]):
                out[learner, probe, field] = rows[line, field]


@kernel
def nominate(
    located: Ints,
    arenas: tuple[Ints, ...],
    leader_rules: Ints,
    tags: Ints,
    leaders: Ints,
    probes: Ints,
    weights: Floats,
    cases: Ints,
    listed: Ints,
    listed_votes: Floats,
    completed: tuple[Ints, Ints, Ints],
    catalog: tuple[Flags, Ints, Ints],
    votes: Floats,
    best: Ints,
    open_totals: Floats,
) -> None:
    """Fill in the keys of each learner's candidates, and what is left of each probe's total.

    A probe shares out its weight for the learner's case among the leaders of its row, over what
    they have not completed. `leader_rules` holds each table's number of leaders and the counters'
    weights in them. `leaders` caches them until the row's version moves on from that in `tags`.
    `listed` trainings come with their votes. `votes` is all zeros before and after.
    """
    starts, ends, trainings = completed
    available, id_rank, by_id = catalog
    voted = np.empty(len(probes) * leaders.shape[2] + listed.shape[1] + 1, np.uint32)
    keys = np.empty(len(voted) + _BUFFER, np.int64)
    for learner in range(len(starts)):
        for step in range(starts[learner], ends[learner]):
            votes[trainings[step]] = -np.inf
        count = 0
        for probe in range(len(probes)):
            weight = weights[probe, cases[learner]]
            capacity = int(located[learner, probe, CAPACITY])
            if weight == 0 or capacity == 0:
                continue
            table, start = probes[probe, TABLE], int(located[learner, probe, START])
            first, second = located[learner, probe, FIRST], located[learner, probe, SECOND]
            version = located[learner, probe, VERSION]
            # Tiny rows are many and quick to read, so they all share one slot of the cache.
            slot = (first + 31 * second) & (tags.shape[1] - 1) if capacity > _TINY_ROW else 0
            tag, led = tags[table, slot], leaders[table, slot]
            if tag[0] != first or tag[1] != second or tag[2] != version:
                cells, rule = arenas[table][start : start + capacity], leader_rules[table]
                least = probes[probe, LEAST]
                found, total = _scan_row(cells, rule[1:], least, id_rank, keys, rule[0])
                tag[0], tag[1], tag[2] = first, second, version
                tag[3], tag[4] = found, total
                for place in range(found):
                    led[place, 0] = by_id[LOW - (keys[place] & LOW)]
                    led[place, 1] = keys[place] >> 32
            total = tag[4]
            for place in range(tag[3]):
                total -= led[place, 1] * (votes[led[place, 0]] < 0)
            open_totals[learner, probe] = total / leader_rules[table, 1]
            share = weight / (total + DOUBT * leader_rules[table, 1])
            for place in range(tag[3]):
                item = led[place, 0]
                voted[np.uint64(count)] = item
                count += votes[item] == 0
                votes[item] += share * led[place, 1]
        for place in range(listed.shape[1]):
            if listed[learner, place] and listed_votes[learner, place] > 0:
                voted[count] = listed[learner, place]
                count += votes[listed[learner, place]] == 0
                votes[listed[learner, place]] += listed_votes[learner, place]
        found = 0
        for place in range(count):
            item = voted[place]
            keys[np.uint64(found)] = (int(votes[item] * _VOTE_STEPS) << 32) + LOW - id_rank[item]
            found += available[item]
            votes[item] = 0
        if found > best.shape[1]:
            _keep_best(keys, found, best.shape[1])
        for place in range(min(found, best.shape[1])):
            best[learner, place] = keys[place]
        for step in range(starts[learner], ends[learner]):
            votes[trainings[step]] = 0


@inner
def _search_row(arena: Ints, start: int, capacity: int, items: Ints, found: Places) -> None:
    """Put the cell of `items[place]` in `found[0, place]`, or cell 0 if the row lacks it."""
    for place in range(len(items)):
        found[0, place] = home(items[place], capacity)
    # A first look at every item's home, with no branch between, lets the cache misses overlap.
    for place in range(len(items)):
        found[1, place] = arena[np.uint64(start + found[0, place]), 0]
    for place in range(len(items)):
        slot, held, left = np.int64(found[0, place]), found[1, place], capacity
        while held != items[place] and held != 0 and left:
            slot, left = (slot + 1) & (capacity - 1), left - 1
            held = arena[np.uint64(start + slot), 0]
        found[0, place] = (start + slot) * (held == items[place])


@kernel
def add_terms(
    located: Ints,
    arenas: tuple[Ints, ...],
    labels: Ints,
    popularity: Floats,
    probes: Ints,
    terms: Ints,
    weights: Floats,
    context: Ints,
    open_totals: Floats,
    candidates: Ints,
    out: Floats,
    sources: Ints,
) -> None:
    """Add up `out[learner, feature, candidate]`.

    `sources[learner, candidate]` gets the first key of the largest term that cites one. Both
    start as zeros.
    """
    size = candidates.shape[1]
    counts = np.empty((8, size), np.float32)
    found = np.empty((2, size + 1), np.uint32)
    # 1 + the place of each candidate. Any other training falls on the spare last place.
    place_of = np.zeros(len(popularity), np.int8)
    scales, strongest = np.empty(3, np.float32), np.empty(size, np.float32)
    for learner in range(len(candidates)):
        items = candidates[learner]
        for place in range(size):
            strongest[place], place_of[items[place]] = 0, place + 1
        for probe in range(len(probes)):
            table = probes[probe, TABLE]
            first = context[learner, probes[probe, FIRST_KEY]]
            if first == 0 and probes[probe, FIRST_KEY]:
                continue
            if table < 0:
                for place in range(size):
                    counts[0, place] = labels[learner, ~table, place] == first
            else:
                capacity = int(located[learner, probe, CAPACITY])
                if capacity == 0:
                    continue
                start = int(located[learner, probe, START])
                arena, least = arenas[table], probes[probe, LEAST]
                if capacity > _SHORT_ROW:
                    _search_row(arena, start, capacity, items, found)
                else:
                    for place in range(size):
                        found[0, place] = 0
                    for cell in range(start, start + capacity):
                        found[0, place_of[np.uint32(arena[np.uint64(cell), 0])] - 1] = cell
                for counter in range(probes[probe, COUNTERS]):
                    for place in range(size):
                        count = arena[found[0, place], 1 + counter]
                        counts[counter, place] = count * (count >= least)
            takers = DOUBT + (popularity[first] if 0 < first < len(popularity) else 0.0)
            scales[AS_IS], scales[OF_OPEN] = 1, 1 / (open_totals[learner, probe] + DOUBT)
            scales[OF_TAKERS] = 1 / takers
            for term in range(probes[probe, FIRST_TERM], probes[probe, END_TERM]):
                weight = weights[term] * scales[terms[term, SCALE]]
                counter, feature = terms[term, COUNTER], terms[term, LINE]
                for place in range(size):
                    out[learner, feature, place] += weight * counts[counter, place]
                for place in range(size if terms[term, CITES] else 0):
                    value = weight * counts[counter, place]
                    held, source = strongest[place], sources[learner, place]
                    sources[learner, place] = first if value > held else source
                    strongest[place] = value if value > held else held
        for place in range(size):
            place_of[items[place]] = 0


@inner
def read_popularity(
    cells: Ints, group: Ints, id_rank: Ints, popularity: Floats, leaders: Ints
) -> None:
    """Spread one row's counts out by training, and list the keys of each group's leaders."""
    for cell in range(len(cells)):
        item = cells[cell, 0]
        popularity[item] = cells[cell, 1]
        if cells[cell, 1] > 0 and group[item]:
            key = (np.int64(cells[cell, 1]) << 32) + LOW - id_rank[item]
            if key > leaders[group[item], -1]:
                for place in range(leaders.shape[1]):
                    held = leaders[group[item], place]
                    leaders[group[item], place], key = max(key, held), min(key, held)


@inner
def count_completed(
    completed: tuple[Ints, Ints, Ints], place: Ints, candidates: Ints, done: Ints, out: Floats
) -> None:
    """`out[learner, :, candidate]`: whether the id before it is completed, whether the one after
    is, and how many of the ten around. `done` is all zeros before and after."""
    starts, ends, trainings = completed
    for learner in range(len(candidates)):
        for step in range(starts[learner], ends[learner]):
            done[REACH + place[trainings[step]]] = 1
        for column in range(candidates.shape[1]):
            own, around = place[candidates[learner, column]], 0
            for offset in range(2 * REACH + 1):
                around += done[own + offset]
            out[learner, 0, column] = done[own + REACH - 1]
            out[learner, 1, column], out[learner, 2, column] = done[own + REACH + 1], around
        for step in range(starts[learner], ends[learner]):
            done[REACH + place[trainings[step]]] = 0
