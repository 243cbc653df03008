"""The compiled core of a sparse table: a hash table of rows, each a hash table of cells.

`rows` has a line per context: FIRST, SECOND, where its cells START in the arena, their CAPACITY
(a power of two, 0 on an empty line), how many are USED, and a VERSION that rises with each change.
`arena` has a line per cell: the item (0 if empty), then its counts. Line 0 stays all zero, so a
missing cell reads as zero counts without a branch.
"""

import numpy as np

from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner, kernel

FIRST, SECOND, START, CAPACITY, USED, VERSION = range(6)
# `space` holds the end of the arena, the number of rows, and a free list per power of two.
END, ROW_COUNT, FREE = range(3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SALT = np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


@inner
def home(key: int, capacity: int) -> int:
    # Mixing the capacity in keeps a copy from one table to a smaller one from clustering.
    mixed = (np.uint64(key) + np.uint64(capacity) * _SALT) * _GOLDEN
    mixed = (mixed ^ (mixed >> _HALF)) * _GOLDEN
    return np.int64(mixed >> _HALF) & (capacity - 1)  # type: ignore[return-value]


@inner
def find_row(rows: Ints, first: int, second: int) -> int:
    """The line of a context, or the empty line where it would go."""
    line = home((np.int64(first) << 32) + second, len(rows))  # type: ignore[arg-type]
    while rows[line, CAPACITY] and (rows[line, FIRST] != first or rows[line, SECOND] != second):
        line = (line + 1) & (len(rows) - 1)
    return line


@inner
def _probe(arena: Ints, start: int, capacity: int, item: int) -> int:
    slot = home(item, capacity)
    for _ in range(capacity):
        held = arena[start + slot, 0]
        if held == item or held == 0:
            return start + slot
        slot = (slot + 1) & (capacity - 1)
    return 0


@inner
def find_cell(rows: Ints, arena: Ints, line: int, item: int) -> int:
    """The arena line of an item in a row. Its counts are zero if the row lacks the item."""
    return _probe(arena, int(rows[line, START]), int(rows[line, CAPACITY]), int(item))


@inner
def add_cells(rows: Ints, arena: Ints, space: Ints, cells: Ints, begin: int) -> int:
    """Add cells from `begin` on. Returns where it stopped, early if the table needs more room."""
    width = arena.shape[1]
    for index in range(begin, len(cells)):
        first, second, item = cells[index, 0], cells[index, 1], cells[index, 2]
        line = find_row(rows, first, second)
        start, capacity = int(rows[line, START]), int(rows[line, CAPACITY])
        cell = _probe(arena, start, capacity, int(item))
        if arena[cell, 0] != item and rows[line, USED] >= capacity - capacity // 4:
            if capacity == 0 and 4 * space[ROW_COUNT] >= 3 * len(rows):
                return index
            run = index + 1
            # A new row is sized at once for the run of cells that a snapshot holds for it.
            while capacity == 0 and run < len(cells) and run - index < 4096:
                if cells[run, 0] != first or cells[run, 1] != second:
                    break
                run += 1
            larger, power = 1, 0
            while larger <= capacity or larger - larger // 4 < run - index:
                larger, power = 2 * larger, power + 1
            moved = int(space[FREE + power])
            if moved:
                space[FREE + power] = arena[moved, 0]
                arena[moved, 0] = 0
            elif space[END] + larger > len(arena):
                return index
            else:
                moved = int(space[END])
                space[END] += larger
            for old in range(start, start + capacity):
                if arena[old, 0]:
                    new = _probe(arena, moved, larger, int(arena[old, 0]))
                    for column in range(width):
                        arena[new, column] = arena[old, column]
                        arena[old, column] = 0
            if capacity:
                arena[start, 0] = space[FREE + power - 1]
                space[FREE + power - 1] = start
            else:
                rows[line, FIRST], rows[line, SECOND] = first, second
                space[ROW_COUNT] += 1
            rows[line, START], rows[line, CAPACITY] = moved, larger
            cell = _probe(arena, moved, larger, int(item))
        if arena[cell, 0] == 0:
            arena[cell, 0] = item
            rows[line, USED] += 1
        for column in range(1, width):
            arena[cell, column] += cells[index, 2 + column]
        rows[line, VERSION] += 1
    return len(cells)


@inner
def move_rows(old: Ints, new: Ints) -> None:
    for line in range(len(old)):
        if old[line, CAPACITY]:
            moved = find_row(new, old[line, FIRST], old[line, SECOND])
            for field in range(old.shape[1]):
                new[moved, field] = old[line, field]


@inner
def find_rows(rows: Ints, first: Ints, second: Ints, out: Ints) -> None:
    for query in range(len(first)):
        out[query] = find_row(rows, first[query], second[query])


@inner
def find_cells(rows: Ints, arena: Ints, first: Ints, second: Ints, items: Ints, out: Ints) -> None:
    for query in range(len(first)):
        line = find_row(rows, first[query], second[query])
        for place in range(items.shape[1]):
            out[query, place] = find_cell(rows, arena, line, items[query, place])


@inner
def offer(items: Ints, scores: Floats, id_rank: Ints, item: int, score: float) -> None:
    """Insert into a best-first list whose empty places have score 0, if the item belongs there."""
    place = len(items)
    while place and (
        score > scores[place - 1]
        or (score == scores[place - 1] and id_rank[item] < id_rank[items[place - 1]])
    ):
        place -= 1
        if place + 1 < len(items):
            items[place + 1], scores[place + 1] = items[place], scores[place]
    if place < len(items):
        items[place], scores[place] = item, score


@kernel
def top_cells(
    rows: Ints,
    arena: Ints,
    first: Ints,
    second: Ints,
    order: Ints,
    weights: Floats,
    completed: tuple[Ints, Ints, Ints],
    columns: tuple[Flags, Ints, Ints],
    wanted_group: Ints,
    items: Ints,
    scores: Floats,
) -> None:
    starts, ends, trainings = completed
    available, group, id_rank = columns
    done_by = np.zeros(len(available), np.int32)
    # The cells of the row at hand that score at all, which its queries then share.
    found, found_scores = np.empty(len(available), np.int32), np.empty(len(available))
    held_line, count = -1, 0
    for query in order:
        line = find_row(rows, first[query], second[query])
        if line != held_line:
            held_line, count = line, 0
            for cell in range(rows[line, START], rows[line, START] + rows[line, CAPACITY]):
                score = 0.0
                for column in range(len(weights)):
                    score += weights[column] * arena[np.uint64(cell), np.uint64(1 + column)]
                found[count], found_scores[count] = arena[np.uint64(cell), 0], score
                count += score > 0
        for step in range(starts[query], ends[query]):
            done_by[trainings[step]] = query + 1
        best_items, best_scores, bar = items[query], scores[query], 0.0
        front = 0
        for place in range(count):
            item, score = found[place], found_scores[place]
            if score < bar:
                continue
            in_group = wanted_group[query] < 0 or group[item] == wanted_group[query]
            if in_group and available[item] and done_by[item] != query + 1:
                offer(best_items, best_scores, id_rank, item, score)
                bar = best_scores[-1]
                # With the leaders in front, the next query's bar rises at once.
                found[place], found_scores[place] = found[front], found_scores[front]
                found[front], found_scores[front] = item, score
                front += 1
