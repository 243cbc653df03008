"""Fitting models beside a live stream, in a process of its own that reads the same state."""

import asyncio
import logging
import os
import sys
import time
from typing import NamedTuple

from streams.service.activity import Activity
from trainrec_state.engine import Engine
from trainrec_state.store.metadata import FITTED_AT

log = logging.getLogger(__name__)

# While the facts are few they grow fast, so a fit does not wait for the timer.
_EARLY_GROWTH = 0.5
_LEAST_SECONDS_APART = 5
_RETRY_SECONDS = 60
# A fit's stages each free large arrays, which glibc would keep, and huge pages round all up.
_THRIFTY = {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(8 << 20),
    "NUMPY_MADVISE_HUGEPAGE": "0",
}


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

    async def fit(self) -> Fit | None:
        """A new model, or None if the fit failed. The one in service then stays."""
        changes = self._engine.changes
        command = [
            sys.executable,
            "-P",
            "-m",
            "streams.service.fit",
            str(self._engine.folder),
        ]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=_THRIFTY | os.environ
        )
        assert process.stdout and process.stderr
        try:
            model, errors = await asyncio.gather(process.stdout.read(), process.stderr.read())
            status = await process.wait()
        finally:
            if process.returncode is None:
                process.kill()
                await process.communicate(b"")
        wait = _RETRY_SECONDS if status else _LEAST_SECONDS_APART
        self._not_before = time.monotonic() + min(wait, self._interval)
        self._activity.refreshes.labels("failed" if status else "fitted").inc()
        if status:
            reason = errors.decode(errors="replace").strip()[-2000:] or f"exit status {status}"
            text = f"the refresh failed, so the model in service stays: {reason}"
            self._activity.report("failed_refresh", text)
            return None
        return Fit(model, changes, time.time())
