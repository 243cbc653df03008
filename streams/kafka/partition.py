"""One journal partition that this worker owns, and the transaction that answers for it."""

import asyncio
import logging
from contextlib import AsyncExitStack
from typing import Any

from streams.config import Config
from streams.kafka import clients
from streams.kafka.replica import Replica
from streams.kafka.topics import MODELS, OUTPUTS, Topics
from trainrec_state.engine import Engine
from trainrec_state.facts.triggers import Backlog
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.store import pending

log = logging.getLogger(__name__)


class Lane:
    """A takeover is `claim`, then following until `has_caught_up`, then `activate`."""

    def __init__(
        self, number: int, engine: Engine, replica: Replica, topics: Topics, group: Any
    ) -> None:
        self.number = number
        self._engine = engine
        self._replica = replica
        self._topics = topics
        self._group = group
        self._journal = replica.journal[number]
        self._outputs = replica.outputs(number)
        self._resources = AsyncExitStack()
        self._to_reach: dict[Any, int] = {}
        self.committed = 0
        self.active = False
        self.backlog = Backlog()

    async def claim(self, config: Config) -> None:
        """Fence the old owner first. Only then are its offset and its messages final."""
        topics = self._topics
        producer = clients.producer(config, f"{topics.group}.{self.number}")
        self._producer = await self._resources.enter_async_context(producer)
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            self.committed = await self._group.committed(self._journal) or 0
            followed = [*self._replica.journal, *self._outputs, *topics.partitions(MODELS)]
            self._to_reach = await self._replica.consumer.end_offsets(followed)

    async def has_caught_up(self) -> bool:
        consumer = self._replica.consumer
        return all([await consumer.position(part) >= end for part, end in self._to_reach.items()])

    def activate(self) -> None:
        # From here on we write these partitions, and record each commit ourselves.
        self._replica.consumer.pause(*self._outputs)
        saved = pending.scan_pending(self._engine.database, self.number, self.committed)
        self.backlog.add(t for triggers in saved for t in triggers if t.position >= self.committed)
        self.active = True
        log.info("serving partition %d from offset %d", self.number, self.committed)

    def is_answered(self) -> bool:
        folded = self._replica.position(self._journal)
        return not self.backlog.learners and folded <= self.committed

    async def commit(self, outgoing: list[Outgoing]) -> None:
        """Send messages and, once no learner is left waiting, the offset that has been folded.

        The order is what makes a crash safe. Before the Kafka commit nothing shows, and the saved
        triggers redo the work. After it, the next owner reads these messages back as sent.
        """
        producer = self._producer
        folded = self._replica.position(self._journal)
        moves_on = not self.backlog.learners and folded > self.committed
        if not outgoing and not moves_on:
            return
        records: dict[str, list[clients.Record]] = {name: [] for name in OUTPUTS}
        for name, learner_id, value in outgoing:
            records[name].append((learner_id.encode(), value))
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            await producer.begin_transaction()
            sends = [
                clients.send(producer, self._topics[name], self.number, records[name])
                for name in OUTPUTS
            ]
            if moves_on:
                offsets = {self._journal: folded}
                sends.append(producer.send_offsets_to_transaction(offsets, self._topics.group))
            ends = await asyncio.gather(*sends)
            await producer.commit_transaction()
        if moves_on:
            self.committed = folded
        with self._engine.database.batch() as batch:
            self._engine.confirm(batch, outgoing)
            written = {part: end for part, end in zip(self._outputs, ends, strict=False) if end}
            self._replica.advance(batch, written)

    def follow_again(self) -> None:
        for partition in self._outputs:
            self._replica.consumer.seek(partition, self._replica.position(partition))
        self._replica.consumer.resume(*self._outputs)

    async def close(self) -> None:
        await self._resources.aclose()
