"""The event logs that speed is measured on, and the states that a worker starts them from."""

import argparse
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
from more_itertools import chunked

from benchmarks.cluster import Cluster, WorkerProcess
from streams.admission import encode_event
from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from streams.summary import BATCH_EVENTS
from trainrec_state import Engine, Settings
from trainrec_state.facts.fact import Fact, to_event, to_fact, wall_time
from trainrec_state.store import metadata as m
from trainrec_state.store.database import Database

PAPER_LEARNERS = 118_587
WAVE = 2000
SETTINGS = {"default": {}, "next_frequent": {"method": "next-frequent", "path_length": 0}}
_EARLIER_EVENTS = 200_000


class Input(NamedTuple):
    """An event as an LMS publishes it."""

    topic: str
    learner_id: str
    value: bytes

    @classmethod
    def of(cls, fact: Fact) -> "Input":
        event = to_event(fact)
        return cls(event.topic, fact.learner_id, encode_event(event))

    def dated(self, at: datetime) -> "Input":
        fields = msgspec.json.decode(self.value) | {"at": at}
        return self._replace(value=msgspec.json.encode(fields))


class Workload:
    """A log's last events, some `earlier` ones, and states that hold all before the last.

    Whatever the folder holds already is used again.
    """

    def __init__(self, name: str, data: Path, folder: Path, events: int) -> None:
        self._folder = folder / f"{name}-{events}"
        # One wave more, which only warms a process up.
        _once(self._folder, lambda into: _split(_files_of(name, data, into), events + WAVE, into))
        stored = (self._folder / "events.msgpack").read_bytes()
        self.earlier, self.last = msgspec.msgpack.decode(stored, type=list[list[Input]])

    @contextmanager
    def serving(
        self, broker: str, kind: str, workers: int = 1, **settings: object
    ) -> Iterator[Cluster]:
        """Idle workers on new topics, with every learner's messages on record as sent."""
        state = self._folder / kind
        _once(state, lambda into: self._answer_everyone(broker, kind, into))
        with (
            tempfile.TemporaryDirectory(dir=self._folder) as folder,
            _passing(Cluster(broker, Path(folder), **SETTINGS[kind], **settings)) as cluster,
        ):
            for _ in range(workers):
                _start_copy(state, cluster)
            cluster.settle(1800)
            yield cluster

    def _answer_everyone(self, broker: str, kind: str, into: Path) -> None:
        _clone(self._folder / "history", into)
        with Engine(into, Settings(**SETTINGS[kind])) as engine:
            if engine.model_is_stale(0):
                engine.refresh()
        with _passing(Cluster(broker, into, **SETTINGS[kind])) as cluster:
            worker = cluster.worker(into).start()
            cluster.settle(3600)
            assert worker.stop() == 0, "".join(worker.log[-10:])


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mooccubex")
    parser.add_argument("--events", type=int, default=200_000, help="from the end of the log")
    parser.add_argument(
        "--keep",
        type=Path,
        help="a folder that keeps the prepared events and states for the next time; "
        "empty it after a change to what a state stores",
    )


def in_waves(events: Sequence[Input]) -> list[list[Input]]:
    """With no learner twice in a wave, as far as there are waves, so that each event is scored."""
    waves: list[list[Input]] = [[] for _ in range(max(1, len(events) // WAVE))]
    to_come = Counter(event.learner_id for event in events)
    next_wave: Counter[str] = Counter()
    for place, event in enumerate(events):
        learner = event.learner_id
        # A learner's burst starts early enough for each of its events to get a wave.
        number = max(min(place // WAVE, len(waves) - to_come[learner]), next_wave[learner])
        waves[min(number, len(waves) - 1)].append(event)
        next_wave[learner] = number + 1
        to_come[learner] -= 1
    return waves


def just_happened(events: Sequence[Input]) -> list[Input]:
    """Dated a millisecond apart, up to now. Old events would be history, which is less work."""
    now, apart = datetime.now(UTC), timedelta(milliseconds=1)
    return [event.dated(now + place * apart) for place, event in enumerate(events, -len(events))]


def _files_of(name: str, data: Path, scratch: Path) -> list[Path]:
    if name == "sample":
        return write_organisation(scratch / "files", PAPER_LEARNERS, seed=5)
    if not (files := sorted((data / name).glob("*.csv.gz"))):
        raise SystemExit(f"{data / name} holds no .csv.gz files")
    return files


def _split(files: Iterable[Path], last: int, into: Path) -> None:
    facts = [to_fact(event) for path in files for event in read_events(path)]
    own = sorted(fact for fact in facts if fact.learner_id)
    history = [fact for fact in facts if not fact.learner_id] + own[:-last]
    with Engine(into / "history") as engine:
        for batch in chunked(history, BATCH_EVENTS):
            engine.ingest(batch, now=wall_time())
    parts = own[:-last][-_EARLIER_EVENTS:], own[-last:]
    events = [list(map(Input.of, part)) for part in parts]
    (into / "events.msgpack").write_bytes(msgspec.msgpack.encode(events))


def _once(folder: Path, build: Callable[[Path], None]) -> None:
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        build(unfinished)
        unfinished.rename(folder)


def _clone(state: Path, to: Path) -> None:
    def copy(source: str, target: str) -> None:
        # RocksDB never changes a table file.
        (os.link if source.endswith(".sst") else shutil.copy)(source, target)

    shutil.copytree(state, to, copy_function=copy, dirs_exist_ok=True)


def _start_copy(state: Path, cluster: Cluster) -> WorkerProcess:
    """As if it had been this cluster's worker all along, and had only just fitted its model."""
    worker = cluster.worker()
    _clone(state, worker.state)
    offsets = m.POSITIONS, m.INPUT_POSITIONS, m.ANSWERED, m.ADOPTED_AT, m.TOPIC_IDS
    database = Database(worker.state)
    database.set(*(key.to({}) for key in offsets))
    database.set(m.JOURNAL_ID.to(cluster.topics.journal_id), m.FITTED_AT.to(time.time()))
    database.close()
    return worker.start()


@contextmanager
def _passing(cluster: Cluster) -> Iterator[Cluster]:
    """Its topics go with it, since a run leaves a gigabyte in them."""
    try:
        with cluster:
            yield cluster
    finally:
        cluster.delete_topics()
