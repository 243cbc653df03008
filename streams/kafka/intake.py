"""From the input topics to the journal and dead letters, at least once."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from aiokafka.errors import CommitFailedError, IllegalStateError

from streams.embedded.runner import Summary
from streams.kafka import clients
from streams.kafka.journal import write_facts
from streams.kafka.topics import DEAD_LETTERS, JOURNAL, Topics
from streams.readers import Outcome, ReadOptions
from streams.readers.merging import as_facts
from streams.readers.payloads import read_json
from streams.service.activity import Activity
from trainrec_state.facts.fact import Fact
from trainrec_state.messages import DeadLetter, Source

_COMMIT_SECONDS = 1.0
_HOUR_MS = 3_600_000

Fetched = dict[Any, list[Any]]


def read_records(records: Iterable[Any], reading: ReadOptions) -> Iterator[Outcome]:
    def place() -> Source:
        return Source(topic=record.topic, partition=record.partition, offset=record.offset)

    for record in records:
        yield from read_json(record.value or b"", place, reading)


class Intake:
    def __init__(
        self, consumer: Any, producer: Any, topics: Topics, reading: ReadOptions, activity: Activity
    ) -> None:
        self._consumer = consumer
        self._producer = producer
        self._topics = topics
        self._reading = reading
        self._activity = activity
        self._forwarded: dict[Any, int] = {}
        self._committed_at = 0.0
        # How far we have written each journal partition.
        self.written: dict[int, int] = {}

    async def forward(self, fetched: Fetched) -> None:
        """Offsets are committed only once the broker has acknowledged the writes."""
        summary = Summary()
        outcomes = read_records(chain.from_iterable(fetched.values()), self._reading)
        facts, letters = summary.sort(as_facts(outcomes))
        for reason, count in summary.skipped.items():
            self._activity.skips.labels(reason).inc(count)
        if fetched:
            # The time of publishing travels on, to measure latency. A producer's clock can be far
            # off, and the broker rolls segments by these times.
            now = int(1000 * time.time())
            published = min(records[0].timestamp for records in fetched.values())
            await self.write(facts, letters, min(max(published, now - _HOUR_MS), now))
            self._forwarded |= {part: records[-1].offset + 1 for part, records in fetched.items()}
        if letters or time.monotonic() - self._committed_at > _COMMIT_SECONDS:
            await self.commit()

    async def write(
        self, facts: Sequence[Fact], letters: Sequence[DeadLetter], timestamp: int | None = None
    ) -> dict[int, int]:
        topics = self._topics
        ends = await write_facts(
            self._producer, topics[JOURNAL], topics.partition_count, facts, timestamp
        )
        self.written |= ends
        if letters:
            await send_dead_letters(self._producer, topics, letters)
            self._activity.rejected(letters)
        return ends

    async def commit(self) -> None:
        forwarded, self._forwarded = self._forwarded, {}
        self._committed_at = time.monotonic()
        if forwarded:
            # After a rebalance the new holder reads them again, and the fold absorbs the repeats.
            with suppress(CommitFailedError, IllegalStateError):
                async with asyncio.timeout(clients.PATIENCE_SECONDS):
                    await self._consumer.commit(forwarded)


async def send_dead_letters(producer: Any, topics: Topics, letters: Iterable[DeadLetter]) -> None:
    records = [(None, letter.model_dump_json(exclude_none=True).encode()) for letter in letters]
    await clients.send(producer, topics[DEAD_LETTERS], 0, records)
