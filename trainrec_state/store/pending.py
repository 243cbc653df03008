"""Who awaits a message. It is written with the facts and the messages, so a crash loses none."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import msgspec

from trainrec_state.facts.fact import KEY_BYTES
from trainrec_state.facts.journal_format import record_key
from trainrec_state.facts.triggers import Trigger
from trainrec_state.store.database import APPOINTMENTS, PENDING, TIMERS, Batch, Database

# The partition of the events that came without Kafka.
LOCAL = 0xFFFFFFFF
_decode = msgspec.msgpack.Decoder(list[Trigger]).decode


class Purpose(IntEnum):
    LIST = 0
    NUDGE = 1


class Appointment(NamedTuple):
    """Unlike a timer, it is no harm if lost, and shares a record with others of its time."""

    at: int
    purpose: Purpose
    key: bytes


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
    plain = len(_key(0, 0))
    for key, value in database.scan(PENDING + partition.to_bytes(4), start.to_bytes(8)):
        position = int.from_bytes(key[plain - 8 : plain])
        if len(key) == plain:
            yield key, position, _decode(value), []
        else:
            yield key, position, [], msgspec.msgpack.decode(value)


def timer_key(time: int, learner_key: bytes) -> bytes:
    return TIMERS + time.to_bytes(8) + learner_key


def scan_timers(database: Database, start: int) -> Iterator[tuple[int, bytes]]:
    """From a time on, when each learner next needs a look. An outdated timer costs only that."""
    for key, _ in database.scan(TIMERS, start.to_bytes(8)):
        yield int.from_bytes(key[1:9]), key[9:]


def save_appointments(batch: Batch, appointments: Iterable[Appointment]) -> None:
    together: dict[tuple[int, Purpose], list[bytes]] = {}
    for at, purpose, key in appointments:
        together.setdefault((at, purpose), []).append(key)
    for (at, purpose), keys in together.items():
        value = b"".join(keys)
        batch.put(APPOINTMENTS + at.to_bytes(8) + bytes([purpose]) + record_key(value), value)


def scan_appointments(database: Database, start: int) -> Iterator[tuple[bytes, list[Appointment]]]:
    for key, value in database.scan(APPOINTMENTS, start.to_bytes(8)):
        at, purpose = int.from_bytes(key[1:9]), Purpose(key[9])
        places = range(0, len(value), KEY_BYTES)
        yield key, [Appointment(at, purpose, value[one : one + KEY_BYTES]) for one in places]


def _key(partition: int, position: int) -> bytes:
    return PENDING + partition.to_bytes(4) + position.to_bytes(8)
