"""Count tables on disk: a log of packed changes per table, replaced by its sum as it grows."""

import numpy as np

from trainrec_state.counts.counts import Counts
from trainrec_state.counts.definitions import STORED, Definition
from trainrec_state.counts.table import Table
from trainrec_state.numeric.arrays import Ints
from trainrec_state.store.database import Batch, Database, after
from trainrec_state.store.metadata import TABLES

_SMALL_LOG_CELLS = 1 << 18
# Reading a record costs about as much as adding this many cells.
_CELLS_PER_RECORD = 200


class CountLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held = set(database.get(TABLES))
        self._next_record: dict[Definition, int] = {}
        self._logged: dict[Definition, int] = {}
        self._look_again_at: dict[Definition, int] = {}

    def complete(self, counts: Counts) -> None:
        """Count and store the tables that the state lacks, and drop any that is no longer kept."""
        names = tuple(definition.name for definition in STORED)
        if self._held != set(names):
            with self._database.batch() as batch:
                for name in self._held.difference(names):
                    _clear(batch, name)
                for definition in STORED:
                    if definition.name not in self._held:
                        self.replace(batch, definition, counts[definition])
                batch.set(TABLES.to(names))
            self._held = set(names)

    def load(self, definition: Definition) -> Table | None:
        if definition.name not in self._held:
            return None
        table = Table(definition.width)
        self._next_record[definition] = self._logged[definition] = 0
        for key, value in self._database.scan(_prefix(definition.name), counts=True):
            cells = np.frombuffer(bytearray(value), np.int32).reshape(-1, 3 + definition.width)
            table.add(cells)
            self._next_record[definition] = int.from_bytes(key[-8:]) + 1
            self._logged[definition] += len(cells) + _CELLS_PER_RECORD
        return table

    def append(self, batch: Batch, definition: Definition, cells: Ints) -> None:
        key = _prefix(definition.name) + self._next_record[definition].to_bytes(8)
        batch.put(key, cells.tobytes(), batch.counts_family)
        self._next_record[definition] += 1
        self._logged[definition] += len(cells) + _CELLS_PER_RECORD

    def shorten(self, definition: Definition, counts: Counts, slack: float) -> None:
        """Replace the log by the table's cells, if it is more than `slack` times as long."""
        logged = self._logged.get(definition, 0)
        if logged < max(_SMALL_LOG_CELLS, slack * self._look_again_at.get(definition, 0)):
            return
        table = counts[definition]
        self._look_again_at[definition] = table.size()
        if logged > slack * self._look_again_at[definition]:
            with self._database.batch() as batch:
                self.replace(batch, definition, table)

    def replace(self, batch: Batch, definition: Definition, table: Table) -> None:
        _clear(batch, definition.name)
        self._logged[definition] = 0
        self._next_record.setdefault(definition, 0)
        for cells in table.export():
            self.append(batch, definition, cells)


def _clear(batch: Batch, name: str) -> None:
    batch.writes.delete_range(_prefix(name), after(_prefix(name)), batch.counts_family)


def _prefix(name: str) -> bytes:
    return name.encode() + b"/"
