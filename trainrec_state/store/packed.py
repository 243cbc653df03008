"""Stored records, kept in memory as the bytes that they are on disk."""

from collections.abc import Iterable
from itertools import repeat

from trainrec_state.store.database import Batch, Database

# What Python spends on a key, a value and their place in a dict.
_OVERHEAD = 130


class PackedRecords:
    """The records under a prefix. Past `limit` bytes, those that came first are read from disk.

    Every write must go through it. Keys are without the prefix.
    """

    def __init__(self, database: Database, prefix: bytes, limit: int) -> None:
        self._database, self._prefix, self._limit = database, prefix, limit
        self._held: dict[bytes, bytes] = {}
        self._size = 0
        # While it is, a key that is not held need not be looked for.
        self._is_whole = not database.read_only and not any(database.scan(prefix))

    def load(self) -> None:
        """Read as many as fit. No batch may be open."""
        if not self._is_whole:
            self._held, self._size = {}, 0
            for key, value in self._database.scan(self._prefix):
                if self._size + len(value) + _OVERHEAD > self._limit:
                    return
                self._held[key.removeprefix(self._prefix)] = value
                self._size += len(value) + _OVERHEAD
            self._is_whole = True

    def get_many(self, keys: Iterable[bytes]) -> list[bytes | None]:
        keys = list(keys)
        found = list(map(self._held.get, keys))
        if not self._is_whole and None in found:
            missing = [place for place, value in enumerate(found) if value is None]
            stored = self._database.get_many([self._prefix + keys[place] for place in missing])
            for place, value in zip(missing, stored, strict=True):
                found[place] = value
        return found

    def write(self, batch: Batch, keys: list[bytes], values: list[bytes]) -> None:
        """No key may come twice."""
        held, prefix, put = self._held, self._prefix, batch.put
        self._size -= sum(map(len, map(held.get, keys, repeat(b"")))) + _OVERHEAD * len(held)
        held.update(zip(keys, values, strict=True))
        self._size += sum(map(len, values)) + _OVERHEAD * len(held)
        for key, value in zip(keys, values, strict=True):
            put(prefix + key, value)

    def delete(self, batch: Batch, key: bytes) -> None:
        batch.delete(self._prefix + key)
        self._drop(key)

    def trim(self) -> None:
        """Come back within the limit. Only what has reached the disk may go."""
        if self._size > self._limit:
            self._is_whole = False
            for key in list(self._held):
                self._drop(key)
                if self._size < 0.9 * self._limit:
                    break

    def _drop(self, key: bytes) -> None:
        if (old := self._held.pop(key, None)) is not None:
            self._size -= len(old) + _OVERHEAD
