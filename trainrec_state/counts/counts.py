"""All tables, kept equal to a recount as histories change."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from more_itertools import map_reduce

from trainrec_state.counts.definitions import STORED, Definition, Steps
from trainrec_state.counts.table import Table
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.histories import Histories, shared_steps
from trainrec_state.numeric.arrays import Ints

Changes = Iterator[tuple[Definition, Ints]]
_LEARNERS_AT_ONCE = 5000


class Counts:
    """`counts[definition]` is a table, made ready on first use.

    A stored table is loaded. Any other is counted from the histories and from then on kept up to
    date in memory, so a table that only an unused method needs costs nothing.
    """

    def __init__(
        self,
        columns: CatalogColumns,
        load: Callable[[Definition], Table | None],
        histories: Callable[[], Histories],
    ) -> None:
        self._columns = columns
        self._load = load
        self._histories = histories
        self._tables: dict[Definition, Table] = {}
        self._held_out: Histories | None = None
        self._lacking: list[Definition] = []
        self.revision = 0

    def __getitem__(self, definition: Definition) -> Table:
        table = self._tables.get(definition)
        if table is None:
            table = self._load(definition) or self.recount(definition)
            self._tables[definition] = table
        if self._held_out is not None and definition not in self._lacking:
            self._lacking.append(definition)
            for _, cells in self.whole(self._held_out, [definition], sign=-1):
                table.add(cells)
        return table

    def unload(self) -> None:
        """Free the tables. Each is made ready again on its next use."""
        self._tables.clear()

    def kept(self) -> list[Definition]:
        return list(dict.fromkeys([*STORED, *self._tables]))

    def add(self, definition: Definition, cells: Ints) -> None:
        self[definition].add(cells)
        self.revision += 1

    def recount(self, definition: Definition, histories: Histories | None = None) -> Table:
        table = Table(definition.width)
        counted = self._histories() if histories is None else histories
        for _, cells in self.whole(counted, [definition]):
            table.add(cells)
        return table

    def whole(
        self, histories: Histories, definitions: Iterable[Definition], sign: int = 1
    ) -> Changes:
        """The cells of whole histories."""
        for batch in histories.batches(_LEARNERS_AT_ONCE):
            steps = Steps(batch, np.zeros(len(batch), np.int64), self._columns.group)
            for definition in definitions:
                yield definition, _signed(definition.count(steps), sign)

    def difference(
        self, old: Histories, new: Histories, definitions: Iterable[Definition] | None = None
    ) -> Changes:
        """f(new) - f(old), by default for every table, less the steps that both begin with."""
        shared = shared_steps(old, new)
        for current, own in map_reduce(definitions or self.kept(), lambda one: one.current).items():
            skip, matters = shared, True
            if current:
                was, is_now = old.held(current), new.held(current)
                skip = np.where(was == is_now, shared, 0)
                matters = bool(np.count_nonzero(is_now) or np.count_nonzero(was))
            for histories, sign in ((old, -1), (new, 1)) if matters else ():
                # One with no steps may still count as a member.
                lines = np.flatnonzero((skip < histories.lengths) | (bool(current) & (skip == 0)))
                if not len(lines):
                    continue
                steps = Steps(histories.select(lines), skip[lines], self._columns.group)
                for definition in own:
                    if len(cells := definition.count(steps)):
                        yield definition, _signed(cells, sign)

    @contextmanager
    def without(self, histories: Histories) -> Iterator[None]:
        """Hold learners out of each table that is looked up, in memory only, to validate on them.

        Hold out many at once: a count that is lower by exactly one gives the answer away.
        """
        self._held_out = histories
        self.revision += 1
        try:
            yield
        finally:
            self._held_out, lacking, self._lacking = None, self._lacking, []
            for definition, cells in self.whole(histories, lacking):
                self.add(definition, cells)


def _signed(cells: Ints, sign: int) -> Ints:
    if sign < 0:
        cells[:, 3:] *= -1
    return cells
