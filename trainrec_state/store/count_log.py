"""Count tables on disk: for each a snapshot in shards, and a log of the changes since.

A query reads only the shards that hold its rows.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trainrec_state.counts.counts import Counts
from trainrec_state.counts.definitions import STORED, Definition
from trainrec_state.counts.table import Table, shard_of
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.store.database import Batch, Database, after
from trainrec_state.store.metadata import TABLES

# What follows a table's name in a key. The size is the snapshot's number of cells.
_LOG, _SNAPSHOT, _SIZE = b"\0", b"\1", b"\2"
_SMALL_LOG_CELLS = 1 << 17
# Reading a record costs about as much as adding this many cells.
_CELLS_PER_RECORD = 200


class CountLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held = set(database.get(TABLES))
        self._next_record: dict[Definition, int] = {}
        self._logged: dict[Definition, int] = {}
        self._sizes: dict[Definition, int] = {}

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
        prefix, changes = _prefix(definition.name), []
        self._next_record[definition] = self._logged[definition] = 0
        for key, value in self._database.scan(prefix + _LOG, counts=True):
            changes.append(_unpacked(definition, value))
            self._next_record[definition] = int.from_bytes(key[-7:]) + 1
            self._logged[definition] += len(changes[-1]) + _CELLS_PER_RECORD
        sizes = self._database.scan(prefix + _SIZE, counts=True)
        self._sizes[definition] = sum(int.from_bytes(value) for _, value in sizes)
        logged = np.concatenate([_unpacked(definition, b""), *changes])
        return Table(definition.width, partial(self._read, definition, logged))

    def append(self, batch: Batch, definition: Definition, cells: Ints) -> None:
        key = _prefix(definition.name) + _LOG + self._next_record[definition].to_bytes(7)
        batch.put(key, cells.tobytes(), batch.counts_family)
        self._next_record[definition] += 1
        self._logged[definition] += len(cells) + _CELLS_PER_RECORD

    def shorten(self, definition: Definition, counts: Counts, slack: float) -> None:
        """Take a new snapshot, once the last and its log come to `slack` times its size."""
        size = max(_SMALL_LOG_CELLS, self._sizes.get(definition, 0))
        if self._logged.get(definition, 0) > (slack - 1) * size:
            with self._database.batch() as batch:
                self.replace(batch, definition, counts[definition])

    def replace(self, batch: Batch, definition: Definition, table: Table) -> None:
        _clear(batch, definition.name)
        prefix, size = _prefix(definition.name), 0
        for piece, cells in enumerate(filter(len, table.export())):
            key = prefix + _SNAPSHOT + bytes([shard_of(cells[0, 0])]) + piece.to_bytes(4)
            batch.put(key, cells.tobytes(), batch.counts_family)
            size += len(cells)
        batch.put(prefix + _SIZE, size.to_bytes(8), batch.counts_family)
        self._logged[definition], self._sizes[definition] = 0, size
        self._next_record.setdefault(definition, 0)

    def _read(self, definition: Definition, logged: Ints, shards: Flags) -> Iterator[Ints]:
        wanted = [b""] if shards.all() else [bytes([one]) for one in np.flatnonzero(shards)]
        for shard in wanted if self._sizes[definition] else ():
            prefix = _prefix(definition.name) + _SNAPSHOT + shard
            for _, value in self._database.scan(prefix, counts=True):
                yield _unpacked(definition, value)
        yield logged if shards.all() else logged.compress(shards[shard_of(logged[:, 0])], axis=0)


def _unpacked(definition: Definition, value: bytes) -> Ints:
    return np.frombuffer(bytearray(value), np.int32).reshape(-1, 3 + definition.width)


def _clear(batch: Batch, name: str) -> None:
    batch.writes.delete_range(_prefix(name), after(_prefix(name)), batch.counts_family)


def _prefix(name: str) -> bytes:
    return name.encode() + b"/"
