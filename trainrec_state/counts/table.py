"""A sparse table of counts: (first, second) -> item -> a few counters."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from trainrec_state.counts import kernels
from trainrec_state.counts.kernels import (
    CAPACITY,
    END,
    FIRST,
    FREE,
    ROW_COUNT,
    SECOND,
    START,
    VERSION,
)
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import expect_much_work

_EXPORT_CELLS = 1 << 18
_MANY_CELLS = 8000
SHARDS = 256


def shard_of(first: Ints) -> Ints:
    """Near keys go together, since days and weeks are read in runs."""
    return (first >> 2) & (SHARDS - 1)


class Table:
    """Cells travel as int32 lines of first, second, item and then `width` counters.

    A context part that a table does not use is 0. Items are never 0. `stored` gives the cells of
    the shards that it is passed flags for, each when a row of it is first read. Sums do not depend
    on order, so adding need not wait for them.
    """

    def __init__(self, width: int, stored: Callable[[Flags], Iterable[Ints]] | None = None) -> None:
        self.width = width
        self._rows: Ints = np.zeros((64, 6), np.int32)
        self._arena: Ints = np.zeros((1024, 1 + width), np.int32)
        self._space = np.zeros(FREE + 32, np.int64)
        self._space[END] = 1
        self._stored, self._is_unread = stored, np.ones(SHARDS, np.bool_)

    @property
    def rows(self) -> Ints:
        return self.arrays()[0]

    @property
    def arena(self) -> Ints:
        return self.arrays()[1]

    @property
    def is_partial(self) -> bool:
        return self._stored is not None

    def arrays(self, first: Ints | None = None) -> tuple[Ints, Ints]:
        """The rows and the arena, for a kernel: whole, or at least for these first keys."""
        if self._stored is not None:
            wanted = self._is_unread.copy()
            if first is not None:
                wanted &= np.bincount(shard_of(first).ravel(), minlength=SHARDS) > 0
            if wanted.any():
                # All is read first, so that a failure leaves no shard half added.
                pieces = list(self._stored(wanted))[::-1]
                self._is_unread &= ~wanted
                while pieces:
                    self.add(pieces.pop())
                if not self._is_unread.any():
                    self._stored = None
        return self._rows, self._arena

    def add(self, cells: Ints) -> None:
        if len(cells) > _MANY_CELLS:
            expect_much_work(kernels.add_cells)
        done = 0
        while True:
            done = kernels.add_cells(self._rows, self._arena, self._space, cells, done)
            if done == len(cells):
                return
            if 4 * self._space[ROW_COUNT] >= 3 * len(self._rows):
                rows = np.zeros((2 * len(self._rows), 6), np.int32)
                kernels.move_rows(self._rows, rows)
                self._rows = rows
            else:
                self._enlarge_arena()

    def _enlarge_arena(self) -> None:
        """Pages that are never written cost no memory."""
        arena = np.zeros((2 * len(self._arena), 1 + self.width), np.int32)
        arena[: self._space[END]] = self._arena[: self._space[END]]
        self._arena = arena

    def get(self, items: Ints, first: Ints | int = 0, second: Ints | int = 0) -> Ints:
        """The counters of `items`, which holds one item or one line of items for each context.

        The result has the shape of `items`, plus an axis for the counters.
        """
        lines = np.ascontiguousarray(items if items.ndim == 2 else items[:, None], np.int32)
        found = np.empty(lines.shape, np.int32)
        contexts = _spread(first, len(items)), _spread(second, len(items))
        kernels.find_cells(*self.arrays(contexts[0]), *contexts, lines, found)
        return self._arena.take(found.reshape(items.shape), axis=0)[..., 1:]

    def top(
        self,
        learners: Histories,
        columns: CatalogColumns,
        limit: int,
        first: Ints | int = 0,
        second: Ints | int = 0,
        weights: Sequence[float] = (1.0,),
        group: Ints | int = -1,
    ) -> tuple[Ints, Floats]:
        """For each learner, the best trainings of one row that are neither completed nor retired.

        A training scores the weighted sum of its leading counters. Lines are padded with 0.
        """
        size = len(learners)
        items, scores = np.zeros((size, limit), np.int32), np.zeros((size, limit))
        contexts = _spread(first, size), _spread(second, size)
        kernels.top_cells(
            *self.arrays(contexts[0]),
            *contexts,
            np.lexsort(contexts),
            np.array(weights, np.float64),
            (learners.starts, learners.ends, learners.training),
            (columns.available, columns.group, columns.id_rank),
            _spread(group, size),
            items,
            scores,
        )
        return items, scores

    def row(self, first: int = 0, second: int = 0) -> Ints:
        """The cells of one context, in no particular order."""
        return self._cells(self._find(np.array([first]), second))

    def rows_of(self, firsts: Ints) -> Ints:
        """The cells of several contexts with no second key, in the order of those."""
        return self._cells(self._find(firsts))

    def versions(self, firsts: Ints) -> Ints:
        """For each context with no second key, a number that rises with each change."""
        return self._find(firsts)[:, VERSION]

    def spread(self, size: int, first: int = 0) -> Ints:
        """One context as `[counter, item]`, for items below `size`."""
        start, capacity = self._find(np.array([first]))[0, [START, CAPACITY]]
        held, counts = self._arena[start : start + capacity], np.zeros((self.width, size), np.int32)
        items = held[:, 0].astype(np.intp)
        for counter, own in enumerate(counts, 1):
            own[items] = held[:, counter]
        return counts

    def export(self) -> Iterator[Ints]:
        """All cells with a counter other than zero, in pieces of one shard and of bounded size."""
        rows = self.rows[self.rows[:, CAPACITY] > 0]
        rows = rows.take(np.argsort(shard_of(rows[:, FIRST]).astype(np.uint8), kind="stable"), 0)
        piece = np.cumsum(rows[:, CAPACITY]) // _EXPORT_CELLS + shard_of(rows[:, FIRST])
        for part in np.split(rows, np.flatnonzero(np.diff(piece)) + 1):
            yield self._cells(part)

    def cells(self) -> Ints:
        return np.concatenate(list(self.export()))

    def _find(self, first: Ints, second: Ints | int = 0) -> Ints:
        """The lines of `rows` for some contexts."""
        lines = np.empty(len(first), np.int64)
        contexts = _spread(first, len(first)), _spread(second, len(first))
        kernels.find_rows(self.arrays(first)[0], *contexts, lines)
        return self._rows.take(lines, axis=0)

    def _cells(self, rows: Ints) -> Ints:
        owners, lines = expand(rows[:, START], rows[:, CAPACITY])
        held = self._arena.take(lines, axis=0)
        counted = held[:, 1] != 0
        for column in range(2, 1 + self.width):
            counted |= held[:, column] != 0
        contexts = rows[:, [FIRST, SECOND]].take(owners[counted], axis=0)
        return np.concatenate([contexts, held.compress(counted, axis=0)], axis=1)


def _spread(values: Ints | int, size: int) -> Ints:
    return np.full(size, values, np.int32)
