"""A sparse table of counts: (first, second) -> item -> a few counters."""

from collections.abc import Iterator, Sequence

import numpy as np

from trainrec_state.counts import kernels
from trainrec_state.counts.kernels import CAPACITY, END, FIRST, FREE, ROW_COUNT, SECOND, START
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.numeric.arrays import Floats, Ints

_EXPORT_CELLS = 1 << 18


class Table:
    """Cells travel as int32 lines of first, second, item and then `width` counters.

    A context part that a table does not use is 0. Items are never 0.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.rows: Ints = np.zeros((64, 6), np.int32)
        self.arena: Ints = np.zeros((1024, 1 + width), np.int32)
        self._space = np.zeros(FREE + 32, np.int64)
        self._space[END] = 1

    def add(self, cells: Ints) -> None:
        done = 0
        while True:
            done = kernels.add_cells(self.rows, self.arena, self._space, cells, done)
            if done == len(cells):
                return
            if 4 * self._space[ROW_COUNT] >= 3 * len(self.rows):
                rows = np.zeros((2 * len(self.rows), 6), np.int32)
                kernels.move_rows(self.rows, rows)
                self.rows = rows
            else:
                self.reserve(2 * len(self.arena))

    def reserve(self, cells: int) -> None:
        """Make room for cells. Pages that are never written cost no memory."""
        if cells > len(self.arena):
            arena = np.zeros((cells, 1 + self.width), np.int32)
            arena[: self._space[END]] = self.arena[: self._space[END]]
            self.arena = arena

    def get(self, items: Ints, first: Ints | int = 0, second: Ints | int = 0) -> Ints:
        """The counters of `items`, which holds one item or one line of items for each context.

        The result has the shape of `items`, plus an axis for the counters.
        """
        lines = np.ascontiguousarray(items if items.ndim == 2 else items[:, None], np.int32)
        found = np.empty(lines.shape, np.int32)
        contexts = _spread(first, len(items)), _spread(second, len(items))
        kernels.find_cells(self.rows, self.arena, *contexts, lines, found)
        return self.arena.take(found.reshape(items.shape), axis=0)[..., 1:]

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
            self.rows,
            self.arena,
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
        line = kernels.find_row(self.rows, np.int32(first), np.int32(second))  # type: ignore[arg-type]
        return self._cells(self.rows[line : line + 1])

    def export(self) -> Iterator[Ints]:
        """All cells with a counter other than zero, in pieces of bounded size."""
        rows = self.rows[self.rows[:, CAPACITY] > 0]
        piece = np.cumsum(rows[:, CAPACITY]) // _EXPORT_CELLS
        for part in np.split(rows, np.flatnonzero(np.diff(piece)) + 1):
            yield self._cells(part)

    def cells(self) -> Ints:
        return np.concatenate(list(self.export()))

    def size(self) -> int:
        """An upper bound on the number of cells."""
        return int(self.rows[:, kernels.USED].sum())

    def _cells(self, rows: Ints) -> Ints:
        owners, lines = expand(rows[:, START], rows[:, CAPACITY])
        held = self.arena.take(lines, axis=0)
        counted = held[:, 1] != 0
        for column in range(2, 1 + self.width):
            counted |= held[:, column] != 0
        contexts = rows[:, [FIRST, SECOND]].take(owners[counted], axis=0)
        return np.concatenate([contexts, held.compress(counted, axis=0)], axis=1)


def _spread(values: Ints | int, size: int) -> Ints:
    return np.full(size, values, np.int32)
