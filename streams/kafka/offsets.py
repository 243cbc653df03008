"""Our place in the input topics, and noticing when records were lost from under it."""

import asyncio
from collections.abc import Mapping
from typing import Any

from streams.kafka import clients
from streams.kafka.fetching import Fetched
from streams.service.activity import Activity
from trainrec_state.engine import Engine
from trainrec_state.messages import DeadLetter, Source
from trainrec_state.store.metadata import INPUT_POSITIONS


def name_of(partition: Any) -> str:
    return f"{partition.topic}/{partition.partition}"


class InputOffsets:
    """Each committed offset names its topic's id, since it means nothing in a recreated topic."""

    def __init__(
        self, consumer: Any, topic_ids: Mapping[str, str], engine: Engine, activity: Activity
    ) -> None:
        self._consumer, self._topic_ids = consumer, topic_ids
        self._engine, self._activity = engine, activity
        self.assign(set())

    def assign(self, partitions: set[Any]) -> None:
        self.assigned = partitions
        # What the group has committed, and the offset that should come next.
        self._committed: dict[Any, int] = {}
        self._next: dict[Any, int] = {}
        # The first that has been fetched and is not yet in the journal.
        self._waiting: dict[Any, int] = {}

    def readable(self) -> list[Any]:
        """A partition with no leader must not hold up the others."""
        return [one for one in self.assigned if clients.has_leader(self._consumer, one)]

    async def find_gaps(self, fetched: Fetched) -> list[DeadLetter]:
        """A dead letter for each run of records that expired before anyone read it.

        Records that were fetched from an offset of an earlier topic are taken out of `fetched`.
        """
        assigned, new = self.assigned, [one for one in self.readable() if one not in self._next]
        jumped = [
            one
            for one, records in fetched.items()
            if one in self._next and records[0].offset > self._next[one]
        ]
        if not new and not jumped:
            return []
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            committed = await clients.committed(self._consumer, new)
            firsts = await self._consumer.beginning_offsets(new + jumped)
        if assigned is not self.assigned:  # The next fetch is checked against the new one.
            return []
        expected, own = dict(self._next), self._engine.get(INPUT_POSITIONS)
        for one in new:
            self._next[one] = firsts[one]
            if one not in committed:  # The group forgets its offsets when it is away for long.
                expected[one] = own.get(name_of(one), firsts[one])
            elif committed[one].metadata in ("", None, self._topic_ids.get(one.topic)):
                expected[one] = self._next[one] = self._committed[one] = committed[one].offset
            else:
                expected[one] = firsts[one]
                fetched.pop(one, None)
                self._consumer.seek(one, firsts[one])
        return [
            self._gap(one, expected[one], first)
            for one, first in firsts.items()
            if first > expected[one]
        ]

    def passed(self, fetched: Fetched, waiting: Fetched) -> None:
        """All that was fetched is in the journal, but for what is waiting."""
        self._waiting = {one: records[0].offset for one, records in waiting.items()}
        self._next |= {
            one: records[-1].offset + 1 for one, records in fetched.items() if one in self._next
        }

    async def commit(self) -> None:
        held, ids = self._committed, self._topic_ids
        safe = {one: self._waiting.get(one, at) for one, at in self._next.items()}
        if moved := {one: at for one, at in safe.items() if at != held.get(one)}:
            await self._consumer.commit(
                {one: (offset, ids.get(one.topic, "")) for one, offset in moved.items()}
            )
            held |= moved
            own = self._engine.get(INPUT_POSITIONS)
            self._engine.set(INPUT_POSITIONS.to(own | {name_of(one): moved[one] for one in moved}))

    def _gap(self, partition: Any, expected: int, first: int) -> DeadLetter:
        source = Source(topic=partition.topic, partition=partition.partition, offset=expected)
        error = (
            f"{first - expected:,} records from here on were deleted before they were read; "
            "have the LMS send that period's events again"
        )
        self._activity.report("input_gap", f"{source}: {error}")
        self._next[partition] = first
        return DeadLetter(source=source, error=error, payload="")
