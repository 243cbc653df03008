"""One connection to Kafka and membership of the group. After an error it is made anew."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from aiokafka import ConsumerRebalanceListener

from streams.config import Config
from streams.kafka import clients
from streams.kafka.fetching import POLL_MS, Fetched, fetch_into
from streams.kafka.intake import Intake
from streams.kafka.owner import Owner
from streams.kafka.replica import Replica
from streams.kafka.topics import INPUTS, JOURNAL, Topics, ensure_topics
from streams.kafka.watching import TopicChanged, Watch
from streams.service.activity import Activity
from trainrec_state.engine import Engine
from trainrec_state.store.metadata import JOURNAL_ID

log = logging.getLogger(__name__)
_BACKLOG_BATCH = 20_000
_TURN_SECONDS = 0.1


@dataclass
class Fetch:
    """What one fetch gave, on its way to an agent. The next waits until this one is done."""

    session: "Session"
    records: Fetched
    lock: asyncio.Lock
    done: asyncio.Event = field(default_factory=asyncio.Event)

    @asynccontextmanager
    async def step(self) -> AsyncIterator["Session"]:
        try:
            async with self.session.step(self.lock):
                yield self.session
        finally:
            self.records.clear()  # The agent holds on to this until its next.
            self.done.set()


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
        admin: Any,
    ) -> None:
        self._config, self._group, self._activity = config, group, activity
        self.topics, self.producer = topics, producer
        reading = replace(config.reading(), is_training=engine.reports.is_catalogued)
        self.replica = Replica(reader, engine, topics, activity, reading.aliases)
        echoes = self.replica.echoes
        self.intake = Intake(group, producer, topics, reading, engine, activity, echoes)
        self.owner = Owner(config, engine, self.replica, topics, group, activity)
        self.watch = Watch(admin, topics, activity)
        self.answering, self._forwarding = asyncio.Lock(), asyncio.Lock()
        self._steps: set[asyncio.Timeout] = set()
        self._ending = asyncio.Event()
        self._error: Exception | None = None
        self._assigned_at, self._generation = time.monotonic(), 0

    @property
    def has_worked(self) -> bool:
        """Whether it has written what there was to write. Joining the group is not enough."""
        return self.owner.has_answered and self.intake.has_forwarded

    @property
    def is_ending(self) -> bool:
        return self._ending.is_set()

    @property
    def batch_size(self) -> int:
        return _BACKLOG_BATCH if self.owner.is_catching_up else self._config.batch_events

    @property
    def problem(self) -> str:
        return clients.explain(self._error) if self._error else "the worker is stopping"

    @asynccontextmanager
    async def step(self, lock: asyncio.Lock | None = None) -> AsyncIterator[None]:
        """An error in one step ends the session, and breaks off the other steps."""
        async with lock or nullcontext():
            deadline = asyncio.timeout(0 if self._error else None)
            try:
                async with deadline:
                    self._steps.add(deadline)
                    try:
                        yield
                    finally:
                        self._steps.discard(deadline)
            except Exception as error:
                if not deadline.expired():
                    self._fail(error)

    def wind_down(self) -> None:
        """End after the transaction that is under way."""
        self.owner.is_stopping = True
        self._ending.set()

    async def feed(self, inputs: Any, journal: Any) -> None:
        """Pass fetches to the agents' channels until the session ends, and raise what ended it."""
        sources = (
            (self._fetch_inputs, inputs, self._forwarding),
            (self._fetch_followed, journal, self.answering),
        )
        feeders = [asyncio.create_task(self._feed(*source)) for source in sources]
        await self._ending.wait()
        async with self.answering, self._forwarding:
            self._break_off()  # During a rebalance the group's consumer never returns from a fetch.
        await asyncio.gather(*feeders)
        while self._steps:
            await asyncio.sleep(0.01)
        if self._error is not None:
            raise self._error
        await self._commit()

    async def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        """Finish what is under way, so that the next owner does not have to fence it."""
        self.owner.assigned, self._assigned_at = None, time.monotonic()
        async with self.answering, self._forwarding:
            with suppress(*clients.TRANSIENT):
                await self._commit()

    async def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        owned = [partition for partition in assigned if partition.topic == self.topics[JOURNAL]]
        self._group.pause(*owned)
        if not set(owned) <= set(self.replica.journal):
            return self._fail(TopicChanged(f"{self.topics[JOURNAL]} has new partitions"))
        self.intake.assign(set(assigned).difference(owned))
        numbers = {partition.partition for partition in owned}
        last, self._generation = self._generation, self._group._coordinator.generation
        self.owner.assign(numbers, missed_rebalance=self._generation != last + 1)
        log.info("assigned partitions %s", sorted(numbers))

    async def tidy(self) -> None:
        """Also shows that the broker answers: a consumer that has lost it merely gets nothing."""
        seconds = self._config.session_timeout_seconds
        if self.owner.assigned is None and time.monotonic() > self._assigned_at + 4 * seconds + 20:
            raise TimeoutError("the consumer group gave us no assignment")
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            with self._activity.waiting_for("Kafka"):
                if await self.replica.journal_has_shrunk():
                    raise TopicChanged(f"{self.topics[JOURNAL]} has lost records")
                committed = await clients.committed(self._group, self.replica.journal)
                for partition in self.replica.journal:
                    offset = committed[partition].offset if partition in committed else 0
                    await self.replica.tidy(self.producer, partition.partition, offset)

    async def _commit(self) -> None:
        await self.intake.commit(at_once=True)
        await self.owner.commit_offsets()

    async def _feed(
        self, source: Callable[[], Awaitable[Fetched]], channel: Any, lock: asyncio.Lock
    ) -> None:
        while not self.is_ending:
            fetch = Fetch(self, {}, lock)
            async with self.step():
                fetch.records = await source()
            if not self.is_ending:
                await channel.put(fetch)
                await fetch.done.wait()

    async def _fetch_inputs(self) -> Fetched:
        """One batch for each fold. It travels while the last one's messages are being committed."""
        if not self.owner.is_catching_up:
            await self.replica.wait_until_folded(self.intake.written, _TURN_SECONDS)
        return await self.intake.fetch(self.batch_size)

    async def _fetch_followed(self) -> Fetched:
        fetched: Fetched = {}
        consumer, most = self.replica.consumer, self.batch_size
        if not await fetch_into(fetched, consumer, POLL_MS, most):
            return fetched
        # What we have written meanwhile is on its way, and one fold costs less than several.
        for number, end in list(self.intake.written.items()):
            while await consumer.position(self.replica.journal[number]) < end:
                if not await fetch_into(fetched, consumer, POLL_MS, most):
                    return fetched
        return fetched

    def _fail(self, error: Exception) -> None:
        self._error = self._error or error
        self.wind_down()
        self._break_off()

    def _break_off(self) -> None:
        for deadline in self._steps:
            if not deadline.expired():
                deadline.reschedule(0)


@asynccontextmanager
async def open_session(
    config: Config, engine: Engine, activity: Activity
) -> AsyncIterator[Session]:
    topics = await ensure_topics(config, had_journal=bool(engine.get(JOURNAL_ID)))
    activity.report_standing("weak_topic", topics.warnings)
    activity.report_standing("no_nudges", [topics.no_nudges] if topics.no_nudges else [])
    async with AsyncExitStack() as resources:
        admin = await resources.enter_async_context(clients.admin(config))
        reader = await resources.enter_async_context(clients.consumer(config, is_workers=True))
        producer = await resources.enter_async_context(clients.producer(config))
        group = await resources.enter_async_context(
            clients.consumer(config, topics.group, is_workers=True)
        )
        session = Session(config, engine, activity, topics, group, reader, producer, admin)
        resources.push_async_callback(session.owner.close)
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            await session.replica.start(producer)
        group.subscribe([topics[name] for name in (*INPUTS, JOURNAL)], listener=session)
        yield session
