"""The cache that spares a sync the learners whose rows and facts are both as they were.

An entry is filed under a hash of the rows, the stored facts and the way of reading, and is made
only when comparing those gave no difference. So no entry can be out of date: after any change it
is simply not found. It holds no id, and losing the file costs only time.
"""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path

import msgspec

from streams.readers.catalogue import KnownTrainings

# Raise this when the same rows and facts could compare differently.
_COMPARISON = 1
_encode = msgspec.msgpack.Encoder().encode


class Agreement(msgspec.Struct, array_like=True, gc=False):
    """What the comparison of others needs to know of a learner. Days count from 1970."""

    held: dict[str, int]
    first_day: dict[str, int]
    stayed_day: dict[str, int]
    shows_rolling: bool
    good_until_day: int


class _Saved(msgspec.Struct):
    agreements: dict[bytes, Agreement] = {}
    # Each name that rows gave a training, and what the catalogue made of it.
    matches: dict[str, list[str]] = {}


class Agreements:
    def __init__(self, state: Path, name: object, reading: object, known: KnownTrainings) -> None:
        self._path = state / "sync" / f"{blake2b(_encode(name), digest_size=8).hexdigest()}.cache"
        self._known = known
        self._start = blake2b(_encode((version("trainrec"), _COMPARISON, reading)), digest_size=16)
        self._saved = _Saved()
        with suppress(OSError, msgspec.DecodeError):
            content = self._path.read_bytes()
            if content[:16] == _checksum(content[16:]):
                saved = msgspec.msgpack.decode(content[16:], type=_Saved)
                if self._matches(saved.matches) == saved.matches:
                    self._saved = saved
        self.get = self._saved.agreements.get

    def digest(self, *parts: object) -> bytes:
        hashed = self._start.copy()
        hashed.update(_encode(parts))
        return hashed.digest()

    def save(self, agreements: dict[bytes, Agreement], looked_up: Iterable[str]) -> None:
        matches = self._matches({*self._saved.matches, *looked_up})
        content = _encode(_Saved(agreements, matches))
        self._path.parent.mkdir(exist_ok=True, mode=0o700)
        self._path.write_bytes(_checksum(content) + content)

    def _matches(self, names: Iterable[str]) -> dict[str, list[str]]:
        known = self._known
        return {name: [name] if known.has(name) else known.titled(name) for name in names}


def _checksum(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()
