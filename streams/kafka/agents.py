"""The worker's topology, as a Faust app.

    input topics -> `intake` -> journal -> `recommend` -> output topics

The agents' channels carry whole fetches, which the `Connection` service feeds. Faust's own Kafka
clients, tables and commits stay off: they take one event at a time, and miscount after a crash.
Faust would swallow an agent's error, so each piece of work runs in `session.step()`. That ends the
session, and the service then connects again or stops the worker.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import faust
from faust.app.base import BootStrategy

from streams.kafka.models import publish_model
from streams.kafka.session import Fetch
from streams.kafka.worker import Worker
from streams.service.running import purge_erased


class _WithoutKafka(BootStrategy):  # type: ignore[misc]
    enable_kafka = enable_web = enable_sensors = False


class _App(faust.App):  # type: ignore[misc]
    BootStrategy = _WithoutKafka

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False  # There are no tables, and timers would wait for them for ever.


def make_app(worker: Worker) -> Any:
    folder, loop = worker.engine.folder / "faust", asyncio.get_running_loop()
    app = _App(worker.config.prefix, datadir=folder, web_enabled=False, loop=loop)
    inputs, journal = app.channel(), app.channel()

    @app.agent(inputs)
    async def intake(fetches: AsyncIterator[Fetch]) -> None:
        """At least once: offsets are committed only after the journal has the events."""
        async for fetch in fetches:
            async with fetch.step() as session:
                letters = await session.intake.forward(fetch.records, session.batch_size)
                await session.intake.commit(at_once=bool(letters))

    @app.agent(journal)
    async def recommend(fetches: AsyncIterator[Fetch]) -> None:
        """Every worker folds everything, and answers for the partitions that it owns."""
        async for fetch in fetches:
            async with fetch.step() as session:
                session.replica.take(fetch.records)
                await session.owner.follow_assignment()
                await session.owner.judge_backlog(session.intake)
                while worker.engine.outbox.waiting and await session.owner.send_due():
                    pass

    @app.timer(0.1, max_drift_correction=0)
    async def review() -> None:
        """Messages that time or a change of rules has made due, when no event carries them out."""
        while session := worker.session:
            async with session.step(session.answering):
                if await session.owner.send_due():
                    continue
            return

    @app.timer(1.0, max_drift_correction=0)
    async def refresh() -> None:
        """The owner of partition 0 fits. Every worker, itself too, adopts from the topic."""
        if (session := worker.session) and session.owner.leads and worker.refresher.is_due():
            async with session.step():
                fit = await worker.refresher.fit()
                session.owner.expects_model = fit is not None
                if fit is not None:
                    await publish_model(session.producer, session.topics, fit)

    @app.timer(2.0, max_drift_correction=0)
    async def tidy() -> None:
        """Drop what has been answered, and take what was erased out of the journal."""
        if session := worker.session:
            async with session.step():
                await session.tidy()

    @app.timer(2.0, max_drift_correction=0)
    async def watch() -> None:
        if session := worker.session:
            async with session.step():
                await session.watch.look()

    @app.task
    async def merge() -> None:
        """Once, when the journal has been read: make one person of each alias and its learner."""
        is_due = bool(worker.config.aliases)
        while is_due:
            await asyncio.sleep(1)
            if session := worker.session:
                async with session.step():
                    if await session.replica.is_current():
                        await session.intake.merge_aliased()
                        is_due = False

    @app.timer(1.0, max_drift_correction=0)
    async def purge() -> None:
        with worker.ending_on_error():
            await purge_erased(worker.engine)

    @app.service
    class Connection(faust.Service):  # type: ignore[misc]
        async def on_start(self) -> None:
            app.flow_control.resume()
            self.add_future(worker.stay_connected(inputs, journal))

    return app


async def run(worker: Worker) -> None:
    async with worker.serving(), make_app(worker):
        await worker.wait_for_end()
