"""A sync of a state folder, by the wall clock."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.progress import Progress

from streams.config import Config
from streams.embedded.runner import merge_aliased, run
from streams.readers import ReadOptions
from streams.readers.sync.plan import SyncPlan
from streams.readers.sync.report import SyncReport, SyncRequest
from streams.summary import Summary
from trainrec_state.engine import Engine, holds_state
from trainrec_state.store.metadata import ANSWERED_UNTIL, LIVE

# A fit costs several nights' worth of changes, and so few hardly move it.
_REFIT_GROWTH = 0.1


def sync_folder(
    state: Path,
    config: Config,
    files: Sequence[Path],
    reading: ReadOptions,
    request: SyncRequest,
    out: Path | None,
    progress: Progress,
) -> tuple[SyncReport, Summary]:
    task = progress.add_task("Comparing", total=None)
    if request.dry_run:
        with TemporaryDirectory(prefix="trainrec-") as empty:
            is_held = holds_state(state)
            with Engine(state if is_held else empty, config, read_only=is_held) as engine:
                return SyncPlan(engine, files, reading, request).report, Summary()
    with Engine(state, config) as engine:
        engine.check_local()
        merge_aliased(engine, reading.aliases)
        plan = SyncPlan(engine, files, reading, request)
        if not plan.goes_ahead:
            return plan.report, Summary()
        progress.update(task, description="Applying")
        engine.set(LIVE.to(True))
        engine.note_zone(str(reading.timezone))
        summary = run(
            engine,
            chain(plan.letters, plan.facts()),
            out,
            progress,
            datetime.now(UTC),
            is_replay=plan.is_first_import or not engine.get(ANSWERED_UNTIL),
            refit_growth=_REFIT_GROWTH,
            aliases=reading.aliases,
        )
        plan.remember(engine)
        plan.report.catalog_problems = summary.catalog_problems
    return plan.report, summary
