"""One journal partition that this worker owns, and how far it is answered."""

import asyncio
import logging
from collections.abc import Container
from typing import Any

from streams.kafka import clients
from streams.kafka.batches import Columns
from streams.kafka.replica import ALL_ANSWERED, LEARNER_ANSWERED, Replica
from streams.kafka.topics import MODELS, Topics
from trainrec_state.outbox.outbox import Outbox

log = logging.getLogger(__name__)


class OwnedPartition:
    """A takeover is a claim, `find_ends`, following until `has_caught_up`, then `activate`."""

    def __init__(
        self, number: int, outbox: Outbox, replica: Replica, topics: Topics, group: Any
    ) -> None:
        self.number, self._outbox, self._replica = number, outbox, replica
        self._topics, self._group = topics, group
        self._journal, self._outputs = replica.journal[number], replica.outputs(number)
        self.active = False
        # How far it is answered, while the group has yet to hear of that.
        self.to_commit: int | None = None

    async def find_ends(self) -> None:
        """Only once the old owner is fenced are its offset and its messages final."""
        topics = self._topics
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

    def address(
        self, by_topic: dict[str, Columns], covered: int | None, *, is_finished: bool
    ) -> dict[Any, Columns]:
        """The messages by output partition, with headers that say how far the answers go.

        Compaction may keep any one of them, so each has these.
        """
        replica = self._replica
        answered = covered if is_finished else replica.answered.get(self.number)
        marks = replica.mark(ALL_ANSWERED, answered)
        marks += replica.mark(LEARNER_ANSWERED, None if is_finished else covered)
        named = zip(self._outputs, self._topics.outputs, strict=True)
        records = {to: by_topic[name] for to, name in named if by_topic[name].keys}
        for own in records.values():
            own.headers.extend([marks] * len(own.keys))
        return records

    def finish(self, covered: int, written: Container[Any]) -> None:
        """Everyone is answered up to `covered`."""
        self.to_commit = covered or None
        # With no message, nothing has shown that we still own it, until the group agrees.
        if any(to in written for to in self._outputs):
            self._replica.answered[self.number] = covered

    def release(self) -> None:
        """Go back to reading what the partition's owner sends."""
        self._outbox.release(self.number)
        for partition in self._outputs if self.active else ():
            self._replica.consumer.seek(partition, self._replica.position(partition))
            self._replica.consumer.resume(partition)
