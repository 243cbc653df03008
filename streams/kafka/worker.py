"""The worker process: keeps a session going, and stops with the reason when it cannot."""

import asyncio
import logging
import signal
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

from aiokafka.errors import (
    GroupAuthorizationFailedError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)

from streams.config import Config
from streams.kafka import clients
from streams.kafka.agents import Agent, Agents, Handler, running_app
from streams.kafka.intake import Fetched
from streams.kafka.models import publish_model
from streams.kafka.session import Session, open_session
from streams.kafka.topics import MODELS
from streams.service.activity import Activity
from streams.service.logs import describe
from streams.service.purging import keep_purging
from streams.service.refreshing import Refresher
from streams.service.warming import warm_up
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import SECOND, Fact
from trainrec_state.messages import DeadLetter

log = logging.getLogger(__name__)

_REFUSED = (
    GroupAuthorizationFailedError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)
_TIDY_SECONDS = 2.0
_STUCK_SECONDS = 600.0


class Worker:
    def __init__(self, config: Config, engine: Engine) -> None:
        self.config = config
        self.engine = engine
        self.activity = Activity(engine)
        self._refresher = Refresher(engine, self.activity, config.refresh_seconds)
        self._session: Session | None = None
        self._stopping = asyncio.Event()
        self._refresh_is_due = asyncio.Event()
        self._failing_since: float | None = None

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_log_stray_error)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stopping.set)
        warm_up(self.engine, int(time.time() * SECOND))
        async with AsyncExitStack() as resources:
            if self.config.port is not None:
                from streams.web import start_web

                resources.push_async_callback((await start_web(self)).cleanup)
            app = running_app(
                self.config.prefix, self.engine.database.folder, self._refresh_is_due.set
            )
            await self._keep_session(await resources.enter_async_context(app))
        log.info("stopped")

    async def accept(self, facts: Sequence[Fact], rejected: Sequence[DeadLetter]) -> None:
        session = self._session
        if session is None:
            raise TrainrecError("Kafka cannot be reached; try again")
        try:
            ends = await session.intake.write(facts, rejected)
        except clients.TRANSIENT as error:
            raise TrainrecError(f"Kafka did not take the events: {describe(error)}") from None
        replica = session.replica
        for _ in range(400):
            if all(replica.position(replica.journal[lane]) >= end for lane, end in ends.items()):
                return
            await asyncio.sleep(0.005)

    def not_ready(self) -> str | None:
        if self._session is None or self._stopping.is_set():
            return "not connected to Kafka"
        owner = self._session.owner
        if not owner.is_serving:
            return "taking over partitions"
        return "catching up on a backlog" if owner.is_catching_up else None

    def not_alive(self) -> str | None:
        if self._session and time.monotonic() - self._session.stepped_at > _STUCK_SECONDS:
            return "the engine agent has stopped making progress"
        return None

    async def _keep_session(self, agents: Agents) -> None:
        """A fenced producer, a lost broker or a timeout all end in joining the group again."""
        while not self._stopping.is_set():
            try:
                await self._run_session(agents)
            except Exception as raised:
                error = _cause(raised)
                if isinstance(error, _REFUSED):
                    raise TrainrecError(f"Kafka refused us access: {describe(error)}") from None
                if not isinstance(error, clients.TRANSIENT):
                    raise error from None
                patience = self.config.broker_timeout_seconds
                self._failing_since = self._failing_since or time.monotonic()
                if time.monotonic() - self._failing_since >= patience:
                    raise TrainrecError(
                        f"could not work with Kafka at {self.config.broker} for {patience:g} "
                        f"seconds: {describe(error)}"
                    ) from None
                log.warning("connecting again after %s", describe(error))
                await self._pause(0.5)

    async def _run_session(self, agents: Agents) -> None:
        async with open_session(self.config, self.engine, self.activity) as session:
            self._session = session
            try:
                async with asyncio.TaskGroup() as tasks:
                    start = tasks.create_task
                    intake = start(self._feed(session.fetch_input, agents.intake, session.forward))
                    engine = start(self._feed(session.fetch_journal, agents.engine, session.step))
                    chores = [start(self._tidy(session)), start(self._refresh(session))]
                    chores.append(start(keep_purging(self.engine.database)))
                    await self._stopping.wait()
                    session.owner.stop_answering()
                    await engine
                    # During a rebalance the group's consumer does not return from a fetch.
                    await asyncio.wait([intake], timeout=1)
                    for task in (intake, *chores):
                        task.cancel()
                await session.intake.commit()
            finally:
                self._session = None
                # Joining alone is no success: a send that always fails must end the worker.
                if session.owner.has_answered:
                    self._failing_since = None

    async def _feed(
        self, fetch: Callable[[], Awaitable[Fetched]], agent: Agent, handle: Handler
    ) -> None:
        while not self._stopping.is_set():
            await agent.handle(handle, await fetch())

    async def _tidy(self, session: Session) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            await session.tidy()
            if reason := self.not_alive():
                raise TrainrecError(reason)
            unassigned_for = time.monotonic() - session.assigned_at
            patience = 4 * self.config.session_timeout_seconds + 20
            if session.owner.assigned is None and unassigned_for > patience:
                raise TimeoutError("the consumer group gave us no assignment")

    async def _refresh(self, session: Session) -> None:
        """The owner of lane 0 fits. Every worker, itself too, adopts from the topic."""
        owner = session.owner
        while True:
            await self._refresh_is_due.wait()
            self._refresh_is_due.clear()
            leads = 0 in owner.lanes and owner.lanes[0].active
            if leads and not owner.is_catching_up and self._refresher.is_due():
                fit = await self._refresher.fit()
                owner.expects_model = fit is not None
                if fit is not None:
                    await publish_model(session.producer, session.topics[MODELS], fit)

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)


def _log_stray_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A closed client leaves futures with the Kafka error that has been reported already."""
    if not isinstance(context.get("exception"), clients.TRANSIENT):
        log.error("an error went unhandled", exc_info=context.get("exception"))


def _cause(error: BaseException) -> BaseException:
    """Of errors raised together, one that connecting again cannot cure, if there is any."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    causes = [_cause(member) for member in error.exceptions]
    return min(causes, key=lambda cause: isinstance(cause, clients.TRANSIENT))
