"""A process that works beside a service, gives way to it, and does not outlive it."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

# The first still gets its turn on a busy machine. The second runs only on a core that is idle.
POLITE, LOWEST = 3, 19


@asynccontextmanager
async def child(module: str, state: Path, niceness: int, output: int) -> AsyncIterator[Process]:
    """The module must call `end_with_parent`, which watches its standard input."""
    command = sys.executable, "-P", "-m", module, state
    environment = {"NUMPY_MADVISE_HUGEPAGE": "0"} | os.environ  # They round every array up.
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=output, stderr=output, env=environment
    )
    try:
        if sys.platform != "win32":
            with suppress(OSError):  # Set from here, it holds for the imports too.
                os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + niceness)
        yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate(b"")
