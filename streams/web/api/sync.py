"""Tonight's exports in, and what differed out."""

import asyncio
import shutil
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from itertools import repeat
from pathlib import Path

from aiohttp import web
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from streams.readers.kinds import KINDS
from streams.readers.option_texts import TableOptions
from streams.readers.sync.report import DEFAULT_SOURCE, SourceName, SyncRequest
from streams.service import Service
from streams.web.inputs import JSON, Input, read_query
from streams.web.pacing import paced
from streams.web.replies import Refusal, Reply, reply
from streams.web.sync_process import BAD_OPTIONS, LETTER, PlanHeading, SyncJob
from streams.web.sync_progress import SyncProgress
from streams.web.uploads import save_uploads
from streams.web.views import Views
from trainrec_state.errors import TrainrecError
from trainrec_state.events import EVENT, Event
from trainrec_state.messages import DeadLetter
from trainrec_state.store.metadata import POSITIONS

_UPLOADS = "sync/uploads"
_MAX_LINE_BYTES = 16 * 1024**2
_PATIENCE_SECONDS = 60
# A ready worker can still be a batch behind. It has caught up once a few polls bring nothing,
# or on a stream that never rests, after long enough to fold any backlog that counts as ready.
_QUIET_SECONDS, _RESTLESS_SECONDS = 0.4, 3


class SourceQuery(Input):
    source: SourceName = Field(DEFAULT_SOURCE, description="Whose whole truth the files are.")


class SyncQuery(SourceQuery):
    dry_run: bool = Field(False, description="Only report.")
    force: bool = Field(False, description="Go ahead however many rows would be removed.")


class SyncForm(BaseModel):
    files: list[bytes] = Field(description="CSV, xlsx or JSON, plain or gzipped.")
    options: TableOptions = Field(default_factory=TableOptions)


class TableFields(Reply):
    required: list[str]
    all: list[str]


class SyncState(Reply):
    progress: SyncProgress
    fields: dict[str, TableFields]


async def put_sync(views: Views, request: web.Request) -> web.Response:
    """Make the state agree with a source's exports.

    The reply comes once the differences are durable. Sending the same files again changes nothing.
    """
    asked, service = SyncRequest(**vars(read_query(request, SyncQuery))), views.service
    progress = views.sync_progress
    async with (
        _uploaded(views, request, asked) as (job, folder),
        _comparing(job, folder) as process,
    ):
        heading = PlanHeading.model_validate_json(await _line_from(process))
        if heading.goes_ahead:
            service.engine.note_zone(heading.timezone)
            await _apply(service, process, heading, progress)
            heading.report.catalog_problems = await views.finish(views.reports.problems())
    return reply(heading.report, 409 if heading.report.stopped else 200)


async def put_changes(views: Views, request: web.Request) -> web.Response:
    """A dry run whose `examples` hold every change."""
    asked = SyncRequest(read_query(request, SourceQuery).source, dry_run=True)
    async with _uploaded(views, request, asked) as (job, folder):
        job.whole_report = folder / ".report"
        async with _comparing(job, folder) as process:
            await _line_from(process)
        body = await asyncio.to_thread(job.whole_report.read_bytes)
    return web.Response(body=body, content_type=JSON)


async def get_sync(views: Views, request: web.Request) -> web.Response:
    """How far this process's sync has come, and what each kind of table can hold."""
    kinds = {kind.name: TableFields(required=kind.required, all=[*kind.headers]) for kind in KINDS}
    return reply(SyncState(progress=views.sync_progress, fields=kinds))


def remove_uploads(state: Path) -> None:
    """A service that is killed leaves them, and no erasure would reach them."""
    shutil.rmtree(state / _UPLOADS, ignore_errors=True)


@asynccontextmanager
async def _uploaded(
    views: Views, request: web.Request, asked: SyncRequest
) -> AsyncIterator[tuple[SyncJob, Path]]:
    state, aliases = views.engine.folder.resolve(), views.service.config.aliases
    progress = views.sync_progress
    with _upload_folder(state) as folder:
        try:
            progress.stage = "uploading"
            files, options = await save_uploads(request, folder)
            progress.stage = "comparing"
            await _caught_up(views.service)
            aliases = aliases and aliases.resolve()
            yield (
                SyncJob(state=state, files=files, options=options, aliases=aliases, request=asked),
                folder,
            )
        finally:
            progress.stage, progress.done, progress.total = "idle", 0, 0


@contextmanager
def _upload_folder(state: Path) -> Iterator[Path]:
    """Beside the state, which is as private."""
    folder = state / _UPLOADS
    folder.parent.mkdir(exist_ok=True, mode=0o700)
    try:
        held = FileLock(folder.parent / "lock", 0).acquire()
    except Timeout:
        raise Refusal(503, "another sync is under way; try again", {"Retry-After": "10"}) from None
    with held:
        remove_uploads(state)
        folder.mkdir()
        try:
            yield folder
        finally:
            remove_uploads(state)


async def _caught_up(service: Service) -> None:
    started = ready_since = time.monotonic()
    while True:
        positions, problem = service.engine.get(POSITIONS), service.not_ready()
        if not (problem or positions):
            return
        await asyncio.sleep(_QUIET_SECONDS)
        if problem := problem or service.not_ready():
            if (ready_since := time.monotonic()) > started + _PATIENCE_SECONDS:
                raise TrainrecError(f"the state may be out of date ({problem}); try again")
        elif (
            positions == service.engine.get(POSITIONS)
            or time.monotonic() > ready_since + _RESTLESS_SECONDS
        ):
            return


@asynccontextmanager
async def _comparing(job: SyncJob, folder: Path) -> AsyncIterator[asyncio.subprocess.Process]:
    pipe, command = asyncio.subprocess.PIPE, [sys.executable, "-P", "-m", SyncJob.__module__]
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, limit=_MAX_LINE_BYTES
    )
    try:
        assert process.stdin
        process.stdin.write(job.model_dump_json().encode() + b"\n")
        yield process
        await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate(b"")


async def _apply(
    service: Service,
    process: asyncio.subprocess.Process,
    heading: PlanHeading,
    progress: SyncProgress,
) -> None:
    progress.stage, progress.total = "applying", heading.report.events
    async with service.importing() if heading.is_first_import else nullcontext():
        while any(batch := await _batch_from(process)):
            await service.accept(*batch)
            progress.done += len(batch[0])
        progress.stage = "recommending"
    assert process.stdin
    process.stdin.write(b"\n")


async def _batch_from(process: asyncio.subprocess.Process) -> tuple[list[Event], list[DeadLetter]]:
    events, letters = list[Event](), list[DeadLetter]()
    async for _ in paced(repeat(None)):
        if not (line := await _line_from(process)):
            break
        if line.startswith(LETTER):
            letters.append(DeadLetter.model_validate_json(line.removeprefix(LETTER)))
        else:
            events.append(EVENT.validate_json(line))
    return events, letters


async def _line_from(process: asyncio.subprocess.Process) -> bytes:
    assert process.stdout and process.stderr
    if (line := await process.stdout.readline()).endswith(b"\n"):
        return line[:-1]
    reason = (await process.stderr.read()).decode(errors="replace").strip()[-2000:]
    if (status := await process.wait()) == BAD_OPTIONS:
        raise Refusal(400, reason)
    raise TrainrecError(f"the comparison failed: {reason or f'exit status {status}'}")
