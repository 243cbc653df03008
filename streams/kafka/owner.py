"""Carrying the outbox's messages to Kafka, for the journal partitions that this worker owns."""

import asyncio
import math
import time
from contextlib import suppress
from itertools import repeat
from typing import Any

from aiokafka.errors import CommitFailedError, IllegalStateError, InvalidProducerIdMapping

from streams.config import Config
from streams.kafka import clients
from streams.kafka.batches import Columns
from streams.kafka.fetching import BURST, unread
from streams.kafka.intake import Intake
from streams.kafka.partition import OwnedPartition
from streams.kafka.replica import Replica
from streams.kafka.topics import Topics
from streams.kafka.transactions import Transactions
from streams.service.activity import OVERDUE_SECONDS, Activity
from streams.service.running import Pace
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import partition_of
from trainrec_state.outbox.outbox import LEARNERS_AT_ONCE, Delivery

# A backlog is folded to its end before anyone is answered, but for no longer than this.
_MAX_HOLD_SECONDS = 300
_FILL_SECONDS = 0.02
_MAX_WAIT_FOR_MODEL_SECONDS = 30
# A backlog is over when nothing waits, or when little has for this long.
_SETTLE_SECONDS = 1
# Heartbeats and health checks get their turn between deliveries.
_DELIVERY_SECONDS = 0.5
# The messages say how far the answers go, so the group need not hear of every small delivery.
_COMMIT_SECONDS, _COMMIT_LEARNERS = 0.25, 500


class Owner:
    def __init__(
        self,
        config: Config,
        engine: Engine,
        replica: Replica,
        topics: Topics,
        group: Any,
        activity: Activity,
    ) -> None:
        self._config, self._engine, self._replica = config, engine, replica
        self._topics, self._group, self._activity = topics, group, activity
        self._pace = Pace(engine, _DELIVERY_SECONDS)
        self._transactions = Transactions(config, topics)
        self._owned: dict[int, OwnedPartition] = {}
        # Those being claimed again only because their transactional id had expired.
        self._renewing: set[int] = set()
        # What the consumer group has given us; None while it rebalances.
        self.assigned: set[int] | None = None
        # Those that another worker may have held since we claimed them.
        self._interrupted: set[int] = set()
        self.is_catching_up = self.is_stopping = self.has_answered = False
        self.expects_model = True
        self.stepped_at = time.monotonic()
        self._knows_lag = self._may_send = False
        self._held_since: float | None = None
        self._own_batch: dict[int, int] = {}
        self._behind_at = self._served_at = self._committed_at = -math.inf
        self._uncommitted = 0

    @property
    def is_serving(self) -> bool:
        return self._active() | self._renewing == self.assigned and self._knows_lag

    @property
    def has_just_served(self) -> bool:
        """A rebalance stops every worker at once, and leaves their answers up to date."""
        return time.monotonic() - self._served_at < OVERDUE_SECONDS

    @property
    def leads(self) -> bool:
        return 0 in self._active() and not self.is_catching_up

    def assign(self, numbers: set[int], *, missed_rebalance: bool) -> None:
        self.assigned = numbers
        self._interrupted |= self._owned.keys() - (set() if missed_rebalance else numbers)

    async def follow_assignment(self) -> None:
        if (assigned := self.assigned) is None:
            return
        lost, self._interrupted = self._interrupted | (self._owned.keys() - assigned), set()
        if lost or assigned != self._owned.keys():
            is_shared = any(map(self._transactions.are_shared, (assigned, self._owned)))
            await self._give_up(set(self._owned) if is_shared else lost & self._owned.keys())
            await self._claim(assigned - self._owned.keys())
        for partition in self._owned.values():
            if not partition.active and await partition.has_caught_up():
                partition.activate()
        self._renewing &= assigned - self._active()
        self._activity.owned.set(len(self._active()))

    async def judge_backlog(self, intake: Intake) -> None:
        """Decide whether to send now, or to fold more first."""
        if self._held_since is None:
            # What we wrote together is answered together, whichever partition comes back first.
            may_be_partly_back = self._replica.has_folded_past(intake.written)
            if intake.writes and may_be_partly_back and self._engine.outbox.waiting:
                await asyncio.wait(intake.writes, timeout=_SETTLE_SECONDS)
            self._own_batch = dict(intake.written)
        lags = await unread(self._replica.consumer, self._replica.journal, intake.written)
        lag = sum((lags or {}).values())
        self._activity.lag.labels("journal").set(lag)
        self._knows_lag = lags is not None and intake.lag is not None
        self._may_send = self._knows_lag and not self._holds_back(lag + (intake.lag or 0))
        self.stepped_at = time.monotonic()
        if self.is_serving:
            self._served_at = self.stepped_at

    async def send_due(self) -> bool:
        """Send one delivery. False if none is due.

        The order is what makes a crash safe. Before the Kafka commit nothing shows, and the saved
        triggers redo the work. After it, the next owner reads these messages back as sent. So the
        group's offsets can follow later, which spares a transaction two of its five requests.
        """
        outbox, replica = self._engine.outbox, self._replica
        if not self._may_send or self.assigned is None or self._interrupted or self.is_stopping:
            return False
        if (delivery := self._pace.due()) is None:
            await self._commit_offsets_if_due()
            self.has_answered |= self.is_serving and not self._renewing
            return False
        records: dict[Any, Columns] = {}
        for number, own in self._by_partition(delivery).items():
            covered, is_finished = delivery.covered.get(number), number in delivery.finished
            records |= self._owned[number].address(own, covered, is_finished=is_finished)
        try:
            with self._activity.waiting_for("a transaction"):
                written = await self._transactions.commit(records)
        except InvalidProducerIdMapping:  # A takeover finds out which parts were committed.
            self._renewing = self._active()
            await self._give_up(set(self._owned))
            return False
        for number in delivery.finished:
            self._owned[number].finish(delivery.covered[number], written)
        outbox.delivered(delivery, *replica.advance(written))
        self._activity.sent(delivery)
        self.has_answered |= bool(written) and self.is_serving
        if replica.published_at is not None and any(delivery.taken.values()):
            self._activity.latency.observe(time.time() - replica.published_at)
        replica.published_at, self.stepped_at = None, time.monotonic()
        self._uncommitted += sum(map(len, delivery.taken.values()))
        await self._commit_offsets_if_due()
        if not written:
            await asyncio.sleep(0)
        return True

    async def commit_offsets(self) -> None:
        """One request for all partitions. What a rebalance turns down is tried again after it."""
        due = {number: one.to_commit for number, one in self._owned.items() if one.to_commit}
        if not due or self._interrupted or not clients.is_member(self._group):
            return
        self._committed_at, self._uncommitted = time.monotonic(), 0
        with suppress(CommitFailedError, IllegalStateError), self._activity.waiting_for("Kafka"):
            async with asyncio.timeout(clients.PATIENCE_SECONDS):
                await self._group.commit({self._replica.journal[one]: due[one] for one in due})
            for number, offset in due.items():
                self._replica.answered[number], self._owned[number].to_commit = offset, None

    async def close(self) -> None:
        for number in self._owned:
            self._engine.outbox.release(number)
        await self._transactions.release(self._owned)

    def _active(self) -> set[int]:
        return {number for number, partition in self._owned.items() if partition.active}

    def _by_partition(self, delivery: Delivery) -> dict[int, dict[str, Columns]]:
        """Each partition's keys and values, by topic. Their headers are still to come."""
        topics, count = self._topics.outputs, self._topics.partition_count
        found = {one: {name: Columns([], [], []) for name in topics} for one in self._active()}
        for part in delivery.answers.parts:
            if part.topic not in topics:  # A worker may lack the one for nudges.
                continue
            columns = {number: own[part.topic] for number, own in found.items()}
            values = part.values or repeat(None)
            for key, learner_id, value in zip(part.keys, part.learner_ids, values, strict=False):
                own = columns[partition_of(key, count)]
                own.keys.append(learner_id.encode())
                own.values.append(value)
        return found

    async def _commit_offsets_if_due(self) -> None:
        is_long_ago = time.monotonic() - self._committed_at > _COMMIT_SECONDS
        if is_long_ago or self._uncommitted >= _COMMIT_LEARNERS:
            await self.commit_offsets()

    async def _claim(self, numbers: set[int]) -> None:
        if not numbers:
            return
        parts = self._engine.outbox, self._replica, self._topics, self._group
        self._owned |= {number: OwnedPartition(number, *parts) for number in numbers}
        await self._transactions.claim(numbers)
        async with asyncio.TaskGroup() as tasks:
            for number in numbers:
                tasks.create_task(self._owned[number].find_ends())

    async def _give_up(self, numbers: set[int]) -> None:
        for number in numbers:
            self._owned.pop(number).release()
        await self._transactions.release(numbers)

    def _holds_back(self, lag: int) -> bool:
        """Whether to go on folding a backlog, so that it gives each learner one message."""
        limit, now, waiting = (
            self._config.backlog_events,
            time.monotonic(),
            self._engine.outbox.waiting,
        )
        if lag > (limit // 10 if self.is_catching_up else limit):
            self._behind_at = now
            self.is_catching_up = True
        elif not lag or now - self._behind_at > _SETTLE_SECONDS:
            self.is_catching_up = False
        # An import of history is worth the wait for a model that has seen it.
        awaits_model = (
            self.expects_model
            and now - self._behind_at < _MAX_WAIT_FOR_MODEL_SECONDS
            and waiting > LEARNERS_AT_ONCE
            and self._engine.model_is_stale(growth=1.0)
        )
        patience = 0.0
        if self.is_catching_up or awaits_model:
            patience = _MAX_HOLD_SECONDS
        elif not self._replica.has_folded(self._own_batch):
            patience = _SETTLE_SECONDS
        elif lag >= BURST and waiting < self._config.batch_events:
            patience = _FILL_SECONDS  # A transaction costs as much as many messages.
        held_since = self._held_since or now
        self._held_since = held_since if now - held_since < patience else None
        return self._held_since is not None
