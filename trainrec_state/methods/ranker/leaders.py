"""The leading cells of rows of counts, packed side by side and kept until their row changes."""

from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from trainrec_state.counts.kernels import CAPACITY, FIRST, SECOND, START, USED, VERSION, find_row
from trainrec_state.counts.table import Table
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner

Numbers = NDArray[np.uint32]

# A span says where a row's leaders BEGIN, where its HEAD and its TAIL end, and the TOTAL score.
BEGIN, HEAD, TAIL, TOTAL = range(4)
# A leader has its score, and then its first counters.
COUNTERS = 3
# A sort key has a score in its upper half, and LOW - id_rank in its lower half.
LOW = (1 << 32) - 1
_TABLE, _FIRST, _SECOND, _VERSION, _BEGIN, _COUNT, _TOTAL, _BAR = range(8)
_CELLS_PER_TAG = 16
_BLOCK = 32
_FIRST_KEPT_CELLS, MOST_KEPT_CELLS = 1 << 14, 1 << 20
# Rows of no more cells are many and quick to read, so they are not kept.
_TINY_ROW = 12


class Reading(NamedTuple):
    """A cell scores the sum of its counters times `mix`. The `head` is the best of the `kept`."""

    head: int = 16
    kept: int = 48
    mix: tuple[int, int, int] = (1, 0, 0)


class Leaders:
    """`items` and `counts` have a line for each leader. Line 0 is all zeros.

    Spans hold until the next `begin`.
    """

    def __init__(self, rows_each: int, cells_each: int, most_kept: int = MOST_KEPT_CELLS) -> None:
        """The first two bound what is read for one learner."""
        self._most_kept = most_kept
        self._tiny_each, self._cells_each = rows_each * _TINY_ROW, cells_each
        self._numbers: WeakKeyDictionary[Table, int] = WeakKeyDictionary()
        self._new_numbers = count(1)
        self._start_afresh(1, _FIRST_KEPT_CELLS)

    def begin(self, learners: int, id_rank: Ints) -> None:
        keys, cell_of = np.zeros((2, len(id_rank) + 1), np.int64)
        self._catalog: tuple[Ints, Ints, Ints] = id_rank, keys, cell_of
        is_full = self._ends[1] > 1 + self._learners * self._tiny_each + self._kept_cells
        if is_full or learners > self._learners:
            self._start_afresh(
                max(self._learners, 1 << (learners - 1).bit_length()),
                min(self._kept_cells * (4 if is_full else 1), self._most_kept),
            )
        self._ends[0] = 1

    def _start_afresh(self, learners: int, kept_cells: int) -> None:
        """Tiny rows come first, then kept ones. Pages that are never written cost no memory."""
        self._learners, self._kept_cells = learners, kept_cells
        self._ends: Ints = np.array([1, 1 + learners * self._tiny_each])
        size = self._ends[1] + kept_cells + learners * self._cells_each
        self.items: Numbers = np.zeros(size, np.uint32)
        self.counts: Ints = np.zeros((size, 1 + COUNTERS), np.int32)
        self._tags: Ints = np.zeros((1 + kept_cells // _CELLS_PER_TAG, 8), np.int32)

    def find(self, table: Table, rule: Ints, probes: Ints, context: Ints, spans: Ints) -> None:
        """Fill in `spans[learner, probe]`, which start as zeros.

        `rule` is a flat `Reading` and the least score that counts. A line of `probes` has a
        probe's number, and the columns of `context` that hold its keys.
        """
        if table not in self._numbers:
            self._numbers[table] = next(self._new_numbers)
        kept = self._tags, self._ends
        number = self._numbers[table]
        rows, arena = table.arrays(context[:, probes[:, 1]] if table.is_partial else None)
        _find(
            rows,
            arena,
            number,
            rule,
            probes,
            context,
            *self._catalog,
            *kept,
            self.items,
            self.counts,
            spans,
        )


@inner
def keep_best(keys: Ints, count: int, wanted: int) -> None:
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
            split += int(key > pivot)
        keys[high] = keys[split]
        keys[split] = pivot
        if split >= wanted - 1:
            high = split - 1
        if split <= wanted - 1:
            low = split + 1


@inner
def _find(
    rows: Ints,
    arena: Ints,
    table: int,
    rule: Ints,
    probes: Ints,
    context: Ints,
    id_rank: Ints,
    keys: Ints,
    cell_of: Ints,
    tags: Ints,
    ends: Ints,
    items: Numbers,
    counts: Ints,
    spans: Ints,
) -> None:
    head, kept, least = rule[0], rule[1], rule[5]
    mix_one, mix_two, mix_three, salt = rule[2], rule[3], rule[4], 7919 * table
    two, three = np.uint64(min(2, arena.shape[1] - 1)), np.uint64(min(3, arena.shape[1] - 1))
    mask = len(tags) - 2
    for learner in range(len(context)):
        # A block of learners' rows are found and touched first, so that cache misses overlap.
        block = min(_BLOCK, len(context) - learner) if learner % _BLOCK == 0 else 0
        for ahead in range(learner, learner + block):
            for number in range(len(probes)):
                first, second = context[ahead, probes[number, 1]], context[ahead, probes[number, 2]]
                is_keyed = first != 0 or probes[number, 1] == 0
                is_keyed &= second != 0 or probes[number, 2] == 0
                spans[ahead, probes[number, 0], TOTAL] = (
                    find_row(rows, first, second) if is_keyed else -1
                )
        for ahead in range(learner, learner + block):
            for number in range(len(probes)):
                line = max(spans[ahead, probes[number, 0], TOTAL], 0)
                keys[0] += arena[rows[line, START], 0] + tags[1 + ((line + salt) & mask), _BAR]
        for number in range(len(probes)):
            probe = probes[number, 0]
            line = int(spans[learner, probe, TOTAL])
            if line < 0 or not rows[line, USED]:
                continue
            first, second = rows[line, FIRST], rows[line, SECOND]
            used, version = int(rows[line, USED]), rows[line, VERSION]
            is_large = int(used > _TINY_ROW)
            tag = 1 + ((line + salt) & mask) if is_large else 0
            is_same = tags[tag, _TABLE] == table and tags[tag, _FIRST] == first
            is_same = is_same and tags[tag, _SECOND] == second and is_large > 0
            if not (is_same and tags[tag, _VERSION] == version):
                start = int(rows[line, START])
                # Counts mostly rise, so the last leader's old score rules out most cells.
                bar = int(tags[tag, _BAR]) if is_same else least
                while True:
                    found = total = 0
                    for place in range(start, start + int(rows[line, CAPACITY])):
                        at = np.uint64(place)
                        score = mix_one * arena[at, 1] + mix_two * arena[at, two]
                        score += mix_three * arena[at, three]
                        total += score * (score >= least)
                        keys[np.uint64(found)] = (score << 32) + place
                        found += int(score >= bar)
                    if found >= kept or bar == least:
                        break
                    bar = least
                for place in range(found):
                    cell = keys[place] & LOW
                    rank = np.uint32(id_rank[np.uint32(arena[np.uint64(cell), 0])])
                    cell_of[rank] = cell
                    keys[place] += LOW - int(rank) - cell
                if found > kept:
                    keep_best(keys, found, kept)
                    found, bar = kept, keys[kept - 1] >> 32
                if found > head:
                    keep_best(keys, found, head)
                if not (is_same and found <= tags[tag, _COUNT]):
                    tags[tag, _BEGIN] = ends[is_large]
                    ends[is_large] += found
                for place in range(found):
                    at = np.uint64(cell_of[np.uint64(LOW - (keys[place] & LOW))])
                    to = np.uint64(tags[tag, _BEGIN] + place)
                    items[to], counts[to, 0] = arena[at, 0], keys[place] >> 32
                    counts[to, 1], counts[to, 2] = arena[at, 1], arena[at, two]
                    counts[to, 3] = arena[at, three]
                tags[tag, _TABLE], tags[tag, _FIRST], tags[tag, _SECOND] = table, first, second
                tags[tag, _VERSION], tags[tag, _BAR] = version, bar
                tags[tag, _COUNT], tags[tag, _TOTAL] = found, total
            begin, found = int(tags[tag, _BEGIN]), int(tags[tag, _COUNT])
            spans[learner, probe, BEGIN] = begin
            spans[learner, probe, HEAD] = begin + min(found, head)
            spans[learner, probe, TAIL] = begin + found
            spans[learner, probe, TOTAL] = tags[tag, _TOTAL]
