"""`trainrec serve`: the engine behind HTTP, with the wall clock and no broker."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import click

from streams.config import Config
from streams.embedded.output import OutputFiles
from streams.service.activity import Activity
from streams.service.logs import describe, start_logging
from streams.service.purging import keep_purging
from streams.service.refreshing import Refresher
from streams.service.warming import warm_up
from streams.web import address_of, check_exposure, start_web
from trainrec_state.engine import LEARNERS_AT_ONCE, Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.triggers import Trigger
from trainrec_state.messages import DeadLetter
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.store.database import Batch

log = logging.getLogger(__name__)

# One piece of work is small enough that a request does not notice waiting behind it.
_LEARNERS_A_PIECE = 16
_FACTS_A_PIECE = 500
# Long enough for a waiting request to pass through the several turns of the loop that it needs.
_PAUSE_SECONDS = 0.001
_TICK_SECONDS = 0.25
_OWED = "review_owed"


def serve(state: Path, config: Config, out: Path | None) -> None:
    """Serve until SIGINT or SIGTERM."""
    check_exposure(config)
    start_logging(config.log_level)
    with _PacedEngine(state, config) as engine:
        asyncio.run(EmbeddedService(engine, config, out).run())


class _PacedEngine(Engine):
    """A drain would review every learner in one go. This notes the review for the service."""

    reviews_asked = 0

    def review(
        self, now: int, at: int, skip: Callable[[str], bool], size: int = LEARNERS_AT_ONCE
    ) -> Iterator[list[Trigger]]:
        self.reviews_asked += 1
        with self.database.batch() as batch:
            batch.note(_OWED, at)
        return iter(())

    def owed_review(self, now: int, at: int) -> Iterator[list[Trigger]]:
        return super().review(now, at, lambda _: False, _LEARNERS_A_PIECE)


class EmbeddedService:
    def __init__(self, engine: _PacedEngine, config: Config, out: Path | None) -> None:
        self.config = config
        self.engine: Engine = engine
        self.activity = Activity(engine)
        self._paced = engine
        self._output = OutputFiles(engine.database, out)
        self._stop = asyncio.Event()
        self._is_warm = False
        self._failure: Exception | None = None

    async def run(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels this task instead.
                asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        runner = await start_web(self)
        tasks: list[asyncio.Task[None]] = []
        try:
            self._start()
            click.echo(f"The console is at {address_of(runner)} (Ctrl-C stops it)")
            jobs = self._tend(), self._refresh(), keep_purging(self.engine.database)
            tasks = [asyncio.create_task(job) for job in jobs]
            for task in tasks:
                task.add_done_callback(self._task_ended)
            await self._stop.wait()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await runner.cleanup()
        if self._failure is not None:
            raise TrainrecError(f"stopped: {describe(self._failure)}")
        database = self.engine.database
        with database.batch() as batch:  # Whichever runner comes next finishes the review.
            batch.note("review_at", database.note(_OWED, 0))
        self._output.finish()

    async def accept(self, facts: Sequence[Fact], rejected: Sequence[DeadLetter]) -> None:
        started = time.monotonic()
        pieces = list(_pieces(facts))
        for place, piece in enumerate(pieces or [[]], 1):
            if place > 1:
                await asyncio.sleep(_PAUSE_SECONDS)
            if problem := self.not_alive():
                raise TrainrecError(problem)
            try:
                if place == 1:
                    self._output.reject(list(rejected), final=True)
                    self.activity.rejected(rejected)
                if piece:
                    # Syncing the log once covers the earlier pieces too.
                    folded = self.engine.ingest(piece, sync=place == len(pieces))
                    self.activity.folded(folded.applied, len(piece))
                    self._drain()
            except Exception as error:
                self._fail(error)
                raise TrainrecError(describe(error)) from None
        self.activity.latency.observe(time.monotonic() - started)

    def not_ready(self) -> str | None:
        return self.not_alive() or (None if self._is_warm else "warming up")

    def not_alive(self) -> str | None:
        return None if self._failure is None else describe(self._failure)

    def _start(self) -> None:
        with self.engine.database.batch() as batch:
            batch.note("live", True)
        warm_up(self.engine, _now())
        self._drain()
        self._is_warm = True

    def _drain(self) -> None:
        now = _now()
        self.engine.drain(self._deliver, now, self.engine.history_until(now))

    def _deliver(self, outgoing: list[Outgoing], batch: Batch) -> None:
        self._output.deliver(outgoing, batch)
        self.activity.sent(outgoing)

    async def _tend(self) -> None:
        engine = self.engine
        while True:
            if engine.expiry_review_is_due(_now()):
                self._drain()
            if at := engine.database.note(_OWED):
                self.activity.reviewing.set(1)
                await self._review(at)
                self.activity.reviewing.set(0)
            await asyncio.sleep(_TICK_SECONDS)

    async def _review(self, at: int) -> None:
        engine, asked = self._paced, self._paced.reviews_asked
        for found in engine.owed_review(_now(), at):
            if found:
                outgoing = engine.recommender.respond(found, _now(), 0)
                with engine.database.batch() as batch:
                    self._deliver(outgoing, batch)
                    engine.confirm(batch, outgoing)
            await asyncio.sleep(_PAUSE_SECONDS)
        if engine.reviews_asked == asked:  # Otherwise the rules changed again on the way.
            with engine.database.batch() as batch:
                batch.note(_OWED, 0)

    async def _refresh(self) -> None:
        refresher = Refresher(self.engine, self.activity, self.config.refresh_seconds)
        while True:
            if refresher.is_due() and (fit := await refresher.fit()):
                fit.adopt(self.engine)
            await asyncio.sleep(_TICK_SECONDS)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._stop.set()


def _now() -> int:
    return time.time_ns() // 1000


def _pieces(facts: Sequence[Fact]) -> Iterator[list[Fact]]:
    """The catalogue, retractions and erasures, then each learner's facts side by side.

    The state does not depend on the order, and this one gives a learner one message for a post.
    """
    if records := [fact for fact in facts if fact.kind >= Kind.TRAINING]:
        yield records
    piece: list[Fact] = []
    learners = 0
    rest = sorted(
        (fact for fact in facts if fact.kind < Kind.TRAINING), key=attrgetter("learner_id")
    )
    for _, own in groupby(rest, lambda fact: fact.learner_id or fact.object_id):
        piece += own
        learners += 1
        if learners == _LEARNERS_A_PIECE or len(piece) >= _FACTS_A_PIECE:
            yield piece
            piece, learners = [], 0
    if piece:
        yield piece
