"""Where a replay reads from."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from aiokafka import TopicPartition
from rich.progress import Progress

from streams.config import Config
from streams.kafka.intake import read_records
from streams.kafka.journal import IDENTITY_KEY, read_facts
from streams.kafka.reading import read_partitions
from streams.kafka.topics import INPUTS, JOURNAL, Topics
from streams.readers import ReadOptions
from streams.readers.merging import as_facts
from streams.summary import Refused
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind


def from_journal(config: Config, topics: Topics, progress: Progress) -> Iterator[Fact]:
    for records in read_partitions(config, topics.partitions(JOURNAL), progress, "Journal"):
        yield from read_facts(_source(records), records).facts


def from_whole_journal(config: Config, topics: Topics, progress: Progress) -> Iterator[Fact]:
    batches = read_partitions(config, topics.partitions(JOURNAL), progress, "Journal")
    first = next(batches, [])
    if not first or not (first[0].key or b"").startswith(IDENTITY_KEY):
        batches.close()
        raise TrainrecError(
            f"{topics[JOURNAL]} does not begin as a trainrec journal, so it has lost records; "
            "see `trainrec recover --help`"
        )
    for records in chain([first], batches):
        yield from read_facts(_source(records), records).facts


def from_inputs(
    config: Config,
    topics: Topics,
    reading: ReadOptions,
    progress: Progress,
    ends: Mapping[Any, int] | None = None,
) -> Iterator[Fact | Refused]:
    """Past the offsets in `ends`, only erasures are taken."""
    listed: set[str] = set()
    reading = replace(reading, is_training=listed.__contains__)
    catalog_first = topics.partitions(*sorted(INPUTS, key=lambda name: name != "catalog"))
    for records in read_partitions(config, catalog_first, progress, "Input topics"):
        place = _source(records)
        end = math.inf if ends is None else ends.get(place, 0)
        wanted = (one for one in records if one.offset < end)
        later = as_facts(
            read_records(place, (one for one in records if one.offset >= end), reading)
        )
        yield from erasures(one for one in later if isinstance(one, Fact))
        for item in as_facts(read_records(place, wanted, reading)):
            if isinstance(item, Fact) and item.kind == Kind.TRAINING:
                listed.add(item.object_id)
            yield item


def _source(records: list[Any]) -> Any:
    return TopicPartition(records[0].topic, records[0].partition)


def erasures(facts: Iterable[Fact]) -> Iterator[Fact]:
    return (fact for fact in facts if fact.kind == Kind.ERASED)


def up_to(
    inputs: Iterable[Fact | Refused], until: int, imported_at: int
) -> Iterator[Fact | Refused]:
    """Erasures hold at any time. Catalogue rows in files have no time but that of the import."""
    for item in inputs:
        if not isinstance(item, Fact) or item.at <= until or _is_timeless(item, imported_at):
            yield item


def _is_timeless(fact: Fact, imported_at: int) -> bool:
    return fact.kind is Kind.ERASED or (
        fact.kind.declared.subject == "catalog" and fact.at >= imported_at
    )
