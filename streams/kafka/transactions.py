"""The transactions that carry messages, and the fencing of whoever sent them before.

Each partition has a transactional id. A worker that owns them all writes under one more id, `all`,
since a transaction costs the brokers as much as hundreds of messages. Either kind of owner first
takes the ids that it writes under, and then fences those of the other kind. So of two rivals, in
whatever order their steps fall, at most one can still write.
"""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import AsyncExitStack
from typing import Any

from aiokafka.errors import InvalidProducerIdMapping

from streams.config import Config
from streams.kafka import clients
from streams.kafka.batches import Columns
from streams.kafka.topics import Topics

_ALL = "all"


class Transactions:
    def __init__(self, config: Config, topics: Topics) -> None:
        self._config, self._topics = config, topics
        self._producers: dict[int | str, Any] = {}
        self._closers: dict[int | str, AsyncExitStack] = {}
        # A worker of 0.1.0 would not fence `all`. It can join only on a journal of format 1.
        self._may_share = topics.partition_count > 1 and topics.journal_format > 1

    def are_shared(self, numbers: Collection[int]) -> bool:
        """Whether these partitions have one id, so that they are claimed and released together."""
        return self._may_share and len(numbers) == self._topics.partition_count

    async def claim(self, numbers: Collection[int]) -> None:
        """Afterwards no earlier owner can write, and what they wrote is committed or aborted."""
        own: Collection[int | str] = numbers
        rivals: Collection[int | str] = [_ALL] * self._may_share
        if self.are_shared(numbers):
            own, rivals = rivals, own
        for names, step in ((own, self._take), (rivals, self._fence)):
            async with asyncio.TaskGroup() as tasks:
                for name in names:
                    tasks.create_task(step(name))

    async def commit(self, records: Mapping[Any, Columns]) -> dict[Any, int]:
        """Returns the offsets that the partitions have reached. After an error some may have."""
        parts: dict[int | str, dict[Any, Columns]] = {}
        for to, own in records.items():
            parts.setdefault(_ALL if _ALL in self._producers else to.partition, {})[to] = own
        commits = (_commit(self._producers[name], part) for name, part in parts.items())
        results = await asyncio.gather(*commits, return_exceptions=True)
        if errors := [one for one in results if isinstance(one, BaseException)]:
            # An id that has merely expired must not hide that another was fenced.
            raise min(errors, key=lambda error: isinstance(error, InvalidProducerIdMapping))
        return {to: end for one in results if isinstance(one, dict) for to, end in one.items()}

    async def release(self, numbers: Collection[int]) -> None:
        names = [name for name in self._closers if name in numbers or name == _ALL]
        for name in names:
            self._producers.pop(name, None)
        await asyncio.gather(*(self._closers.pop(name).aclose() for name in names))

    async def _take(self, name: int | str) -> None:
        closer = self._closers[name] = AsyncExitStack()
        self._producers[name] = await closer.enter_async_context(self._producer(name))

    async def _fence(self, name: int | str) -> None:
        async with self._producer(name):
            pass

    def _producer(self, name: int | str) -> Any:
        return clients.producer(self._config, f"{self._topics.group}.{name}")


async def _commit(producer: Any, records: Mapping[Any, Columns]) -> dict[Any, int]:
    seconds = clients.TRANSACTION_SECONDS
    async with asyncio.timeout(seconds):
        with clients.naming_failures(producer):
            await producer.begin_transaction()
            ends = await clients.send_columns(producer, records, None, seconds)
            await producer.commit_transaction()
    return ends
