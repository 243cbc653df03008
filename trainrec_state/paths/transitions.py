"""Where people go on to from a training: of late if enough of them have, and else at any time."""

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, MIN_CROWD, SOON
from trainrec_state.counts.kernels import CAPACITY, START, VERSION, find_cell, find_row
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner

SUCCESSORS = 8
# So many periods count as lately, each half as much as the next.
_PERIODS = 4
# Taking it two or three steps later counts as this much of taking it next.
_SOON = 0.5
# All time counts as this many of the latest period's transitions.
_PRIOR = 5.0
# Typed, or Numba would compile its callees once more for each literal.
_NONE = np.int64(0)

# The rows and cells of PAIRS, PAIRS_LATELY and POPULARITY.
Tables = tuple[Ints, Ints, Ints, Ints, Ints, Ints]
# By training: what its cached line was made from; its successors, whether enough people took each
# right after it, and their shares. Then scratch space: sums by training, and which have one.
Cache = tuple[Ints, Ints, Flags, Floats, Floats, Ints]
_VERSION, _CROWD, _PERIOD, _BATCH, _STAMP_WIDTH = range(5)
_WEIGHT, _PEOPLE = range(2)


def empty_cache(size: int) -> Cache:
    lines = size, SUCCESSORS
    return (
        np.full((size, _STAMP_WIDTH), -1, np.int64),
        np.zeros(lines, np.int64),
        np.zeros(lines, np.bool_),
        np.zeros(lines),
        np.zeros((size, 2)),
        np.zeros(size, np.int64),
    )


@inner
def _line(rows: Ints, first: int | np.int64, second: int | np.int64) -> int:
    return find_row(rows, np.int32(first), np.int32(second))  # type: ignore[arg-type]


@inner
def takers(tables: Tables, training: int) -> int:
    rows, arena = tables[4], tables[5]
    return int(arena[find_cell(rows, arena, _line(rows, _NONE, _NONE), training), 1])


@inner
def follows(tables: Tables, first: int, second: int) -> bool:
    """Whether enough people have taken the second right after the first."""
    rows, arena = tables[0], tables[1]
    cell = find_cell(rows, arena, _line(rows, first, _NONE), second)
    return bool(arena[cell, 1 + BIGRAM] >= MIN_CROWD)


@inner
def update_successors(
    tables: Tables, id_rank: Ints, cache: Cache, training: int, period: int, batch: int
) -> None:
    """Cache the likeliest trainings to come soon after one, padded with 0, and their shares.

    The counts stand still during a `batch`, so a line is checked against them only once in each.
    """
    pair_rows, pair_cells, late_rows, late_cells, _, _ = tables
    stamps, items, are_next, shares, sums, summed = cache
    stamp = stamps[training]
    if stamp[_BATCH] == batch and stamp[_PERIOD] == period:
        return
    always = _line(pair_rows, training, _NONE)
    stamp[_BATCH], version = batch, pair_rows[always, VERSION] + _NONE
    for back in range(_PERIODS):
        version += late_rows[_line(late_rows, training, period - back), VERSION]
    crowd = max(takers(tables, training), 1)
    if stamp[_VERSION] == version and stamp[_CROWD] == crowd and stamp[_PERIOD] == period:
        return
    stamp[_VERSION], stamp[_CROWD], stamp[_PERIOD] = version, crowd, period
    size, total, start = 0, _PRIOR, pair_rows[always, START]
    for cell in range(start, start + pair_rows[always, CAPACITY]):
        count = pair_cells[np.uint64(cell), 1 + BIGRAM]
        if count >= MIN_CROWD:
            item = summed[size] = pair_cells[cell, 0]
            sums[item, _WEIGHT], sums[item, _PEOPLE] = _PRIOR * count / crowd, count
            size += 1
    followers = size
    for back in range(_PERIODS):
        line = _line(late_rows, training, period - back)
        start = late_rows[line, START]
        for cell in range(start, start + late_rows[line, CAPACITY]):
            count, soon = (
                late_cells[np.uint64(cell), 1 + BIGRAM],
                late_cells[np.uint64(cell), 1 + SOON],
            )
            if count + soon > 0:
                item = summed[size] = late_cells[cell, 0]
                size += not sums[item, _PEOPLE]
                sums[item, _WEIGHT] += (count + _SOON * soon) / (1 << back)
                sums[item, _PEOPLE] += count + soon
                total += count / (1 << back)
    own, own_shares, own_next, kept = items[training], shares[training], are_next[training], 0
    for one in range(size):
        item, place = summed[one], kept
        share, people = sums[item, _WEIGHT], sums[item, _PEOPLE]
        sums[item, _WEIGHT] = sums[item, _PEOPLE] = 0
        if people < MIN_CROWD:
            continue
        kept = min(kept + 1, SUCCESSORS)
        while place and share >= own_shares[place - 1]:
            if share == own_shares[place - 1] and id_rank[item] > id_rank[own[place - 1]]:
                break
            place -= 1
            if place + 1 < SUCCESSORS:
                own[place + 1], own_shares[place + 1] = own[place], own_shares[place]
                own_next[place + 1] = own_next[place]
        if place < SUCCESSORS:
            own[place], own_shares[place], own_next[place] = item, share, one < followers
    for place in range(SUCCESSORS):
        own_shares[place] /= total
        if place >= kept:
            own[place], own_shares[place] = 0, 0.0
