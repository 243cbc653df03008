"""The journal's format: a fact per record, keyed by its hash and partitioned by learner."""

import asyncio
from collections.abc import Iterable
from typing import Any

import msgspec

from streams.kafka import clients
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind, encode_fact, hash_encoded, learner_key

JOURNAL_FORMAT = 1
IDENTITY_KEY = b"identity/"
_decode = msgspec.json.Decoder(Fact).decode


class Identity(msgspec.Struct):
    format: int
    partitions: int
    id: str


def partition_of(key: bytes, lanes: int) -> int:
    return int.from_bytes(key[:4]) % lanes


async def write_facts(
    producer: Any, topic: str, lanes: int, facts: Iterable[Fact], timestamp: int | None = None
) -> dict[int, int]:
    """Returns the offset that each partition written to has reached."""
    records: list[list[clients.Record]] = [[] for _ in range(lanes)]
    for fact in facts:
        value = encode_fact(fact)
        record = hash_encoded(value), value
        if fact.learner_id:
            records[partition_of(learner_key(fact.learner_id), lanes)].append(record)
        elif fact.kind == Kind.ERASED:
            records[partition_of(bytes.fromhex(fact.object_id), lanes)].append(record)
        elif fact.kind == Kind.RETRACTED:
            # It names no learner, so every owner gets a copy to answer for.
            for lane in records:
                lane.append(record)
        else:
            records[0].append(record)
    used = [lane for lane in range(lanes) if records[lane]]
    ends = await asyncio.gather(
        *(clients.send(producer, topic, lane, records[lane], timestamp) for lane in used)
    )
    return {lane: end for lane, end in zip(used, ends, strict=True) if end}


def read_facts(records: list[Any]) -> tuple[list[Fact], list[int]]:
    """The facts among a partition's records, and their offsets."""
    facts, offsets = [], []
    for record in records:
        value = record.value
        if value is None:
            continue
        try:
            facts.append(_decode(value))
        except (msgspec.DecodeError, UnicodeError):
            if (record.key or b"").startswith(IDENTITY_KEY):
                continue
            raise TrainrecError(
                f"{record.topic}[{record.partition}]@{record.offset} is not a fact of journal "
                f"format {JOURNAL_FORMAT}; upgrade trainrec if a newer one wrote it, and let "
                "nothing else write to the journal"
            ) from None
        offsets.append(record.offset)
    return facts, offsets
