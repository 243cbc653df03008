"""The Faust app: two agents over channels of whole batches, and the refresh timer.

Faust's own Kafka clients, tables and commits stay off. They handle one event at a time, and count
events twice after a crash.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

import faust
from faust.app.base import BootStrategy

from streams.kafka.intake import Fetched

Handler = Callable[[Fetched], Awaitable[None]]
_TIMER_SECONDS = 1.0


class _AgentsOnly(BootStrategy):  # type: ignore[misc]
    enable_kafka = False
    enable_web = False
    enable_sensors = False


class _App(faust.App):  # type: ignore[misc]
    BootStrategy = _AgentsOnly

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False  # There are no tables, and timers would wait for them for ever.


class _Job(NamedTuple):
    handle: Handler
    fetched: Fetched
    started: "asyncio.Future[asyncio.Future[None]]"


class Agent:
    """Faust would swallow an agent's error and carry on, so each goes back to the sender."""

    def __init__(self, app: Any, name: str) -> None:
        self._channel = app.channel()

        async def process(jobs: AsyncIterator[_Job]) -> None:
            async for job in jobs:
                if not job.started.cancelled():
                    work = asyncio.ensure_future(job.handle(job.fetched))
                    job.started.set_result(work)
                    await asyncio.wait([work])

        app.agent(self._channel, name=name)(process)

    async def handle(self, handle: Handler, fetched: Fetched) -> None:
        job = _Job(handle, fetched, asyncio.get_running_loop().create_future())
        await self._channel.put(job)
        await (await job.started)


class Agents(NamedTuple):
    intake: Agent
    engine: Agent


@asynccontextmanager
async def running_app(
    name: str, folder: Path, on_timer: Callable[[], None]
) -> AsyncIterator[Agents]:
    app = _App(name, datadir=folder / "faust", web_enabled=False, loop=asyncio.get_running_loop())
    agents = Agents(Agent(app, "intake"), Agent(app, "engine"))

    async def refresh() -> None:
        on_timer()

    app.timer(_TIMER_SECONDS, name="refresh", max_drift_correction=0)(refresh)
    await app.start()
    app.flow_control.resume()
    try:
        yield agents
    finally:
        await app.stop()
