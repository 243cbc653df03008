"""The journal's format: a fact per record, keyed by its hash and partitioned by learner."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from aiokafka import TopicPartition

from streams.kafka import clients
from streams.kafka.batches import Columns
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
_VERDICT_HEADERS = {True: [("trainrec-listed", b"1")], False: [("trainrec-listed", b"0")]}
_VERDICTS = {header: verdict for verdict, (header,) in _VERDICT_HEADERS.items()}
_MAX_ECHOES = 50_000
_decode = msgspec.json.Decoder(Record).decode


class Identity(msgspec.Struct):
    format: int
    partitions: int
    id: str


class Echoes(dict[bytes, Fact]):
    """Facts that this worker has written and has yet to read back, by their records' values."""

    def expect(self, values: Sequence[bytes], facts: Sequence[Fact]) -> None:
        if len(self) < _MAX_ECHOES:
            self.update(zip(values, facts, strict=True))


async def write_facts(
    producer: Any,
    topic: str,
    partitions: int,
    facts: Sequence[Fact],
    timestamp: int | None = None,
    *,
    is_import: bool = False,
    verdicts: Mapping[int, bool] | None = None,
    echoes: Echoes | None = None,
) -> dict[int, int]:
    """Returns the offset that each partition written to has reached."""
    values = list(map(encode_fact, facts))
    keys = list(map(record_key, values))
    headers = [[IMPORT_HEADER] * is_import] * len(facts)
    for place, verdict in (verdicts or {}).items():
        headers[place] = _VERDICT_HEADERS[verdict]
    if echoes is not None:
        echoes.expect(values, facts)
    records = {
        TopicPartition(topic, number): Columns(
            [keys[at] for at in places],
            [values[at] for at in places],
            [headers[at] for at in places],
        )
        for number, places in enumerate(_places_by_partition(facts, partitions))
        if places
    }
    ends = await clients.send_columns(producer, records, timestamp)
    return {to.partition: end for to, end in ends.items()}


def _places_by_partition(facts: Sequence[Fact], partitions: int) -> list[list[int]]:
    places: list[list[int]] = [[] for _ in range(partitions)]
    for place, fact in enumerate(facts):
        if fact.learner_id:
            places[partition_of(learner_key(fact.learner_id), partitions)].append(place)
        elif fact.kind == Kind.ERASED:
            places[partition_of(bytes.fromhex(fact.object_id), partitions)].append(place)
        elif fact.kind == Kind.RETRACTED:
            # It names no learner, so every owner gets a copy to answer for.
            for own in places:
                own.append(place)
        else:
            places[0].append(place)
    return places


class Entries(NamedTuple):
    """The facts among a partition's records, and what their records say of them."""

    facts: list[Fact]
    offsets: list[int]
    imported_offsets: list[int]
    # By their place among the facts.
    verdicts: dict[int, bool]


def read_facts(partition: Any, records: list[Any], echoes: Echoes | None = None) -> Entries:
    entries, echo = Entries([], [], [], {}), (echoes or Echoes()).pop
    facts, offsets, imported, verdicts = entries
    for record in records:
        if (fact := echo(record.value, None) or _decoded(partition, record)) is None:
            continue
        for header in record.headers:
            if header in _VERDICTS:
                verdicts[len(facts)] = _VERDICTS[header]
            elif header == IMPORT_HEADER:
                imported.append(record.offset)
        facts.append(fact)
        offsets.append(record.offset)
    return entries


def _decoded(partition: Any, record: Any) -> Fact | None:
    try:
        return None if record.value is None else from_record(_decode(record.value))
    except (msgspec.DecodeError, ValueError):
        if (record.key or b"").startswith(IDENTITY_KEY):
            return None
        raise TrainrecError(
            f"{partition.topic}[{partition.partition}]@{record.offset} is not a fact of journal "
            f"format {JOURNAL_FORMAT}; upgrade trainrec if a newer one wrote it, and let "
            "nothing else write to the journal"
        ) from None
