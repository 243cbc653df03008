"""The engine agent's work: fold what every worker folds, and answer for the lanes that we own."""

import asyncio
import math
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from streams.config import Config
from streams.kafka.intake import Fetched
from streams.kafka.journal import partition_of
from streams.kafka.partition import Lane
from streams.kafka.replica import Replica
from streams.kafka.topics import JOURNAL, Topics
from streams.service.activity import Activity
from trainrec_state.engine import LEARNERS_AT_ONCE, Engine
from trainrec_state.facts.fact import SECOND, learner_key
from trainrec_state.facts.triggers import Trigger
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.outbox.review import unanswered_erasures

# A backlog is folded to its end before anyone is answered, but for no longer than this.
_MAX_HOLD_SECONDS = 300
_FILL_SECONDS = 0.02
_MAX_WAIT_FOR_MODEL_SECONDS = 30
# A backlog is over when nothing waits, or when little has for this long.
_SETTLE_SECONDS = 1
_REVIEWED_AT_ONCE = 400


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
        self._config = config
        self._engine = engine
        self._replica = replica
        self._topics = topics
        self._group = group
        self._activity = activity
        self.lanes: dict[int, Lane] = {}
        # What the consumer group has given us; None while it rebalances.
        self.assigned: set[int] | None = None
        self.is_catching_up = False
        self.expects_model = True
        self.has_answered = False
        self._knows_lag = False
        self._is_stopping = False
        self._held_since: float | None = None
        self._behind_at = -math.inf
        self._published_at: float | None = None
        self._review: Iterator[list[Trigger]] | None = None
        self._review_at: int | None = None

    @property
    def is_serving(self) -> bool:
        active = {number for number, lane in self.lanes.items() if lane.active}
        return active == self.assigned and self._knows_lag

    @property
    def is_reviewing(self) -> bool:
        return self._review is not None or self._review_at is not None

    async def step(self, fetched: Fetched, lag: int | None) -> None:
        self._knows_lag = lag is not None
        self._fold(fetched)
        await self._settle_lanes()
        if lag is None or self._holds_back(lag) or self.assigned is None:
            return
        now = int(time.time() * SECOND)
        self._review_some(now)
        active = [lane for lane in self.lanes.values() if lane.active]
        while self.assigned is not None and not all(lane.is_answered() for lane in active):
            await self._answer(active, now)
            if self._published_at is not None:
                self._activity.latency.observe(time.time() - self._published_at)
                self._published_at = None
            if self._is_stopping:
                return
        self.has_answered |= self.is_serving

    def stop_answering(self) -> None:
        """End a long round of answers after the transaction that is under way."""
        self._is_stopping = True

    async def close(self) -> None:
        await asyncio.gather(*(lane.close() for lane in self.lanes.values()))

    def _fold(self, fetched: Fetched) -> None:
        for number, triggers in self._replica.take(fetched).items():
            if (lane := self.lanes.get(number)) and lane.active:
                lane.backlog.add(triggers)
            if number == 0:  # The catalogue's lane. A change of rules concerns every owner.
                for trigger in triggers:
                    if not trigger.learner_id and not trigger.erased:
                        self._review_at = max(self._review_at or 0, trigger.at)
        for partition, records in fetched.items():
            if partition.topic == self._topics[JOURNAL] and partition.partition in self.lanes:
                published_at = records[0].timestamp / 1000
                self._published_at = min(self._published_at or published_at, published_at)

    async def _settle_lanes(self) -> None:
        assigned = self.assigned
        if assigned is None:
            return
        lost = [self.lanes.pop(number) for number in self.lanes.keys() - assigned]
        for lane in lost:
            lane.follow_again()
        gained = [
            Lane(number, self._engine, self._replica, self._topics, self._group)
            for number in assigned - self.lanes.keys()
        ]
        self.lanes |= {lane.number: lane for lane in gained}
        if lost or gained:
            async with asyncio.TaskGroup() as tasks:
                for lane in lost:
                    tasks.create_task(lane.close())
                for lane in gained:
                    tasks.create_task(lane.claim(self._config))
        ready = [
            lane for lane in self.lanes.values() if not lane.active and await lane.has_caught_up()
        ]
        for lane in ready:
            lane.activate()
        if ready:
            # The last owner may have died before it answered for a change of rules.
            self._review_at = self._review_at or int(time.time() * SECOND)
            self._enqueue(unanswered_erasures(self._engine.state))
        self._activity.owned.set(sum(lane.active for lane in self.lanes.values()))

    def _holds_back(self, lag: int) -> bool:
        """Whether to go on folding a backlog, so that it gives each learner one message."""
        limit, now = self._config.backlog_events, time.monotonic()
        if lag > (limit // 10 if self.is_catching_up else limit):
            self._behind_at = now
            self.is_catching_up = True
        elif not lag or now - self._behind_at > _SETTLE_SECONDS:
            self.is_catching_up = False
        waiting = sum(len(lane.backlog.learners) for lane in self.lanes.values())
        # An import of history is worth the wait for a model that has seen it.
        awaits_model = (
            self.expects_model
            and now - self._behind_at < _MAX_WAIT_FOR_MODEL_SECONDS
            and waiting > LEARNERS_AT_ONCE
            and self._engine.model_is_stale(growth=1.0)
        )
        # A transaction costs as much as many messages, so one waits for what is about to arrive.
        is_filling = lag > 0 and waiting < self._config.batch_events
        if self.is_catching_up or awaits_model or is_filling:
            self._held_since = self._held_since or now
            patience = _MAX_HOLD_SECONDS if self.is_catching_up or awaits_model else _FILL_SECONDS
            if now - self._held_since < patience:
                return True
        self._held_since = None
        return False

    def _review_some(self, now: int) -> None:
        engine = self._engine
        if self._review is None:
            if self._review_at is None and not engine.expiry_review_is_due(now):
                return
            at, self._review_at = self._review_at or now, None
            self._review = engine.review(now, at, self._needs_no_review, _REVIEWED_AT_ONCE)
            with engine.database.batch() as batch:
                batch.note("reviewed_at", now)
        found = next(self._review, None)
        if found is None:
            self._review = None
        else:
            self._enqueue(found)

    def _needs_no_review(self, learner_id: str) -> bool:
        lane = self._active_lane(learner_id)
        return lane is None or learner_id in lane.backlog.learners

    def _enqueue(self, triggers: list[Trigger]) -> None:
        for trigger in triggers:
            if lane := self._active_lane(trigger.learner_id):
                lane.backlog.add([trigger])

    def _active_lane(self, learner_id: str) -> Lane | None:
        lane = self.lanes.get(partition_of(learner_key(learner_id), self._topics.partition_count))
        return lane if lane and lane.active else None

    async def _answer(self, lanes: list[Lane], now: int) -> None:
        """Score the lanes' learners together, and commit each lane's messages apart."""
        triggers: list[Trigger] = []
        outgoing: dict[int, list[Outgoing]] = {lane.number: [] for lane in lanes}
        outbox: dict[str, list[Outgoing]] = {}
        for lane in lanes:
            waiting = lane.backlog.learners
            chosen = list(islice(waiting, LEARNERS_AT_ONCE - len(triggers)))
            triggers += [waiting.pop(learner_id) for learner_id in chosen]
            outbox |= dict.fromkeys(chosen, outgoing[lane.number])
        engine = self._engine
        messages = engine.recommender.respond(triggers, now, engine.history_until(now))
        for message in messages:
            outbox[message.learner_id].append(message)
        async with asyncio.TaskGroup() as tasks:
            for lane in lanes:
                tasks.create_task(lane.commit(outgoing[lane.number]))
        self._activity.sent(messages)
