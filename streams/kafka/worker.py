"""The worker process: keeps a session going, and stops with the reason when it cannot."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import Any

from streams.config import Config
from streams.kafka import clients
from streams.kafka.session import Session, open_session
from streams.service.activity import Activity
from streams.service.refreshing import Refresher
from streams.service.running import start_up
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.events import Event
from trainrec_state.messages import DeadLetter

log = logging.getLogger(__name__)
_STUCK_SECONDS = 600.0
# So that a read after a post reflects it, the reply waits this long for the fold.
_POST_SECONDS = 2


class Worker:
    def __init__(self, config: Config, engine: Engine) -> None:
        self.config, self.engine, self.activity = config, engine, Activity(engine)
        self.refresher = Refresher(engine, self.activity, config.refresh_seconds)
        self._session: Session | None = None
        self._stopping, self._ended = asyncio.Event(), asyncio.Event()
        self._failure: Exception | None = None
        self._is_importing = False
        # Since when, and why, no session has got as far as writing to Kafka.
        self._trouble: tuple[float, tuple[str, ...]] | None = None

    @property
    def session(self) -> Session | None:
        return None if self._session is None or self._session.is_ending else self._session

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_exception_handler(_log_stray_error)
        start_up(self.engine, self.stop)
        async with AsyncExitStack() as resources:
            if self.config.port is not None:
                from streams.web import start_web

                # Most workers have a port only for health checks and metrics.
                web = await start_web(self, expects_readers=False)
                resources.push_async_callback(web.cleanup)
            yield
        if self._failure is not None:
            raise self._failure
        log.info("stopped")

    def stop(self) -> None:
        self._stopping.set()
        if self._session is not None:
            self._session.wind_down()

    async def wait_for_end(self) -> None:
        await self._ended.wait()

    @contextmanager
    def ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failure = self._failure or error
            self.stop()

    async def stay_connected(self, inputs: Any, journal: Any) -> None:
        """A fenced producer, a lost broker or a timeout all end in joining the group again."""
        with self.ending_on_error():
            while not self._stopping.is_set():
                try:
                    await self._run_session(inputs, journal)
                except Exception as raised:
                    await self._recover(_cause(raised))
        self._ended.set()

    async def accept(self, events: Sequence[Event], rejected: Sequence[DeadLetter]) -> None:
        if (session := self.session) is None:
            raise TrainrecError("Kafka cannot be reached; try again")
        ends = None
        async with session.step():
            ends = await session.intake.accept(events, rejected, is_import=self._is_importing)
        if ends is None:
            raise TrainrecError(f"Kafka did not take the events: {session.problem}")
        await session.replica.wait_until_folded(ends, _POST_SECONDS)

    @asynccontextmanager
    async def importing(self) -> AsyncIterator[None]:
        self._is_importing = True
        try:
            yield
        finally:
            self._is_importing = False

    def not_ready(self) -> str | None:
        if (session := self.session) is None:
            return "not connected to Kafka" + (f": {self._trouble[1][-1]}" if self._trouble else "")
        if problem := session.watch.problem or self.activity.overdue():
            return problem
        if not (session.owner.is_serving or session.owner.has_just_served):
            return "taking over partitions"
        if self._trouble and not session.has_worked:
            return f"trying again after {self._trouble[1][-1]}"
        return "catching up on a backlog" if session.owner.is_catching_up else None

    def not_alive(self) -> str | None:
        if self._session and time.monotonic() - self._session.owner.stepped_at > _STUCK_SECONDS:
            return "the recommending agent has stopped making progress"
        return None

    async def _run_session(self, inputs: Any, journal: Any) -> None:
        async with open_session(self.config, self.engine, self.activity) as session:
            if self._trouble:
                await session.intake.probe()
            self._session = session
            try:
                if not self._stopping.is_set():
                    await session.feed(inputs, journal)
            finally:
                self._session = None
                # A send that always fails must end the worker.
                if session.has_worked:
                    self._trouble = None

    async def _recover(self, error: BaseException) -> None:
        if not clients.can_retry(error):
            raise error from None
        patience, problem = self.config.broker_timeout_seconds, clients.explain(error)
        # A later error may only follow from an earlier one, so the last few kinds are all named.
        since, earlier = self._trouble or (time.monotonic(), ())
        self._trouble = since, tuple(dict.fromkeys((*earlier, problem)))[-4:]
        if time.monotonic() - self._trouble[0] >= patience:
            raise TrainrecError(
                f"could not work with Kafka at {self.config.broker} for {patience:g} seconds: "
                + "; ".join(self._trouble[1])
            )
        log.warning("connecting again after %s", problem)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), 0.5)


def _log_stray_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A closed client leaves futures with the Kafka error that has been reported already."""
    if (error := context.get("exception")) is None:  # Such as a task of a client that was cut off.
        log.debug("%s", context["message"])
    elif not isinstance(error, clients.TRANSIENT):
        log.error("an error went unhandled", exc_info=error)


def _cause(error: BaseException) -> BaseException:
    """Of errors raised together, one that connecting again cannot cure, if there is any."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    return min(map(_cause, error.exceptions), key=clients.can_retry)
