"""Our place in the input topics, and noticing when records were lost from under it."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from streams.kafka import clients
from streams.service.activity import Activity
from trainrec_state.engine import Engine
from trainrec_state.messages import DeadLetter, Source
from trainrec_state.store.metadata import INPUT_POSITIONS


def name_of(partition: Any) -> str:
    return f"{partition.topic}/{partition.partition}"


async def unread(
    consumer: Any, partitions: Iterable[Any], written: Mapping[int, int] | None = None
) -> int | None:
    """Records not yet fetched, counting those that we have just written. None if unknown."""
    lag, assigned = 0, consumer.assignment()
    for partition in partitions:
        if partition not in assigned or (end := consumer.last_stable_offset(partition)) is None:
            return None
        end = max(end, (written or {}).get(partition.partition, 0))
        lag += max(0, end - await consumer.position(partition))
    return lag


class InputOffsets:
    def __init__(self, consumer: Any, engine: Engine, activity: Activity) -> None:
        self._consumer, self._engine, self._activity = consumer, engine, activity
        self.assign(set())

    def assign(self, partitions: set[Any]) -> None:
        self.assigned, self._is_checked = partitions, False
        # What the group has committed, and the offset that should come next.
        self._committed: dict[Any, int] = {}
        self._next: dict[Any, int] = {}

    async def find_gaps(self, fetched: Mapping[Any, list[Any]]) -> list[DeadLetter]:
        """A dead letter for each run of records that expired before anyone read it."""
        suspects = [one for one, got in fetched.items() if got[0].offset > self._next.get(one, 0)]
        async with asyncio.timeout(clients.PATIENCE_SECONDS):
            if not self._is_checked:
                assigned, self._is_checked = self.assigned, True
                committed, own = await self._ask_group(assigned), self._engine.get(INPUT_POSITIONS)
                if assigned is not self.assigned:
                    return []
                # The group forgets its offsets when it has been away for long.
                known = {one: own[name_of(one)] for one in assigned if name_of(one) in own}
                self._committed, self._next = committed, known | committed
                suspects = list(assigned)
            suspects = [one for one in suspects if one in self._next]
            firsts = await self._consumer.beginning_offsets(suspects) if suspects else {}
        letters = []
        for one, first in firsts.items():
            if first > (expected := self._next.get(one, first)):
                source = Source(topic=one.topic, partition=one.partition, offset=expected)
                error = (
                    f"{first - expected:,} records from here on were deleted before they were "
                    "read; have the LMS send that period's events again"
                )
                self._activity.report("input_gap", f"{source}: {error}")
                letters.append(DeadLetter(source=source, error=error, payload=""))
                self._next[one] = first
        return letters

    def passed(self, fetched: Mapping[Any, list[Any]]) -> None:
        self._next |= {
            one: records[-1].offset + 1 for one, records in fetched.items() if one in self.assigned
        }

    async def commit(self) -> None:
        """Kafka drops a deleted topic's offsets, which is how a recreated one is told."""
        held = self._committed
        for lost in held.keys() - (await self._ask_group(held)).keys():
            if held is self._committed:
                text = f"{lost.topic} was deleted and made anew, so it is read from its start"
                self._activity.report("recreated_topic", text)
                del held[lost], self._next[lost]
                self._consumer.seek(lost, 0)
        moved = {one: offset for one, offset in self._next.items() if offset != held.get(one)}
        if moved and held is self._committed:
            await self._consumer.commit(moved)
            held |= moved
            own = self._engine.get(INPUT_POSITIONS)
            self._engine.set(INPUT_POSITIONS.to(own | {name_of(one): moved[one] for one in moved}))

    async def _ask_group(self, partitions: Collection[Any]) -> dict[Any, int]:
        # The public call asks about one partition a request.
        found = await self._consumer._coordinator.fetch_committed_offsets(list(partitions))
        return {one: value.offset for one, value in found.items()}
