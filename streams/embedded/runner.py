"""A run treats its input as one backlog: fold it all, fit the model, then answer each learner."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

from rich.progress import Progress

from streams.embedded.output import OutputFiles
from streams.readers import Skipped
from streams.readers.merging import Refused
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact
from trainrec_state.messages import DeadLetter
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.store.database import Batch

BATCH_EVENTS = 10_000
# A run that adds less than this share to the facts keeps the model that it finds.
_REFIT_GROWTH = 0.01
_REJECTS_SHOWN = 5

Item = TypeVar("Item")


@dataclass
class Summary:
    applied: int = 0
    repeated: int = 0
    rejected: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    messages: Counter[str] = field(default_factory=Counter)
    first_rejects: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    catalog_problems: list[str] = field(default_factory=list)

    def sort(self, inputs: Iterable[Item | Refused]) -> tuple[list[Item], list[DeadLetter]]:
        """Pick out the sound items and the dead letters, and count all that is not sound."""
        sound: list[Item] = []
        letters = []
        for item in inputs:
            if type(item) is DeadLetter:
                letters.append(item)
                self.rejected += 1
                if self.rejected <= _REJECTS_SHOWN:
                    self.first_rejects.append(f"{item.source}: {item.error}")
            elif type(item) is Skipped:
                self.skipped[item.reason] += 1
            elif isinstance(item, TrainrecError):
                self.unreadable.append(str(item))
            else:
                sound.append(item)  # type: ignore[arg-type]
        return sound, letters


def run(
    engine: Engine,
    inputs: Iterable[Fact | Refused],
    out: Path | None,
    progress: Progress,
    as_of: datetime | None = None,
) -> Summary:
    summary = Summary()
    output = OutputFiles(engine.database, out)
    remaining = iter(inputs)
    while batch := list(islice(remaining, BATCH_EVENTS)):
        facts, letters = summary.sort(batch)
        output.reject(letters)
        applied = engine.ingest(facts).applied
        summary.applied += applied
        summary.repeated += len(facts) - applied

    if engine.model_is_stale(_REFIT_GROWTH):
        task = progress.add_task("Fitting the model", total=None)
        engine.refresh()
        with engine.database.batch() as fitted:
            fitted.note("fitted_at", time.time())
        progress.update(task, total=1, completed=1)

    def deliver(outgoing: list[Outgoing], batch: Batch) -> None:
        output.deliver(outgoing, batch)
        summary.messages.update(message.topic for message in outgoing)

    # All of a first run is history. After that, so is what lies well before the previous run.
    previous = engine.database.note("answered_until")
    history_until = engine.history_until(previous) if previous else engine.state.clock
    task = progress.add_task("Recommending", total=None)
    engine.drain(
        deliver,
        engine.now(as_of),
        history_until,
        lambda done, total: progress.update(task, completed=done, total=total),
    )
    output.finish()
    summary.catalog_problems = engine.recommender.rules.problems()
    return summary
