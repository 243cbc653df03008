"""One journal partition that this worker owns, and the transaction that answers for it."""

import asyncio
import logging
from collections import defaultdict
from contextlib import AsyncExitStack
from typing import Any

from streams.config import Config
from streams.kafka import clients
from streams.kafka.replica import ALL_ANSWERED, LEARNER_ANSWERED, Replica
from streams.kafka.topics import MODELS, Topics
from trainrec_state.outbox.outbox import Outbox
from trainrec_state.outbox.outgoing import Outgoing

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

    async def activate(self) -> None:
        # From here on we write these partitions, and record each commit ourselves.
        self._replica.consumer.pause(*self._outputs)
        self.active = True
        # The group's offsets can expire or be reset; the messages and our state know better.
        answered = max(self._committed, self._replica.answered.get(self.number, 0))
        self._replica.answered[self.number] = answered
        self._outbox.claim(self.number, answered, self._replica.position(self._journal))
        if answered > self._committed:
            await self.commit([], answered, is_finished=True)
        log.info("serving partition %d from offset %d", self.number, answered)

    async def commit(
        self, outgoing: list[Outgoing], covered: int | None, *, is_finished: bool
    ) -> dict[Any, int]:
        """Send messages and, once no learner is left waiting, the offset that they cover.

        The order is what makes a crash safe. Before the Kafka commit nothing shows, and the saved
        triggers redo the work. After it, the next owner reads these messages back as sent.
        Returns the offsets that the output partitions have reached.
        """
        producer, replica = self._producer, self._replica
        if not outgoing and not is_finished:
            return {}
        # Compaction may keep any one of these messages, so each says how far the answers go.
        answered = covered if is_finished else replica.answered.get(self.number)
        marks = replica.mark(ALL_ANSWERED, answered)
        marks += replica.mark(LEARNER_ANSWERED, None if is_finished else covered)
        records: dict[str, list[clients.Record]] = defaultdict(list)
        for name, learner_id, value in outgoing:
            records[name].append((learner_id.encode(), value, marks))
        seconds = clients.TRANSACTION_SECONDS
        async with asyncio.timeout(seconds):
            with clients.naming_failures(producer):
                await producer.begin_transaction()
                sends = [
                    clients.send(
                        producer, self._topics[name], self.number, records[name], None, seconds
                    )
                    for name in self._topics.outputs
                ]
                if is_finished:
                    offsets = {self._journal: covered}
                    sends.append(producer.send_offsets_to_transaction(offsets, self._topics.group))
                ends = await asyncio.gather(*sends)
                await producer.commit_transaction()
        if is_finished and covered:
            replica.answered[self.number] = covered
        return {part: end for part, end in zip(self._outputs, ends, strict=False) if end}

    def release(self) -> None:
        """Go back to reading what the partition's owner sends."""
        self._outbox.release(self.number)
        for partition in self._outputs if self.active else ():
            self._replica.consumer.seek(partition, self._replica.position(partition))
            self._replica.consumer.resume(partition)

    async def close(self) -> None:
        self._outbox.release(self.number)
        await self._resources.aclose()
