"""The process that compares a service's uploads with its state, so that the service never waits.

It is given a `SyncJob` as a line of JSON. It writes a `PlanHeading`, then dead letters and events,
a line each, in batches that end with an empty line. Once a further line tells it that they are
applied, it fills the cache.
"""

import gc
import os
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from pathlib import Path

from more_itertools import chunked, constrained_batches
from pydantic import BaseModel, ValidationError

from streams.admission import encode_event
from streams.readers.aliases import Aliases
from streams.readers.option_texts import TableOptions
from streams.readers.sync.plan import SyncPlan
from streams.readers.sync.report import EXAMPLES_OF_EACH, SyncReport, SyncRequest
from streams.web.inputs import invalid_input
from trainrec_state.engine import Engine
from trainrec_state.errors import describe

LETTER = b"!"
BAD_OPTIONS = 2
_BATCH = 1000
# Each batch that regroups trainings reads every history, so there should be few.
_CATALOGUE_BATCH = 10_000


class SyncJob(BaseModel):
    state: Path
    files: list[Path]
    options: Path | None
    aliases: Path | None
    request: SyncRequest
    # Where to write the report instead, with every change.
    whole_report: Path | None = None


class PlanHeading(BaseModel):
    report: SyncReport
    goes_ahead: bool
    is_first_import: bool
    timezone: str


def main() -> None:
    job, applied = SyncJob.model_validate_json(sys.stdin.buffer.readline()), threading.Event()
    threading.Thread(target=_follow_parent, args=[applied], daemon=True).start()
    try:
        given = TableOptions.model_validate_json(job.options.read_bytes() if job.options else "{}")
    except ValidationError as error:
        print(f"options: {invalid_input(error)}", file=sys.stderr)
        sys.exit(BAD_OPTIONS)
    reading = given.reading()
    reading = replace(reading, aliases=reading.aliases or Aliases.load(job.aliases))
    with Engine(job.state, read_only=True) as engine:
        most = inf if job.whole_report else EXAMPLES_OF_EACH
        plan = SyncPlan(engine, job.files, reading, job.request, most)
    if job.whole_report:
        job.whole_report.write_text(plan.report.model_dump_json(), "utf-8")
        return print(flush=True)
    sys.stdout.buffer.writelines(line + b"\n" for line in _lines(plan, given.timezone))
    sys.stdout.buffer.flush()
    if plan.goes_ahead and applied.wait():
        with Engine(job.state, read_only=True) as engine:
            plan.remember(engine)


def _lines(plan: SyncPlan, timezone: str) -> Iterator[bytes]:
    heading = PlanHeading(
        report=plan.report,
        goes_ahead=plan.goes_ahead,
        is_first_import=plan.is_first_import,
        timezone=timezone,
    )
    yield heading.model_dump_json().encode()
    if not plan.goes_ahead:
        return
    for letters in chunked(plan.letters, _BATCH):
        yield from (LETTER + letter.model_dump_json().encode() for letter in letters)
        yield b""
    for events in chunked(plan.general_events, _CATALOGUE_BATCH):
        yield from map(encode_event, events)
        yield b""
    # A learner's events stay together, so that no message tells of half a correction.
    for learners in constrained_batches(plan.learners_events(), _BATCH, strict=False):
        yield from (encode_event(event) for events in learners for event in events)
        yield b""
    yield b""


def _follow_parent(applied: threading.Event) -> None:
    while os.read(0, 1):
        applied.set()
    os._exit(1)


if __name__ == "__main__":
    gc.disable()
    if hasattr(os, "nice"):
        os.nice(3)
    try:
        main()
    except Exception as error:
        sys.exit(describe(error))
