"""One journal partition that this worker owns, and the transaction that answers for it."""

import asyncio
import logging
from contextlib import AsyncExitStack
from typing import Any

from streams.config import Config
from streams.kafka import clients
from streams.kafka.batches import Columns
from streams.kafka.replica import ALL_ANSWERED, LEARNER_ANSWERED, Replica
from streams.kafka.topics import MODELS, Topics
from trainrec_state.outbox.outbox import Outbox

log = logging.getLogger(__name__)


class OwnedPartition:
    """A takeover is `claim`, then following until `has_caught_up`, then `activate`."""

    def __init__(
        self, number: int, outbox: Outbox, replica: Replica, topics: Topics, group: Any
    ) -> None:
        self.number, self._outbox, self._replica = number, outbox, replica
        self._topics, self._group = topics, group
        self._journal, self._outputs = replica.journal[number], replica.outputs(number)
        self._resources = AsyncExitStack()
        self.active = False
        # How far it is answered, while the group has yet to hear of that.
        self.to_commit: int | None = None

    async def claim(self, config: Config) -> None:
        """Fence the old owner first. Only then are its offset and its messages final."""
        topics = self._topics
        producer = clients.producer(config, f"{topics.group}.{self.number}")
        self._producer = await self._resources.enter_async_context(producer)
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            self._committed = await self._group.committed(self._journal) or 0
            followed = [*self._replica.journal, *self._outputs, *topics.partitions(MODELS)]
            self._to_reach = await self._replica.consumer.end_offsets(followed)

    async def has_caught_up(self) -> bool:
        consumer = self._replica.consumer
        return all([await consumer.position(part) >= end for part, end in self._to_reach.items()])

    def activate(self) -> None:
        # From here on we write these partitions, and record each commit ourselves.
        self._replica.consumer.pause(*self._outputs)
        self.active = True
        # The group's offsets can expire or be reset; the messages and our state know better.
        answered = max(self._committed, self._replica.answered.get(self.number, 0))
        self._replica.answered[self.number] = answered
        self._outbox.claim(self.number, answered, self._replica.position(self._journal))
        if answered > self._committed:
            self.to_commit = answered
        log.info("serving partition %d from offset %d", self.number, answered)

    async def send(
        self, by_topic: dict[str, Columns], covered: int | None, *, is_finished: bool
    ) -> dict[Any, int]:
        """Send messages in one transaction. Each says how far the journal is answered.

        The order is what makes a crash safe. Before the Kafka commit nothing shows, and the saved
        triggers redo the work. After it, the next owner reads these messages back as sent. So the
        group's offset can follow later, which spares the transaction two of its five requests.
        Returns the offsets that the output partitions have reached.
        """
        outgoing = {
            partition: by_topic[name]
            for name, partition in zip(self._topics.outputs, self._outputs, strict=True)
            if by_topic[name].keys
        }
        ends = await self._transact(outgoing, covered, is_finished) if outgoing else {}
        if is_finished and covered:
            self.to_commit = covered
            # With no message, nothing has shown that we still own it, until the group agrees.
            if outgoing:
                self._replica.answered[self.number] = covered
        return ends

    async def _transact(
        self, records: dict[Any, Columns], covered: int | None, is_finished: bool
    ) -> dict[Any, int]:
        producer, replica = self._producer, self._replica
        # Compaction may keep any one of these messages, so each says how far the answers go.
        answered = covered if is_finished else replica.answered.get(self.number)
        marks = replica.mark(ALL_ANSWERED, answered)
        marks += replica.mark(LEARNER_ANSWERED, None if is_finished else covered)
        for own in records.values():
            own.headers.extend([marks] * len(own.keys))
        seconds = clients.TRANSACTION_SECONDS
        async with asyncio.timeout(seconds):
            with clients.naming_failures(producer):
                await producer.begin_transaction()
                ends = await asyncio.gather(
                    *(
                        clients.send_columns(producer, to.topic, to.partition, own, None, seconds)
                        for to, own in records.items()
                    )
                )
                await producer.commit_transaction()
        return {partition: end for partition, end in zip(records, ends, strict=True) if end}

    def release(self) -> None:
        """Go back to reading what the partition's owner sends."""
        self._outbox.release(self.number)
        for partition in self._outputs if self.active else ():
            self._replica.consumer.seek(partition, self._replica.position(partition))
            self._replica.consumer.resume(partition)

    async def close(self) -> None:
        self._outbox.release(self.number)
        await self._resources.aclose()
