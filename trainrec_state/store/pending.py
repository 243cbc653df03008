"""Who awaits a message. It is written with the facts and the messages, so a crash loses none."""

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
_UNREAD = msgspec.Raw()
_decode = msgspec.msgpack.Decoder(list[Trigger]).decode


class Purpose(IntEnum):
    LIST = 0
    NUDGE = 1


class Appointment(NamedTuple):
    """For some learners. Unlike a timer, it is no harm if lost."""

    at: int
    purpose: Purpose
    keys: Sequence[bytes]


class _Erasing(msgspec.Struct, array_like=True, gc=False):
    """A trigger as far as its fields about an erasure, which is far quicker to read."""

    learner_id: msgspec.Raw
    at: msgspec.Raw
    causes: msgspec.Raw
    position: int = 0
    completed: msgspec.Raw = _UNREAD
    answered: msgspec.Raw = _UNREAD
    erased: bool = False
    erased_facts: tuple[str, ...] = ()
    erased_events: tuple[str, ...] = ()


_decode_erasing = msgspec.msgpack.Decoder(list[_Erasing]).decode


def save_pending(batch: Batch, partition: int, position: int, triggers: list[Trigger]) -> None:
    """Keep triggers under a position that none of theirs exceeds."""
    batch.put(_key(partition, position), msgspec.msgpack.encode(triggers))


def save_answered(batch: Batch, partition: int, position: int, keys: list[bytes]) -> None:
    """Record that these learners have been answered up to a position, while others still wait."""
    value = msgspec.msgpack.encode(keys)
    batch.put(_key(partition, position - 1) + record_key(value), value)


def scan_pending(
    database: Database, partition: int, start: int
) -> Iterator[tuple[bytes, int, list[Trigger], list[bytes]]]:
    """Each record's key and position, and either its triggers or the learners it answers."""
    for key, position, value in _scan(database, partition, start):
        if len(key) == _PLAIN_KEY:
            yield key, position, _decode(value), []
        else:
            yield key, position, [], msgspec.msgpack.decode(value)


def scan_erasures(
    database: Database, partition: int, start: int, end: int
) -> Iterator[tuple[bytes, list[Trigger]]]:
    """Each record's key, and its triggers if any of them concerns an erasure."""
    for key, position, value in _scan(database, partition, start):
        if position >= end:
            return
        brief = _decode_erasing(value) if len(key) == _PLAIN_KEY else ()
        erases = any(one.erased or one.erased_facts or one.erased_events for one in brief)
        yield key, _decode(value) if erases else []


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
        value = b"".join(keys)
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
