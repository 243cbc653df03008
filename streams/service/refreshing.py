"""Fitting models beside a live stream, in a process of its own that reads the same state."""

import asyncio
import logging
import time
from asyncio.subprocess import PIPE
from contextlib import suppress
from typing import NamedTuple

from streams.service.activity import Activity
from streams.service.child import LOWEST, POLITE, child
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.numeric.compiled import MANY_FACTS
from trainrec_state.numeric.memory import release_freed
from trainrec_state.store.metadata import FITTED_AT

log = logging.getLogger(__name__)

# While the facts are few they grow fast, so a fit does not wait for the timer.
_EARLY_GROWTH = 0.5
_LEAST_SECONDS_APART = 5
_RETRY_SECONDS = 60
_RELEASE_SECONDS = 1
_WORTH_FLUSHING_BYTES = 6 << 20


class Fit(NamedTuple):
    model: bytes
    changes: int
    fitted_at: float

    def adopt(self, engine: Engine) -> None:
        # Workers count changes apart, and another's clock may be wrong.
        fitted_at = FITTED_AT.to(min(self.fitted_at, time.time()))
        engine.adopt(self.model, min(self.changes, engine.changes), fitted_at)
        log.info("adopted model %s", engine.model.version)


class Refresher:
    def __init__(self, engine: Engine, activity: Activity, interval: float) -> None:
        self._engine = engine
        self._activity = activity
        self._interval = interval
        self._not_before = 0.0

    def is_due(self) -> bool:
        if time.monotonic() < self._not_before:
            return False
        age = self._activity.model_age()
        timer_ran_out = age is None or age >= self._interval
        return self._engine.model_is_stale(0 if timer_ran_out else _EARLY_GROWTH)

    async def fit(self, *, is_awaited: bool = False) -> Fit | None:
        """A new model, or None if the fit failed. The one in service then stays."""
        engine, changes = self._engine, self._engine.changes
        niceness = LOWEST if changes > MANY_FACTS and not is_awaited else POLITE
        async with child("streams.service.fit", engine.folder, niceness, PIPE) as process:
            assert process.stdout and process.stderr
            releasing = asyncio.create_task(_keep_releasing(engine))
            try:
                model, errors = await asyncio.gather(process.stdout.read(), process.stderr.read())
                status = await process.wait()
            finally:
                releasing.cancel()
        wait = _RETRY_SECONDS if status else _LEAST_SECONDS_APART
        self._not_before = time.monotonic() + min(wait, self._interval)
        self._activity.refreshes.labels("failed" if status else "fitted").inc()
        if status:
            reason = errors.decode(errors="replace").strip()[-2000:] or f"exit status {status}"
            text = f"the refresh failed, so the model in service stays: {reason}"
            self._activity.report("failed_refresh", text)
            return None
        return Fit(model, changes, time.time())


async def _keep_releasing(engine: Engine) -> None:
    """Leave the fit what memory the service can spare. It would read the write buffers in too."""
    while True:
        with suppress(TrainrecError):  # The next write fails as well, and says why.
            engine.begin_flush(_WORTH_FLUSHING_BYTES)
        release_freed()
        await asyncio.sleep(_RELEASE_SECONDS)
