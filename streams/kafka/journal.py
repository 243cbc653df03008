"""The journal's format: a fact per record, keyed by its hash and partitioned by learner."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from streams.kafka import clients
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind, learner_key, partition_of
from trainrec_state.facts.journal_format import (
    JOURNAL_FORMAT,
    Record,
    encode_fact,
    from_record,
    record_key,
)

IDENTITY_KEY = b"identity/"
# A fact of a first import carries this, so that whichever worker answers it sends `backfill`.
IMPORT_HEADER = "trainrec-import", b"1"
# A live completion carries one of these, by whether the learner's list held it.
_VERDICT_HEADERS = {True: ("trainrec-listed", b"1"), False: ("trainrec-listed", b"0")}
_VERDICTS = {header: verdict for verdict, header in _VERDICT_HEADERS.items()}
_decode = msgspec.json.Decoder(Record).decode


class Identity(msgspec.Struct):
    format: int
    partitions: int
    id: str


async def write_facts(
    producer: Any,
    topic: str,
    partitions: int,
    facts: Iterable[Fact],
    timestamp: int | None = None,
    *,
    is_import: bool = False,
    verdicts: Mapping[int, bool] | None = None,
) -> dict[int, int]:
    """Returns the offset that each partition written to has reached."""
    records: list[list[clients.Record]] = [[] for _ in range(partitions)]
    plain = [IMPORT_HEADER] * is_import
    for place, fact in enumerate(facts):
        headers = [_VERDICT_HEADERS[verdicts[place]]] if verdicts and place in verdicts else plain
        value = encode_fact(fact)
        record = record_key(value), value, headers
        if fact.learner_id:
            records[partition_of(learner_key(fact.learner_id), partitions)].append(record)
        elif fact.kind == Kind.ERASED:
            records[partition_of(bytes.fromhex(fact.object_id), partitions)].append(record)
        elif fact.kind == Kind.RETRACTED:
            # It names no learner, so every owner gets a copy to answer for.
            for own in records:
                own.append(record)
        else:
            records[0].append(record)
    used = [number for number in range(partitions) if records[number]]
    ends = await asyncio.gather(
        *(clients.send(producer, topic, number, records[number], timestamp) for number in used)
    )
    return {number: end for number, end in zip(used, ends, strict=True) if end}


def read_verdicts(records: list[Any]) -> dict[int, bool]:
    """By offset."""
    return {
        record.offset: _VERDICTS[header]
        for record in records
        for header in record.headers
        if header in _VERDICTS
    }


def read_facts(records: list[Any]) -> tuple[list[Fact], list[int]]:
    """The facts among a partition's records, and their offsets."""
    facts, offsets = [], []
    for record in records:
        value = record.value
        if value is None:
            continue
        try:
            facts.append(from_record(_decode(value)))
        except (msgspec.DecodeError, ValueError):
            if (record.key or b"").startswith(IDENTITY_KEY):
                continue
            raise TrainrecError(
                f"{record.topic}[{record.partition}]@{record.offset} is not a fact of journal "
                f"format {JOURNAL_FORMAT}; upgrade trainrec if a newer one wrote it, and let "
                "nothing else write to the journal"
            ) from None
        offsets.append(record.offset)
    return facts, offsets
