"""One connection to Kafka and membership of the group. After a Kafka error it is made anew."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from aiokafka import ConsumerRebalanceListener

from streams.config import Config
from streams.kafka import clients
from streams.kafka.intake import Fetched, Intake
from streams.kafka.owner import Owner
from streams.kafka.replica import Replica
from streams.kafka.topics import INPUTS, JOURNAL, Topics, ensure_topics
from streams.service.activity import Activity
from trainrec_state.engine import Engine

log = logging.getLogger(__name__)

_BACKLOG_BATCH = 20_000
_POLL_MS = 100
_LINGER_MS = 3


class Session(ConsumerRebalanceListener):  # type: ignore[misc]
    """One group shares out the input partitions, which we read, and the journal's, which we own."""

    def __init__(
        self,
        config: Config,
        engine: Engine,
        activity: Activity,
        topics: Topics,
        group: Any,
        reader: Any,
        producer: Any,
    ) -> None:
        self._config = config
        self._activity = activity
        self._group = group
        self.topics = topics
        self.producer = producer
        listed = engine.state.catalog.trainings
        reading = replace(config.reading(), is_training=listed.__contains__)
        self.intake = Intake(group, producer, topics, reading, activity)
        self.replica = Replica(reader, engine, topics, activity)
        self.owner = Owner(config, engine, self.replica, topics, group, activity)
        self._answering = asyncio.Lock()
        self._forwarding = asyncio.Lock()
        self._intake_lag: int | None = None
        self.stepped_at = self.assigned_at = time.monotonic()

    async def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        """Finish what is under way, so that the next owner does not have to fence it."""
        self.owner.assigned = None
        async with self._answering, self._forwarding:
            with suppress(*clients.TRANSIENT):
                await self.intake.commit()

    async def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        lanes = [partition for partition in assigned if partition.topic == self.topics[JOURNAL]]
        self._group.pause(*lanes)
        self._intake_lag = None
        self.owner.assigned = {partition.partition for partition in lanes}
        log.info("assigned partitions %s", sorted(self.owner.assigned))

    async def fetch_input(self) -> Fetched:
        return await self._fetch(self._group, _POLL_MS)

    async def fetch_journal(self) -> Fetched:
        has_work = self.owner.is_reviewing and self.owner.is_serving
        return await self._fetch(self.replica.consumer, 1 if has_work else _POLL_MS)

    async def forward(self, fetched: Fetched) -> None:
        async with self._forwarding:
            journal = self.topics[JOURNAL]
            inputs = [part for part in self._group.assignment() if part.topic != journal]
            unread = await _lag(self._group, inputs, {})
            self._intake_lag = None if unread is None else unread + sum(map(len, fetched.values()))
            await self.intake.forward(fetched)
            self._intake_lag = unread
            self._activity.lag.labels("intake").set(unread or 0)

    async def step(self, fetched: Fetched) -> None:
        async with self._answering:
            lag = await _lag(self.replica.consumer, self.replica.journal, self.intake.written)
            self._activity.lag.labels("journal").set(lag or 0)
            known = lag is not None and self._intake_lag is not None
            await self.owner.step(fetched, (lag or 0) + (self._intake_lag or 0) if known else None)
            self._activity.reviewing.set(self.owner.is_reviewing)
            self.stepped_at = time.monotonic()
            if self.owner.assigned is not None:
                self.assigned_at = self.stepped_at

    async def tidy(self) -> None:
        """Also shows that the broker answers: a consumer that has lost it merely gets nothing."""
        async with asyncio.timeout(self._config.session_timeout_seconds + 5):
            for partition in self.replica.journal:
                committed = await self._group.committed(partition) or 0
                await self.replica.tidy(self.producer, partition.partition, committed)

    async def _fetch(self, consumer: Any, timeout_ms: int) -> Fetched:
        most = _BACKLOG_BATCH if self.owner.is_catching_up else self._config.batch_events
        fetched: Fetched = await consumer.getmany(timeout_ms=timeout_ms, max_records=most)
        if 0 < (room := most - sum(map(len, fetched.values()))) < most:
            # A fetch returns with the first partition that has anything; the rest are close behind.
            more = await consumer.getmany(timeout_ms=_LINGER_MS, max_records=room)
            for partition, records in more.items():
                fetched.setdefault(partition, []).extend(records)
        return fetched


@asynccontextmanager
async def open_session(
    config: Config, engine: Engine, activity: Activity
) -> AsyncIterator[Session]:
    topics = await ensure_topics(config)
    async with AsyncExitStack() as resources:
        reader = await resources.enter_async_context(clients.consumer(config))
        producer = await resources.enter_async_context(clients.producer(config))
        group = await resources.enter_async_context(clients.consumer(config, topics.group))
        session = Session(config, engine, activity, topics, group, reader, producer)
        resources.push_async_callback(session.owner.close)
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            await session.replica.start()
        group.subscribe([topics[name] for name in (*INPUTS, JOURNAL)], listener=session)
        yield session


async def _lag(consumer: Any, partitions: Iterable[Any], written: dict[int, int]) -> int | None:
    """Records not yet fetched, counting those that we have just written. None if unknown."""
    lag = 0
    for partition in partitions:
        end = consumer.last_stable_offset(partition) if partition in consumer.assignment() else None
        if end is None:
            return None
        end = max(end, written.get(partition.partition, 0))
        lag += max(0, end - await consumer.position(partition))
    return lag
