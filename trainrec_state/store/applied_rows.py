"""Hashes of the rows of files whose events the state has, so that a run need not read them again.

Facts are a set, so such a row stays a repeat whatever happens later. Only an erasure drops them.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from trainrec_state.store.database import APPLIED_ROWS, Batch, Database, after
from trainrec_state.store.state import State

Hashes = NDArray[np.uint64]
OWNER_BYTES = 4
# `owner` is the start of the learner's key, and `gave` a place in `Notes.gave`.
_ROW = np.dtype([("hash", "<u8"), ("owner", "<u4"), ("gave", "<u4")])
_ROWS_A_RECORD = 1 << 14
# Rows that a run did not meet go once there are more than this many, and two for each fact.
_SPARE_ROWS = 100_000


class Notes(msgspec.Struct):
    # What a row can have given: so many events, or the reason why it gave none.
    gave: list[int | str] = []
    # What the catalogue said, of the ids and of the titles that rows asked it about.
    is_training: dict[str, bool] = {}
    titled: dict[str, list[str]] = {}


class AppliedRows:
    def __init__(self, state: State) -> None:
        self._state = state
        notes, *records = [value for _, value in state.database.scan(APPLIED_ROWS)] or [b"\x80"]
        self.notes = msgspec.msgpack.decode(notes, type=Notes)
        self._hold(np.frombuffer(b"".join(records), _ROW))
        self._erasures = dict(state.erased_until)

    def find(self, hashes: Hashes) -> NDArray[np.int64]:
        """What each of these rows gave, or -1."""
        gave = np.full(len(hashes), -1, np.int64)
        if len(self._rows):
            order, places = np.argsort(hashes), np.empty(len(hashes), np.int64)
            # In order, each search starts where the last ended.
            places[order] = np.searchsorted(self._hashes[:-1], hashes[order])
            is_found = self._hashes[places] == hashes
            self._is_met[places[is_found]] = True
            gave[is_found] = self._rows["gave"][places[is_found]]
        return gave

    def forget(self) -> None:
        self._hold(self._rows[:0])

    def save(self, hashes: Sequence[int], owners: bytes, gave: Sequence[int]) -> None:
        """Add rows, once all their events have been folded."""
        state, new = self._state, np.empty(len(hashes), _ROW)
        new["hash"], new["owner"], new["gave"] = hashes, np.frombuffer(owners, "<u4"), gave
        # Nothing at all is kept of someone who has been erased.
        erased = np.frombuffer(b"".join(key[:OWNER_BYTES] for key in state.erased_until), "<u4")
        new = new[~np.isin(new["owner"], erased)]
        if not len(new) and self._erasures == state.erased_until:
            return
        is_crowded = len(self._rows) + len(new) > _SPARE_ROWS + 2 * state.changes
        old = self._rows[self._is_met] if is_crowded else self._rows
        rows = np.concatenate([old[~np.isin(old["owner"], erased)], new])
        rows = rows[np.argsort(rows["hash"], kind="stable")]
        with state.database.batch() as batch:
            forget_rows(state.database, batch)
            batch.put(APPLIED_ROWS, msgspec.msgpack.encode(self.notes))
            for start in range(0, len(rows), _ROWS_A_RECORD):
                record = rows[start : start + _ROWS_A_RECORD].tobytes()
                batch.put(APPLIED_ROWS + start.to_bytes(8), record)

    def _hold(self, rows: NDArray[np.void]) -> None:
        self._rows, self._hashes = rows, rows["hash"].copy()
        self._is_met = np.zeros(len(rows), np.bool_)


def forget_rows(database: Database, batch: Batch) -> None:
    if database.get_many([APPLIED_ROWS]) != [None]:
        batch.writes.delete_range(APPLIED_ROWS, after(APPLIED_ROWS))
