"""Learners on disk: a summary each, their facts in chunks, and an index of event ids."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import groupby

import msgspec

from trainrec_state.facts.fact import Fact, Kind, learner_key
from trainrec_state.facts.learner import Learner
from trainrec_state.store.database import (
    ADDRESSES,
    EVENT_IDS,
    FACTS,
    LEARNERS,
    OLD_SPELLINGS,
    Batch,
    Database,
)

_MAX_RECENT = 20_000
_encode = msgspec.msgpack.Encoder().encode
_decode_learner = msgspec.msgpack.Decoder(Learner).decode
_decode_facts = msgspec.msgpack.Decoder(list[Fact]).decode


class LearnerStore:
    """Every `key` is a `learner_key`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: dict[bytes, Learner] = {}
        self._watchers: list[set[bytes]] = []

    def watch(self) -> set[bytes]:
        """Gains the key of whoever is written or removed from now on."""
        self._watchers.append(set())
        return self._watchers[-1]

    def keys(self, prefix: bytes) -> list[bytes]:
        return [prefix + rest for rest in self._keys_under(LEARNERS + prefix)]

    def get_many(self, keys: Iterable[bytes]) -> list[Learner | None]:
        values = self._database.get_many([LEARNERS + key for key in keys])
        return [None if value is None else _decode_learner(value) for value in values]

    def get_recent(self, keys: list[bytes]) -> list[Learner | None]:
        """Like `get_many`, but the learners who were just written are shared, not copied."""
        found = list(map(self._recent.get, keys))
        missing = [place for place, learner in enumerate(found) if learner is None]
        for place, learner in zip(missing, self.get_many(keys[at] for at in missing), strict=True):
            found[place] = learner
        return found

    def scan(self, start: bytes = b"") -> Iterator[tuple[bytes, Learner]]:
        """All learners in the order of their keys, which is fixed and as good as random."""
        for key, value in self._database.scan(LEARNERS, start):
            yield key[1:], _decode_learner(value)

    def facts(self, key: bytes, learner: Learner, first_chunk: int = 0) -> list[Fact]:
        """A learner's facts in order, resent and retracted ones included."""
        chunks = self._database.get_many(_chunk_keys(key, first_chunk, learner.chunks))
        return [fact for chunk in chunks if chunk for fact in _decode_facts(chunk)]

    def chunks(self, key: bytes) -> dict[int, list[Fact]]:
        """The chunks that are really there, by number, whatever the learner's summary says."""
        found = self._database.scan(FACTS + key)
        return {int.from_bytes(name[-4:]): _decode_facts(chunk) for name, chunk in found}

    def scan_facts(self) -> Iterator[list[Fact]]:
        for _, chunks in groupby(self._database.scan(FACTS), lambda item: item[0][:-4]):
            yield [fact for _, chunk in chunks for fact in _decode_facts(chunk)]

    def has_event(self, key: bytes, event_id: str) -> bool:
        return self._database.main.get(_event_prefix(event_id) + key) is not None

    def holders(self, event_id: str) -> list[bytes]:
        return self._keys_under(_event_prefix(event_id))

    def with_address(self, address_key: bytes) -> list[bytes]:
        return self._keys_under(ADDRESSES + address_key)

    def spelled_as(self, exact_key: bytes) -> list[bytes]:
        """The learner whom an earlier release would have filed under this key."""
        return self._keys_under(OLD_SPELLINGS + exact_key)

    def add_spelling(self, batch: Batch, exact_key: bytes, key: bytes) -> None:
        batch.put(OLD_SPELLINGS + exact_key + key, b"")

    def append(
        self, batch: Batch, key: bytes, learner: Learner, facts: list[Fact], indexed_email: str
    ) -> None:
        if indexed_email != learner.email:
            batch.delete(_address_prefix(indexed_email) + key)
            if learner.email:
                batch.put(_address_prefix(learner.email) + key, b"")
        batch.put(FACTS + key + learner.chunks.to_bytes(4), _encode(facts))
        learner.chunks += 1
        learner.latest = facts[-1]
        batch.put(LEARNERS + key, _encode(learner))
        if len(self._recent) >= _MAX_RECENT:
            self._recent.clear()
        self._recent[key] = learner
        for written in self._watchers:
            written.add(key)
        for event_id in _event_ids(facts):
            batch.put(_event_prefix(event_id) + key, b"")

    def remove(self, batch: Batch, key: bytes, learner: Learner, facts: list[Fact]) -> None:
        batch.delete(LEARNERS + key)
        if learner.email:
            batch.delete(_address_prefix(learner.email) + key)
        self._recent.pop(key, None)
        for written in self._watchers:
            written.add(key)
        for chunk_key in _chunk_keys(key, 0, learner.chunks):
            batch.delete(chunk_key)
        for event_id in _event_ids(facts):
            batch.delete(_event_prefix(event_id) + key)

    def _keys_under(self, prefix: bytes) -> list[bytes]:
        return [key.removeprefix(prefix) for key, _ in self._database.scan(prefix)]


def _address_prefix(email: str) -> bytes:
    return ADDRESSES + learner_key(email.removeprefix("mailto:"))


def _event_ids(facts: list[Fact]) -> Iterator[str]:
    """An id that the learner has retracted counts too, since its event may be yet to come."""
    own = Kind.RETRACTED_OWN
    return filter(None, (one.object_id if one.kind is own else one.event_id for one in facts))


def _chunk_keys(key: bytes, start: int, end: int) -> list[bytes]:
    return [FACTS + key + chunk.to_bytes(4) for chunk in range(start, end)]


def _event_prefix(event_id: str) -> bytes:
    return EVENT_IDS + blake2b(event_id.encode(), digest_size=12).digest()
