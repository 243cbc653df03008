"""Triggers that await their messages. They are written with the facts, so a crash loses none."""

from collections.abc import Iterator

import msgspec

from trainrec_state.facts.triggers import Trigger
from trainrec_state.store.database import PENDING, Batch, Database

# A lane is a journal partition, or this one for events that came without Kafka.
LOCAL_LANE = 0xFFFFFFFF
_decode = msgspec.msgpack.Decoder(list[Trigger]).decode


def save_pending(batch: Batch, lane: int, position: int, triggers: list[Trigger]) -> None:
    """Keep triggers under a position that none of theirs exceeds."""
    if triggers:
        batch.put(_key(lane, position), msgspec.msgpack.encode(triggers))


def drop_pending(batch: Batch, lane: int, position: int) -> None:
    batch.delete(_key(lane, position))


def scan_pending(database: Database, lane: int, start: int = 0) -> Iterator[list[Trigger]]:
    for _, value in database.scan(PENDING + lane.to_bytes(4), start.to_bytes(8)):
        yield _decode(value)


def load_pending(database: Database, lane: int, position: int) -> list[Trigger]:
    (value,) = database.get_many([_key(lane, position)])
    return _decode(value) if value else []


def pending_positions(database: Database, lane: int) -> Iterator[int]:
    for key, _ in database.scan(PENDING + lane.to_bytes(4)):
        yield int.from_bytes(key[-8:])


def _key(lane: int, position: int) -> bytes:
    return PENDING + lane.to_bytes(4) + position.to_bytes(8)
