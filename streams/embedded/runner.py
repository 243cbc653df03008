"""A run treats its input as one backlog: fold it all, fit the model, then answer each learner."""

import time
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

from more_itertools import chunked, spy
from rich.progress import Progress

from streams.embedded.output import OutputFiles
from streams.readers.aliases import Aliases
from streams.readers.repeats import Repeats
from streams.service.letters import keep_letters
from streams.summary import BATCH_EVENTS, Refused, Summary
from trainrec_state.engine import Engine
from trainrec_state.errors import describe
from trainrec_state.facts.fact import Fact, wall_time
from trainrec_state.outbox.answering import Moment
from trainrec_state.store.metadata import ANSWERED_UNTIL, FITTED_AT

# A run that adds less than this share to the facts keeps the model that it finds.
_REFIT_GROWTH = 0.01
# So many events are likely to hold enough completions to fit the ranker on.
_WORTH_COMPILING = 2000


def merge_aliased(engine: Engine, aliases: Aliases) -> int:
    """Move what is stored under an alias. Returns how many facts that took."""
    merges = engine.merges(aliases.learners)
    return engine.ingest(merges, now=wall_time()) if merges else 0


def run(
    engine: Engine,
    inputs: Iterable[Fact | Refused],
    out: Path | None,
    progress: Progress,
    as_of: datetime | None = None,
    *,
    is_replay: bool = False,
    refit_growth: float = _REFIT_GROWTH,
    aliases: Aliases | None = None,
    repeats: Repeats | None = None,
) -> Summary:
    summary, output = Summary(), OutputFiles(engine, out)
    aliases = aliases or Aliases()
    summary.applied = merge_aliased(engine, aliases)
    is_import = is_replay or not (as_of or engine.get(ANSWERED_UNTIL))
    live_after = engine.moment(as_of, is_import=is_import).history_until
    head, inputs = spy(inputs, _WORTH_COMPILING)
    with engine.compiling_ahead() if len(head) == _WORTH_COMPILING else nullcontext():
        for batch in chunked(inputs, BATCH_EVENTS):
            facts, letters = summary.sort(batch)
            output.reject(letters, is_read_again=True)
            keep_letters(engine, letters, aliases)
            applied = engine.ingest(facts, now=wall_time(), live_after=live_after)
            summary.applied += applied
            summary.repeated += len(facts) - applied
        if repeats:
            summary.repeated += repeats.events
            summary.skipped += repeats.skipped
            repeats.save()
        summary.missed_erasures = engine.missed_erasures
        _refit(engine, refit_growth, summary, progress)
        _answer(engine, engine.moment(as_of, is_import=is_import), output, summary, progress)
    output.finish()
    summary.catalog_problems = engine.reports.catalog_problems()
    return summary


def _refit(engine: Engine, growth: float, summary: Summary, progress: Progress) -> None:
    if engine.model_is_stale(growth) or engine.model_holds_erased():
        task = progress.add_task("Fitting the model", total=None)
        if error := engine.try_refresh():
            summary.failures.append(f"the fit failed, so the model in service stays: {error}")
        else:
            engine.set(FITTED_AT.to(time.time()))
        progress.update(task, total=1, completed=1)


def _answer(
    engine: Engine, moment: Moment, output: OutputFiles, summary: Summary, progress: Progress
) -> None:
    total = engine.outbox.waiting
    task = progress.add_task("Recommending", total=total)
    while delivery := engine.outbox.due(moment):
        output.send(delivery)
        for part in delivery.answers.parts:
            summary.messages[part.topic] += len(part.keys)
        for failure in delivery.answers.failures:
            summary.failures.append(f"a learner's messages could not be made: {describe(failure)}")
        progress.update(task, completed=total - engine.outbox.waiting)
