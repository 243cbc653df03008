"""Learners on disk and in memory: a summary each, their facts, and an index of event ids."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import msgspec

from trainrec_state.facts.fact import Fact, Kind, learner_key
from trainrec_state.facts.learner import Latest, Learner
from trainrec_state.store.chunks import Chunk, decode_page, joined, page_key, scan_chunks
from trainrec_state.store.database import (
    ADDRESSES,
    EVENT_IDS,
    LEARNERS,
    OLD_SPELLINGS,
    Batch,
    Database,
)
from trainrec_state.store.packed import PackedRecords

_MAX_PACKED_BYTES = 112 << 20
# A batch's learners are wanted before the fold, in it and after it, and are decoded once for all.
_MAX_RECENT = 6000
_MAX_TAIL_BYTES = 224
# A summary holds this much of the hash of each event id, so that a new id seldom needs a look-up.
_MARK = slice(1, 4)
_MAX_MARK_BYTES = 900
_RETRACTED_OWN = Kind.RETRACTED_OWN
_encode, _encode_into = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Encoder().encode_into
decode_learner = msgspec.msgpack.Decoder(Learner).decode


class LearnerStore:
    """Every `key` is a `learner_key`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._packed = PackedRecords(database, LEARNERS, _MAX_PACKED_BYTES)
        self._recent: dict[bytes, Learner] = {}
        self._watchers: list[set[bytes]] = []
        self.load, self.trim = self._packed.load, self._packed.trim

    def watch(self) -> set[bytes]:
        """Gains the key of whoever is written or removed from now on."""
        self._watchers.append(set())
        return self._watchers[-1]

    def keys(self, prefix: bytes) -> list[bytes]:
        return [prefix + rest for rest in self._keys_under(LEARNERS + prefix)]

    def get_many(self, keys: Iterable[bytes]) -> list[Learner | None]:
        values = self._packed.get_many(keys)
        return [None if value is None else decode_learner(value) for value in values]

    def get_recent(self, keys: Sequence[bytes]) -> list[Learner | None]:
        """Like `get_many`, but the learners are shared with other callers: change none."""
        found = list(map(self._recent.get, keys))
        if missing := [place for place, learner in enumerate(found) if learner is None]:
            if len(self._recent) > _MAX_RECENT:
                self._recent.clear()
            stored = self.get_many(map(keys.__getitem__, missing))
            for place, learner in zip(missing, stored, strict=True):
                if learner is not None:
                    found[place] = self._recent[keys[place]] = learner
        return found

    def scan(self, start: bytes = b"") -> Iterator[tuple[bytes, Learner]]:
        """All learners in the order of their keys, which is fixed and as good as random."""
        for key, value in self._database.scan(LEARNERS, start):
            yield key[1:], decode_learner(value)

    def encoded(self, key: bytes, learner: Learner) -> list[bytes]:
        """All of a learner's chunks."""
        pages = self._database.get_many([page_key(key, one) for one in range(learner.pages)])
        return [chunk for page in pages if page for chunk in decode_page(page)] + [*learner.tail]

    def stored(self, key: bytes, learner: Learner) -> Chunk:
        """A learner's facts in order, resent and retracted ones included, and their verdicts."""
        return joined(self.encoded(key, learner))

    def facts(self, key: bytes, learner: Learner) -> list[Fact]:
        return self.stored(key, learner).facts

    def scan_facts(self) -> Iterator[list[Fact]]:
        return (joined(chunks).facts for _, chunks in scan_chunks(self._database))

    def has_event(self, key: bytes, learner: Learner, event_id: str) -> bool:
        prefix, marks = _event_prefix(event_id), learner.event_marks
        if len(marks) < _MAX_MARK_BYTES and prefix[_MARK] not in marks:
            return False
        return self._database.get_many([prefix + key]) != [None]

    def holders(self, event_id: str) -> list[bytes]:
        return self._keys_under(_event_prefix(event_id))

    def with_address(self, address_key: bytes) -> list[bytes]:
        return self._keys_under(ADDRESSES + address_key)

    def spelled_as(self, exact_key: bytes) -> list[bytes]:
        """The learner whom an earlier release would have filed under this key."""
        return self._keys_under(OLD_SPELLINGS + exact_key)

    def add_spelling(self, batch: Batch, exact_key: bytes, key: bytes) -> None:
        batch.put(OLD_SPELLINGS + exact_key + key, b"")

    def readdress(self, batch: Batch, key: bytes, old_email: str, email: str) -> None:
        if old_email and old_email != email:
            batch.delete(_address_prefix(old_email) + key)
        if email and old_email != email:
            batch.put(_address_prefix(email) + key, b"")

    def append(
        self, batch: Batch, keys: list[bytes], learners: list[Learner], chunks: list[Chunk]
    ) -> None:
        """Write learners who have each just taken in a chunk."""
        put, values, buffer = batch.put, [], bytearray()
        for key, learner, chunk in zip(keys, learners, chunks, strict=True):
            for fact in chunk.facts:
                # An id that the learner has retracted counts too: its event may be yet to come.
                if event_id := fact.object_id if fact.kind is _RETRACTED_OWN else fact.event_id:
                    prefix = _event_prefix(event_id)
                    put(prefix + key, b"")
                    if len(learner.event_marks) < _MAX_MARK_BYTES:
                        learner.event_marks += prefix[_MARK]
            tail = (*learner.tail, _encode(chunk))
            if len(b"".join(tail)) > _MAX_TAIL_BYTES:
                put(page_key(key, learner.pages), _encode(tail))
                learner.pages, tail = learner.pages + 1, ()
            learner.tail, learner.latest = tail, Latest.of(fact)
            learner.chunks += 1
            # What `encode` returns keeps room to spare, which would add a quarter to what is held.
            _encode_into(learner, buffer)
            values.append(bytes(buffer))
        self._packed.write(batch, keys, values)
        self._recent.update(zip(keys, learners, strict=True))
        for written in self._watchers:
            written.update(keys)

    def remove(self, batch: Batch, key: bytes, learner: Learner, facts: list[Fact]) -> None:
        self._packed.delete(batch, key)
        self._recent.pop(key, None)
        for written in self._watchers:
            written.add(key)
        for number in range(learner.pages):
            batch.delete(page_key(key, number))
        for fact in facts:
            if event_id := fact.object_id if fact.kind is _RETRACTED_OWN else fact.event_id:
                batch.delete(_event_prefix(event_id) + key)

    def _keys_under(self, prefix: bytes) -> list[bytes]:
        return [key.removeprefix(prefix) for key, _ in self._database.scan(prefix)]


def _address_prefix(email: str) -> bytes:
    return ADDRESSES + learner_key(email.removeprefix("mailto:"))


def _event_prefix(event_id: str) -> bytes:
    return EVENT_IDS + blake2b(event_id.encode(), digest_size=12).digest()
