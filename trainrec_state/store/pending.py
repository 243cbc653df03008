"""Who awaits a message. It is written with the facts and the messages, so a crash loses none."""

from collections.abc import Iterator

import msgspec

from trainrec_state.facts.journal_format import record_key
from trainrec_state.facts.triggers import Trigger
from trainrec_state.store.database import PENDING, TIMERS, Batch, Database

# The partition of the events that came without Kafka.
LOCAL = 0xFFFFFFFF
_decode = msgspec.msgpack.Decoder(list[Trigger]).decode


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


def _key(partition: int, position: int) -> bytes:
    return PENDING + partition.to_bytes(4) + position.to_bytes(8)
