"""From the input topics to the journal and dead letters, at least once."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from operator import attrgetter
from typing import Any

from aiokafka.errors import CommitFailedError, IllegalStateError

from streams.kafka import clients
from streams.kafka.fetching import BURST, LINGER_MS, POLL_MS, Fetched, count, fetch_into, unread
from streams.kafka.journal import IDENTITY_KEY, Echoes, write_facts
from streams.kafka.offsets import InputOffsets
from streams.kafka.topics import DEAD_LETTERS, JOURNAL, Topics
from streams.kafka.waiting import Waiting
from streams.readers import Outcome, ReadOptions
from streams.readers.merging import as_facts
from streams.readers.payloads import read_json
from streams.service.activity import Activity
from streams.service.running import collector_paused
from streams.summary import Summary
from trainrec_state.engine import Engine
from trainrec_state.events import MAX_SECONDS_AHEAD, Event, LearnerErased
from trainrec_state.facts.fact import SECOND, Fact, to_datetime, to_fact, wall_time
from trainrec_state.messages import DeadLetter, Source

_COMMIT_SECONDS = 1.0
_HOUR_MS = 3_600_000


def read_records(partition: Any, records: Iterable[Any], reading: ReadOptions) -> list[Outcome]:
    """A statement with no time gets its record's, which is the same whenever it is read."""

    def place() -> Source:
        return Source(topic=partition.topic, partition=partition.partition, offset=record.offset)

    outcomes: list[Outcome] = []
    for record in records:
        value, options = record.value or b"", reading
        if value.find(b'"verb"') >= 0 and record.timestamp > 0:
            options = replace(
                reading,
                imported_at=to_datetime(1000 * min(record.timestamp, int(1000 * time.time()))),
            )
        outcomes += read_json(value, place, options)
    return outcomes


class Intake:
    def __init__(
        self,
        consumer: Any,
        producer: Any,
        topics: Topics,
        reading: ReadOptions,
        engine: Engine,
        activity: Activity,
        echoes: Echoes,
    ) -> None:
        self._echoes = echoes
        self._consumer, self._producer, self._topics = consumer, producer, topics
        self._reading, self._engine, self._activity = reading, engine, activity
        self._offsets = InputOffsets(consumer, topics.ids, engine, activity)
        self._committed_at = 0.0
        self._arrived: Fetched = {}
        self._waiting = Waiting(topics["catalog"])
        self._unfetched: dict[Any, int] = {}
        # Records that have yet to reach the journal; None while that is unknown.
        self.lag: int | None = None
        self.has_forwarded = False
        # How far we have written each journal partition, and the writes that are under way.
        self.written: dict[int, int] = {}
        self.writes: set[asyncio.Task[dict[int, int]]] = set()

    def assign(self, partitions: set[Any]) -> None:
        """They are read again from the group's offsets, so what was fetched before is dropped."""
        self.lag, self._unfetched = None, {}
        self._offsets.assign(partitions)
        self._arrived.clear()
        self._waiting.clear()

    async def fetch(self, most: int) -> Fetched:
        """Asks the brokers only now. What was fetched ahead would lack all that came since."""
        consumer, waiting = self._consumer, self._waiting.records
        arrived = self._arrived = {}
        low = {one for one in self._own() if len(waiting.get(one, ())) <= most // 4}
        if waiting and low.isdisjoint(self._unfetched):
            return arrived
        consumer.resume(*low)
        is_old = await fetch_into(arrived, consumer, 0)
        await fetch_into(arrived, consumer, LINGER_MS if is_old else POLL_MS)
        # A fetch returns with the first partition that has anything; the rest are close behind.
        if not waiting and count(arrived) >= BURST:
            await fetch_into(arrived, consumer, LINGER_MS)
        if arrived:
            consumer.pause(*self._own())
        return arrived

    async def forward(self, arrived: Fetched, most: int) -> list[DeadLetter]:
        """Write the next records to the journal. Returns the dead letters among them."""
        summary, gaps = Summary(), await self._offsets.find_gaps(arrived)
        unfetched = await unread(self._consumer, self._offsets.readable())
        self._unfetched = unfetched or {}
        self._waiting.add(arrived)
        waiting = count(self._waiting.records)
        self.lag = None if unfetched is None else sum(unfetched.values()) + waiting
        taken = self._waiting.take(most, self._unfetched)
        outcomes = chain.from_iterable(read_records(*one, self._reading) for one in taken.items())
        with collector_paused():
            facts, letters = summary.sort(as_facts(outcomes))
        facts.sort(key=attrgetter("at"))
        self._activity.skipped(summary.skipped)
        # The time of publishing travels on, to measure latency. A producer's clock can be far
        # off, and the broker rolls segments by these times.
        now = int(1000 * time.time())
        published = min((records[0].timestamp for records in taken.values()), default=now)
        await self._write(facts, gaps + letters, min(max(published, now - _HOUR_MS), now))
        self._offsets.passed(arrived, self._waiting.records)
        self.lag = self.lag and self.lag - count(taken)
        self.has_forwarded |= bool(taken) or self.lag == 0
        self._activity.lag.labels("intake").set(self.lag or 0)
        return gaps + letters

    async def commit(self, *, at_once: bool) -> None:
        if at_once or time.monotonic() - self._committed_at > _COMMIT_SECONDS:
            self._committed_at = time.monotonic()
            # After a rebalance the new holder reads them again, and the fold absorbs the repeats.
            with suppress(CommitFailedError, IllegalStateError):
                async with asyncio.timeout(clients.PATIENCE_SECONDS):
                    await self._offsets.commit()

    async def accept(
        self, events: Sequence[Event], letters: Sequence[DeadLetter], *, is_import: bool
    ) -> dict[int, int]:
        """Events that came over HTTP. An erasure goes to the inputs too, to outlive the journal."""
        # One that covers a planned start lies too far ahead to be read from there.
        latest = to_datetime(wall_time() + MAX_SECONDS_AHEAD * SECOND)
        erasures = [
            (None, one.model_copy(update={"at": min(one.at, latest)}).model_dump_json().encode())
            for one in events
            if type(one) is LearnerErased
        ]
        # The journal first, or the copy could overtake the events that were posted with it.
        ends = await self._write(list(map(to_fact, events)), letters, is_import=is_import)
        with self._activity.waiting_for("an input topic"):
            await clients.send(self._producer, self._topics[LearnerErased.topic], 0, erasures)
        return ends

    async def merge_aliased(self) -> None:
        """Move what is stored under an alias. Every worker may: they write the same facts."""
        merges = self._engine.merges(self._reading.aliases.learners)
        # The copies must be safe before the originals go.
        await self._write([fact for fact in merges if fact.learner_id], ())
        await self._write([fact for fact in merges if not fact.learner_id], ())

    async def probe(self) -> None:
        """Fails if the journal takes no writes."""
        for number in range(self._topics.partition_count):
            await clients.send(
                self._producer, self._topics[JOURNAL], number, [(IDENTITY_KEY, None)]
            )

    def _own(self) -> set[Any]:
        own: set[Any] = self._offsets.assigned & self._consumer.assignment()
        return own

    async def _write(
        self,
        facts: Sequence[Fact],
        letters: Sequence[DeadLetter],
        timestamp: int | None = None,
        *,
        is_import: bool = False,
    ) -> dict[int, int]:
        topics, ends = self._topics, {}
        if facts:
            moment = self._engine.moment(datetime.now(UTC), is_import=is_import)
            write = asyncio.create_task(
                write_facts(
                    self._producer,
                    topics[JOURNAL],
                    topics.partition_count,
                    facts,
                    timestamp,
                    is_import=is_import,
                    verdicts=self._engine.judge.verdicts(facts, moment.history_until),
                    echoes=self._echoes,
                )
            )
            self.writes.add(write)
            write.add_done_callback(self.writes.discard)
            with self._activity.waiting_for("the journal"):
                ends = await write
            self.written |= ends
        if letters:
            with self._activity.waiting_for("the dead-letter topic"):
                await send_dead_letters(self._producer, topics, letters)
            self._activity.rejected(letters)
        return ends


async def send_dead_letters(producer: Any, topics: Topics, letters: Iterable[DeadLetter]) -> None:
    records = [(None, letter.model_dump_json(exclude_none=True).encode()) for letter in letters]
    await clients.send(producer, topics[DEAD_LETTERS], 0, records)
