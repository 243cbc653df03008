"""`trainrec serve`: the engine behind HTTP, with the wall clock and no broker."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import click
from aiohttp.web import AppRunner
from more_itertools import chunked

from streams.config import Config
from streams.embedded.output import OutputFiles
from streams.embedded.runner import merge_aliased
from streams.service.activity import Activity
from streams.service.letters import keep_letters
from streams.service.logs import start_logging
from streams.service.refreshing import Refresher
from streams.service.running import Pace, purge_erased, start_up
from streams.service.warming import Warming
from streams.web import address_of, check_exposure, console_prepared, start_web
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError, describe
from trainrec_state.events import Event
from trainrec_state.facts.fact import to_fact, wall_time
from trainrec_state.messages import DeadLetter
from trainrec_state.store.metadata import LIVE

# One piece of work is small enough that a request does not notice waiting behind it.
_PIECE_SECONDS = 0.008
# Someone waits for a post, and each piece of it has a fixed cost and several syncs.
_POST_PIECE_SECONDS = 0.025
_LEAST_OF_A_POST, _CHECKS_IN_A_POST = 400, 32
_FACTS_A_PIECE = 1000
_LETTERS_A_PIECE = 200
# Long enough for a waiting request to pass through the several turns of the loop that it needs.
_PAUSE_SECONDS = 0.001
_TICK_SECONDS = 0.25


def serve(state: Path, config: Config, out: Path | None) -> None:
    """Serve until SIGINT or SIGTERM."""
    check_exposure(config)
    start_logging(config.log_level)
    with Engine(state, config) as engine:
        asyncio.run(EmbeddedService(engine, config, out).run())


async def _announce(runner: AppRunner) -> None:
    await console_prepared(runner)
    click.echo(f"The console is at {address_of(runner)} (Ctrl-C stops it)")


class EmbeddedService:
    def __init__(self, engine: Engine, config: Config, out: Path | None) -> None:
        self.config, self.engine, self.activity = config, engine, Activity(engine)
        self._output, self._pace = OutputFiles(engine, out), Pace(engine, _PIECE_SECONDS)
        self._post_pace = Pace(engine, _POST_PIECE_SECONDS, _LEAST_OF_A_POST, _CHECKS_IN_A_POST)
        self._refresher = Refresher(engine, self.activity, config.refresh_seconds)
        self._stop, self._aliases = asyncio.Event(), config.reading().aliases
        self._is_warm = self._is_importing = False
        self._posts, self._warming = 0, Warming(engine)
        self._failure: Exception | None = None

    async def run(self) -> None:
        runner = await start_web(self)
        tasks: list[asyncio.Task[None]] = []
        try:
            self.engine.set(LIVE.to(True))
            merge_aliased(self.engine, self._aliases)
            start_up(self.engine, self._stop.set, self._warming.begin)
            self._is_warm = True
            jobs = self._review, self._refresh, lambda: purge_erased(self.engine)
            tasks = [asyncio.create_task(self._repeat(job)) for job in jobs]
            tasks.append(asyncio.create_task(_announce(runner)))
            tasks.append(asyncio.create_task(self._warming.finish()))
            await self._stop.wait()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await runner.cleanup()
        if self._failure is not None:
            raise TrainrecError(f"stopped: {describe(self._failure)}")
        self._output.finish()

    async def accept(self, events: Sequence[Event], rejected: Sequence[DeadLetter]) -> None:
        """The whole post is folded before anyone is answered, so it is one batch."""
        started = time.monotonic()
        try:
            self._output.reject(list(rejected))
            for letters in chunked(rejected, _LETTERS_A_PIECE):
                keep_letters(self.engine, letters, self._aliases)
                await asyncio.sleep(_PAUSE_SECONDS)
            self.activity.rejected(rejected)
            await self._warming.make_room(len(events))
            with self._posting():
                await self._fold(events)
                await self._answer_waiting()
        except Exception as error:
            self._fail(error)
            raise TrainrecError(describe(error)) from None
        self.activity.latency.observe(time.monotonic() - started)

    @asynccontextmanager
    async def importing(self) -> AsyncIterator[None]:
        """As in a first run: fold it all, fit the model, and then answer everyone as `backfill`."""
        engine, self._is_importing = self.engine, True
        try:
            yield
            is_stale = engine.model_is_stale(growth=1.0)
            if is_stale and (fit := await self._refresher.fit(is_awaited=True)):
                fit.adopt(engine)
        finally:
            self._is_importing = False
        with self._posting():
            await self._answer_waiting()

    def not_ready(self) -> str | None:
        return self.not_alive() or (None if self._is_warm else "warming up")

    def not_alive(self) -> str | None:
        return None if self._failure is None else describe(self._failure)

    @contextmanager
    def _posting(self) -> Iterator[None]:
        """Meanwhile the review stands back, or it would answer the post in its small pieces."""
        self._posts += 1
        try:
            yield
        finally:
            self._posts -= 1

    async def _fold(self, events: Sequence[Event]) -> None:
        # The catalogue goes in one piece, since each regrouping reads every history.
        pieces = [[one for one in events if one.topic == "catalog"]]
        pieces += chunked((one for one in events if one.topic != "catalog"), _FACTS_A_PIECE)
        moment = self.engine.moment(datetime.now(UTC), is_import=self._is_importing)
        for piece in filter(None, pieces):
            if self._failure is not None:
                raise self._failure
            # Syncing the log once covers the earlier pieces too.
            applied = self.engine.ingest(
                list(map(to_fact, piece)),
                now=wall_time(),
                live_after=moment.history_until,
                is_import=moment.is_import,
                sync=piece is pieces[-1],
            )
            self.activity.folded(applied, len(piece))
            if piece is not pieces[-1]:
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _answer_waiting(self) -> None:
        outbox = self.engine.outbox
        while outbox.waiting and self._send_due(self._post_pace) and outbox.waiting:
            await asyncio.sleep(_PAUSE_SECONDS)

    def _send_due(self, pace: Pace) -> bool:
        if delivery := None if self._failure or self._is_importing else pace.due():
            self._output.send(delivery)
            self.activity.sent(delivery)
        return delivery is not None

    async def _review(self) -> None:
        while not self._posts and self._send_due(self._pace):
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _refresh(self) -> None:
        if self._is_importing:
            return
        if self._refresher.is_due() and (fit := await self._refresher.fit()):
            fit.adopt(self.engine)

    async def _repeat(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            while True:
                await job()
                await asyncio.sleep(_TICK_SECONDS)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._stop.set()
