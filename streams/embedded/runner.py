"""A run treats its input as one backlog: fold it all, fit the model, then answer each learner."""

import heapq
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from rich.progress import Progress

from streams.embedded.output import OutputFiles
from streams.readers import ReadOptions, Skipped, read_events
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.events import EVENT_TYPES, Event, TrainingUpserted
from trainrec_state.facts import Fact, to_fact
from trainrec_state.messages import DeadLetter
from trainrec_state.outgoing import Outgoing
from trainrec_state.store.database import Batch

BATCH_EVENTS = 10_000
# A run that adds less than this share to the facts keeps the model that it finds.
_REFIT_GROWTH = 0.01
_REJECTS_SHOWN = 5
_EVENT_TYPES = frozenset(EVENT_TYPES)
_LEARNER_EVENT_TYPES = frozenset(kind for kind in EVENT_TYPES if kind.topic != "catalog")
# Each holds a file handle, and a workbook or a JSON document also its whole content.
_FILES_AT_ONCE = 8

Item = TypeVar("Item")
Refused = DeadLetter | Skipped | TrainrecError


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


def read_files(
    files: Sequence[Path], reading: ReadOptions, progress: Progress, trainings: Iterable[str] = ()
) -> Iterator[Event | Refused]:
    """What files hold. One that cannot be read gives its error, and the rest go on.

    Files are read side by side, in time order, since an event that extends a history is several
    times cheaper than one that falls into it. The catalogue at the top of each comes first.
    """
    listed = set(trainings)
    reading = replace(reading, is_training=listed.__contains__)
    size = sum(path.stat().st_size for path in files if path.is_file())
    task = progress.add_task("Reading", total=size or None)

    def read(path: Path) -> Iterator[Event | Refused]:
        try:
            for outcome in read_events(path, reading, lambda done: progress.advance(task, done)):
                if type(outcome) is TrainingUpserted:
                    listed.add(outcome.training_id)
                yield outcome
        except TrainrecError as error:
            yield error

    for start in range(0, len(files), _FILES_AT_ONCE):
        begun = []
        for items in map(read, files[start : start + _FILES_AT_ONCE]):
            for item in items:
                if _learner_time(item):
                    begun.append(chain([item], items))
                    break
                yield item
        yield from heapq.merge(*begun, key=_learner_time)


def _learner_time(item: Event | Refused) -> float:
    """0 for what is no learner's event, which need not wait its turn."""
    return item.at.timestamp() if type(item) in _LEARNER_EVENT_TYPES else 0  # type: ignore[union-attr]


def as_facts(inputs: Iterable[Event | Refused]) -> Iterator[Fact | Refused]:
    for item in inputs:
        yield to_fact(item) if type(item) in _EVENT_TYPES else item  # type: ignore[arg-type,misc]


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
    history_until = engine.history_until(previous) if previous else engine.knowledge.clock
    task = progress.add_task("Recommending", total=None)
    engine.drain(
        deliver,
        engine.now(as_of),
        history_until,
        lambda done, total: progress.update(task, completed=done, total=total),
    )
    output.finish()
    summary.catalog_problems = engine.advisor.rules.problems()
    return summary
