"""Reading topics from their start to where they end now, for commands that then finish."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Generator
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from rich.progress import Progress

from streams.config import Config
from streams.kafka import clients
from streams.kafka.layout import describe_layout, name_partitions
from trainrec_state.errors import TrainrecError

Result = TypeVar("Result")
Run = Callable[[Coroutine[Any, Any, Any]], Any]
_RECORDS_AT_ONCE = 20_000
_ELECTION_SECONDS = 2


def complete(config: Config, work: Coroutine[Any, Any, Result], run: Run = asyncio.run) -> Result:
    """Run an exchange with Kafka to its end, and put its failure into one line."""
    try:
        result: Result = run(work)
    except clients.TRANSIENT as error:
        raise TrainrecError(f"Kafka at {config.broker} failed: {clients.explain(error)}") from None
    return result


def read_partitions(
    config: Config, partitions: list[Any], progress: Progress, label: str
) -> Generator[list[Any], None, None]:
    """Committed records, one partition after another, so that every reading has the same order."""
    resources = AsyncExitStack()
    with asyncio.Runner() as runner:

        def wait(work: Coroutine[Any, Any, Result]) -> Result:
            return complete(config, work, runner.run)

        try:
            wait(_require_leaders(config, partitions))
            consumer = wait(_connect(config, resources))
            ends = wait(consumer.end_offsets(partitions)) if partitions else {}
            task = progress.add_task(label, total=sum(ends.values()))
            for partition in partitions:
                if ends[partition]:
                    wait(_assign(consumer, partition))
                    while records := wait(_next_records(consumer, partition, ends[partition])):
                        progress.advance(task, len(records))
                        yield records
            progress.update(task, completed=sum(ends.values()))
        finally:
            runner.run(resources.aclose())


async def shortened(config: Config, partitions: list[Any]) -> list[Any]:
    """Those whose first records have been deleted."""
    await _require_leaders(config, partitions)
    async with clients.consumer(config) as consumer:
        firsts = await consumer.beginning_offsets(partitions) if partitions else {}
    return [partition for partition in partitions if firsts[partition]]


async def _require_leaders(config: Config, partitions: list[Any]) -> None:
    """Before the first record, so that no command acts on a part of its input."""
    deadline = time.monotonic() + _ELECTION_SECONDS
    async with clients.admin(config) as admin:
        while True:
            layout = await describe_layout(admin, {partition.topic for partition in partitions})
            unreadable = [partition for partition in partitions if not layout.has_leader(partition)]
            if not unreadable:
                return
            if time.monotonic() > deadline:
                raise TrainrecError(
                    f"cannot read {name_partitions(unreadable)}: no broker leads there; "
                    "try again when the brokers that hold the replicas are back"
                )
            await asyncio.sleep(0.2)


async def _connect(config: Config, resources: AsyncExitStack) -> Any:
    return await resources.enter_async_context(clients.consumer(config))


async def _assign(consumer: Any, partition: Any) -> None:
    consumer.assign([partition])


async def _next_records(consumer: Any, partition: Any, end: int) -> list[Any]:
    deadline = time.monotonic() + clients.PATIENCE_SECONDS
    while await asyncio.wait_for(consumer.position(partition), clients.PATIENCE_SECONDS) < end:
        fetched = await consumer.getmany(timeout_ms=50, max_records=_RECORDS_AT_ONCE)
        if records := [record for record in fetched.get(partition, ()) if record.offset < end]:
            return records
        if time.monotonic() > deadline:
            raise TimeoutError(f"no records came from {partition.topic}")
    return []
