"""Where people go on to from a training: of late if enough of them have, and else at any time."""

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, MIN_CROWD, SOON
from trainrec_state.counts.kernels import CAPACITY, START, VERSION, find_cell, find_row
from trainrec_state.numeric.arrays import Floats, Ints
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
# By training: what its cached line was made from, its successors and their shares; then scratch
# space for a weight and a number of people.
Cache = tuple[Ints, Ints, Floats, Floats]


def empty_cache(size: int) -> Cache:
    lines = size, SUCCESSORS
    return (
        np.zeros((size, 3), np.int64),
        np.zeros(lines, np.int64),
        np.zeros(lines),
        np.zeros((size, 2)),
    )


@inner
def _line(rows: Ints, first: int | np.int64, second: int | np.int64) -> int:
    return find_row(rows, np.int32(first), np.int32(second))  # type: ignore[arg-type]


@inner
def _span(rows: Ints, first: int, second: int | np.int64) -> tuple[int, int]:
    """Where a row's cells are."""
    row = rows[_line(rows, first, second)]
    return row[START], row[START] + row[CAPACITY]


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
def _keep_best(cells: Ints, id_rank: Ints, sums: Floats, items: Ints, shares: Floats) -> None:
    """Move the sums of these cells' items that have a crowd behind them into a sorted line."""
    for cell in range(len(cells)):
        item = cells[cell, 0]
        share, people = sums[item, 0], sums[item, 1]
        sums[item, 0] = sums[item, 1] = 0
        for place in range(len(items) if people >= MIN_CROWD and share >= shares[-1] else 0):
            if (share, -id_rank[item]) > (shares[place], -id_rank[items[place]]):
                items[place], shares[place], item, share = item, share, items[place], shares[place]


@inner
def update_successors(
    tables: Tables, id_rank: Ints, cache: Cache, training: int, period: int
) -> None:
    """Cache the likeliest trainings to come soon after one, padded with 0, and their shares."""
    pair_rows, pair_cells, late_rows, late_cells = tables[:4]
    stamp, items, shares = cache[0][training], cache[1][training], cache[2][training]
    version = np.int64(pair_rows[_line(pair_rows, training, _NONE), VERSION])
    for back in range(_PERIODS):
        version += late_rows[_line(late_rows, training, period - back), VERSION]
    crowd, sums, total = max(takers(tables, training), 1), cache[3], _PRIOR
    if (stamp[0], stamp[1], stamp[2]) == (version, crowd, period):
        return
    stamp[0], stamp[1], stamp[2] = version, crowd, period
    items[:], shares[:] = 0, 0
    start, end = _span(pair_rows, training, _NONE)
    always = pair_cells[start:end]
    for cell in range(start, end):
        item, count = pair_cells[cell, 0], pair_cells[cell, 1 + BIGRAM]
        if count >= MIN_CROWD:
            sums[item, 0], sums[item, 1] = _PRIOR * count / crowd, count
    for back in range(_PERIODS):
        start, end = _span(late_rows, training, period - back)
        for cell in range(start, end):
            item, count = late_cells[cell, 0], late_cells[cell, 1 + BIGRAM]
            sums[item, 0] += (count + _SOON * late_cells[cell, 1 + SOON]) / (1 << back)
            sums[item, 1] += count + late_cells[cell, 1 + SOON]
            total += count / (1 << back)
    _keep_best(always, id_rank, sums, items, shares)
    for back in range(_PERIODS):
        start, end = _span(late_rows, training, period - back)
        _keep_best(late_cells[start:end], id_rank, sums, items, shares)
    for place in range(len(shares)):
        shares[place] /= total
