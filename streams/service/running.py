"""Starting and stopping a service, and the pace at which it sends."""

import asyncio
import gc
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from streams.service.warming import warm_up
from trainrec_state.engine import Engine
from trainrec_state.numeric.memory import map_large_arrays
from trainrec_state.outbox.outbox import LEARNERS_AT_ONCE, Delivery

_PURGE_REST_SECONDS = 60
# A command collects seldom and in bulk. Here no event should wait long for a collection.
_GC_THRESHOLDS = 15_000, 2, 1000

# A call costs some milliseconds however few it answers, so smaller pieces would only be slower.
_LEAST_AT_ONCE = 32


def start_up(
    engine: Engine, stop: Callable[[], None], warm: Callable[[Engine], None] = warm_up
) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):  # Windows has no `add_signal_handler`.
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    map_large_arrays()
    warm(engine)
    gc.collect()
    gc.freeze()  # Otherwise each full collection walks all that the imports and the catalogue hold.
    gc.set_threshold(*_GC_THRESHOLDS)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A batch makes many objects that are gone by its end. Do not await in here."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


async def purge_erased(engine: Engine) -> None:
    if await asyncio.to_thread(engine.purge_erased):
        await asyncio.sleep(_PURGE_REST_SECONDS)


class Pace:
    """Takes from the outbox about as much at a time as can be made in `seconds`."""

    def __init__(
        self, engine: Engine, seconds: float, least: int = _LEAST_AT_ONCE, checks: int | None = None
    ) -> None:
        self._engine, self._seconds, self._checks = engine, seconds, checks
        self._least = self._limit = least

    @collector_paused()
    def due(self) -> Delivery | None:
        engine, started = self._engine, time.thread_time()
        is_full = engine.outbox.waiting >= self._limit or engine.outbox.is_reviewing
        moment = engine.moment(datetime.now(UTC))._replace(is_service=True)
        # A small remainder would cost a whole call and a transaction of its own.
        is_near = self._limit < engine.outbox.waiting <= 1.5 * self._limit
        limit = engine.outbox.waiting if is_near else self._limit
        delivery = engine.outbox.due(moment, limit, self._checks)
        ratio = self._seconds / max(time.thread_time() - started, 1e-6)
        if is_full or ratio < 1:
            self._limit = max(self._least, min(int(self._limit * min(ratio, 4)), LEARNERS_AT_ONCE))
        return delivery
