"""Who awaits a message. It is written with the facts and the messages, so a crash loses none."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec
from more_itertools import sliced

from trainrec_state.facts.fact import KEY_BYTES
from trainrec_state.facts.journal_format import record_key
from trainrec_state.facts.triggers import Trigger
from trainrec_state.store.database import APPOINTMENTS, PENDING, TIMERS, Batch, Database

# The partition of the events that came without Kafka.
LOCAL = 0xFFFFFFFF
_PLAIN_KEY = len(PENDING) + 4 + 8
# The appointments of one record are kept at once, however little time there is.
_KEPT_TOGETHER = 40
_decode = msgspec.msgpack.Decoder(list[Trigger]).decode


class Purpose(IntEnum):
    LIST = 0
    NUDGE = 1


class Appointment(NamedTuple):
    """For some learners. Unlike a timer, it is no harm if lost."""

    at: int
    purpose: Purpose
    keys: Sequence[bytes]


class _Record(NamedTuple):
    position: int
    key: bytes
    concerns_erasure: bool


class Pending:
    """The triggers, by partition. Which records there are is also in memory, since seeking them
    among the deleted ones and reading them back would cost more than answering a few learners."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._records: dict[int, list[_Record]] = {}

    def save(self, batch: Batch, partition: int, position: int, triggers: list[Trigger]) -> None:
        """Keep triggers under a position that none of theirs exceeds."""
        batch.put(key := _key(partition, position), msgspec.msgpack.encode(triggers))
        insort(self._held(partition), _Record(position, key, _concern_erasure(triggers)))

    def save_answered(self, batch: Batch, partition: int, position: int, keys: list[bytes]) -> None:
        """Record that these learners are answered up to a position, while others still wait."""
        value = msgspec.msgpack.encode(keys)
        batch.put(key := _key(partition, position - 1) + record_key(value), value)
        insort(self._held(partition), _Record(position - 1, key, False))

    def scan(self, partition: int, start: int) -> Iterator[tuple[int, list[Trigger], list[bytes]]]:
        """Each record's position, and either its triggers or the learners that it answers."""
        for key, position, value in _scan(self._database, partition, start):
            if len(key) == _PLAIN_KEY:
                yield position, _decode(value), []
            else:
                yield position, [], msgspec.msgpack.decode(value)

    def with_erasures(self, partition: int, before: int) -> list[Trigger]:
        """The triggers of the records before a position in which any concerns an erasure."""
        keys = [one.key for one in self._before(partition, before) if one.concerns_erasure]
        return [one for value in self._database.get_many(keys) if value for one in _decode(value)]

    def has_any(self, partition: int, before: int) -> bool:
        return bool(self._before(partition, before))

    def drop(self, batch: Batch, partition: int, before: int) -> None:
        erasures = self.with_erasures(partition, before)
        batch.deletes_personal_data |= any(one.erased for one in erasures)
        for record in (records := self._before(partition, before)):
            batch.delete(record.key)
        del self._held(partition)[: len(records)]

    def _before(self, partition: int, position: int) -> list[_Record]:
        held = self._held(partition)
        return held[: bisect_left(held, (position,))]

    def _held(self, partition: int) -> list[_Record]:
        if partition not in self._records:
            self._records[partition] = [
                _Record(position, key, len(key) == _PLAIN_KEY and _concern_erasure(_decode(value)))
                for key, position, value in _scan(self._database, partition, 0)
            ]
        return self._records[partition]


def _concern_erasure(triggers: list[Trigger]) -> bool:
    return bool([1 for one in triggers if one.erased or one.erased_facts or one.erased_events])


def timer_key(time: int, learner_key: bytes) -> bytes:
    return TIMERS + time.to_bytes(8) + learner_key


def scan_timers(database: Database, start: int) -> Iterator[tuple[int, bytes]]:
    """From a time on, when each learner next needs a look. An outdated timer costs only that."""
    for key, _ in database.scan(TIMERS, start.to_bytes(8)):
        yield int.from_bytes(key[1:9]), key[9:]


def save_appointments(batch: Batch, appointments: Iterable[Appointment]) -> None:
    together: dict[tuple[int, Purpose], list[bytes]] = {}
    for at, purpose, keys in appointments:
        together.setdefault((at, purpose), []).extend(keys)
    for (at, purpose), keys in together.items():
        for value in sliced(b"".join(keys), _KEPT_TOGETHER * KEY_BYTES):
            batch.put(APPOINTMENTS + at.to_bytes(8) + bytes([purpose]) + record_key(value), value)


def scan_appointments(database: Database, start: int) -> Iterator[tuple[bytes, Appointment]]:
    for key, value in database.scan(APPOINTMENTS, start.to_bytes(8)):
        keys = list(sliced(value, KEY_BYTES))
        yield key, Appointment(int.from_bytes(key[1:9]), Purpose(key[9]), keys)


def _scan(database: Database, partition: int, start: int) -> Iterator[tuple[bytes, int, bytes]]:
    for key, value in database.scan(PENDING + partition.to_bytes(4), start.to_bytes(8)):
        yield key, int.from_bytes(key[_PLAIN_KEY - 8 : _PLAIN_KEY]), value


def _key(partition: int, position: int) -> bytes:
    return PENDING + partition.to_bytes(4) + position.to_bytes(8)
