"""Compiling every kernel before a service needs it: later, that would hold up its heartbeat."""

import asyncio
import hashlib
import shutil
import sys
from asyncio.subprocess import DEVNULL
from pathlib import Path

import trainrec_state
from streams.service.child import POLITE, child
from trainrec_state.engine import Engine
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact, wall_time
from trainrec_state.numeric import machine_code
from trainrec_state.numeric.compiled import MANY_FACTS, Kernel, always_compile
from trainrec_state.numeric.helping import end_with_parent
from trainrec_state.numeric.rehearsing import rehearsal

# Kernels that run as Python keep up with a state, and with a post, of up to this many facts.
_FEW_FACTS = MANY_FACTS // 6
_TINY_LOG: list[dict[str, object]] = [
    {"type": "training.upserted", "training_id": "a", "skills": ["s"], "language": "en"},
    {"type": "question.upserted", "question_id": "q", "skills": ["s"]},
    {"type": "assessment.result", "learner_id": "l", "question_id": "q", "score": 0},
    {"type": "goal.set", "learner_id": "l", "skills": ["s"]},
    {"type": "training.completed", "learner_id": "m", "training_id": "b"},
    # This one comes once the paths are sent, so that a path is checked and kept.
    {"type": "resource.viewed", "learner_id": "l", "training_id": "a", "fraction": 0.5},
]


def warm_up(engine: Engine) -> None:
    """A state's own learners may not yet have the answers, goals or versions that some need."""
    facts = [to_fact(EVENT.validate_python(one | {"at": 10**9})) for one in _TINY_LOG]
    scratch = engine.folder / "warming"  # The one place that is sure to be writable.
    shutil.rmtree(scratch, ignore_errors=True)
    with rehearsal(), Engine(scratch, engine.settings) as tiny:
        for some in (facts[:-1], facts[-1:]):
            tiny.ingest(some)
            while delivery := tiny.outbox.due(tiny.moment(None)):
                tiny.outbox.delivered(delivery)
    shutil.rmtree(scratch)
    engine.warm_up(wall_time())
    if mark := _mark(engine):
        mark.touch()


class Warming:
    """On first use a small service answers at once, while another process compiles."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._done = engine, asyncio.Event()

    def begin(self, engine: Engine) -> None:
        mark = _mark(engine)
        if mark and not mark.exists() and engine.changes <= _FEW_FACTS and Kernel.is_python_allowed:
            Kernel.is_compiling_elsewhere = True
        else:
            warm_up(engine)
            self._done.set()

    async def finish(self) -> None:
        if self._done.is_set():
            return
        try:
            async with child(__name__, self._engine.folder, POLITE, DEVNULL) as process:
                await process.wait()
            always_compile()
            warm_up(self._engine)  # It loads them, or compiles if that process has failed.
        finally:
            self._done.set()
            shutil.rmtree(self._engine.folder / "warming", ignore_errors=True)

    async def make_room(self, facts: int) -> None:
        """Much work waits for the compiled kernels."""
        if self._engine.changes + facts > _FEW_FACTS:
            await self._done.wait()


def _mark(engine: Engine) -> Path | None:
    """A file that is there once this code has been warmed up for these settings."""
    settings = engine.settings.method, engine.settings.planner, engine.settings.path_length > 0
    digest = hashlib.sha256(f"{sys.version} {settings}".encode())
    for source in sorted(Path(trainrec_state.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    folder = machine_code.folder()
    return folder and folder / f"warm-{digest.hexdigest()[:12]}"


if __name__ == "__main__":
    end_with_parent()
    with Engine(sys.argv[1], read_only=True) as reader:
        warm_up(reader)
