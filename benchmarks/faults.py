"""Faults under steady load, on real Kafka and RocksDB. Exits with 1 if a guarantee breaks.

python -m benchmarks.faults --faults 100 --learners 31000
"""

import argparse
import asyncio
import json
import random
import resource
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.broker import Broker
from benchmarks.cluster import Cluster, WorkerProcess, wait_until
from streams.kafka import clients
from streams.kafka.topics import JOURNAL, OUTPUTS
from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine, Settings
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact

CLOSING_PROJECTS = 7
SESSION_SECONDS = 4
# Loaded into every worker's processes: while the flag file exists, a refresh throws.
_BREAK_REFRESH = """
import os, sys
if "streams.service.fit" in sys.orig_argv and os.path.exists({flag!r}):
    sys.modules["trainrec_state.refresh"] = None
"""


def make_events(folder: Path, learners: int, seed: int) -> tuple[list[dict], dict[str, str | None]]:
    """A disordered log, and the training that each learner's last messages must begin with.

    Learners are active in turn, so last events fall all through the faults. Each ends by joining a
    project with a mandatory training of its own, or by being erased, which expects a tombstone.
    """
    chance = random.Random(seed)
    own: dict[str, list[dict]] = {}
    catalog = []
    for path in write_organisation(folder, learners, seed):
        for event in read_events(path):
            fields = event.model_dump(mode="json", exclude_unset=True) | {"type": event.type}
            if fields.get("effect") == "require":
                continue  # It would come before the closing project's training.
            learner = fields.get("learner_id")
            (own.setdefault(learner, []) if learner else catalog).append(fields)
    start = catalog[0]["at"]
    for number in range(CLOSING_PROJECTS):
        project = {"project_id": f"closing-{number}", "mandatory": [f"closing-{number}"]}
        catalog.append({"type": "project.upserted", "at": start} | project)
    timed, expected = [], {}
    for turn, (learner, events) in enumerate(own.items()):
        last = max(datetime.fromisoformat(event["at"]) for event in events) + timedelta(days=1)
        closing = {"at": last.isoformat(), "learner_id": learner}
        if chance.random() < 0.1:
            target = chance.choice(events)
            target["id"] = f"event-{turn}"
            events.append(
                {"type": "event.retracted", "at": closing["at"], "event_id": target["id"]}
            )
        events += chance.choices(events, k=len(events) // 20)
        timed += [(turn + chance.uniform(0, learners / 10), event) for event in events]
        if chance.random() < 0.02:
            expected[learner] = None
            closing["type"] = "learner.erased"
        else:
            expected[learner] = f"closing-{turn % CLOSING_PROJECTS}"
            closing |= {"type": "project.changed", "project_id": expected[learner]}
        timed.append((turn + learners / 10 + 1, closing))
    trainings = [event for event in catalog if event["type"] == "training.upserted"]
    for training in chance.sample(trainings, 5):
        later = datetime.fromisoformat(training["at"]) + timedelta(seconds=1)
        change = {"at": later.isoformat(), "retired": True, "group": "Retired"}
        timed.append((chance.uniform(0, learners), training | change))
    return catalog + [event for _, event in sorted(timed, key=lambda pair: pair[0])], expected


class Notifier(threading.Thread):
    """Reads the output topics throughout, `read_committed`, as a notification service would."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(daemon=True)
        self._config, self._partitions = cluster.config, cluster.topics.partitions(*OUTPUTS)
        self._finishing = threading.Event()
        self.ids: Counter[str] = Counter()
        self.last: dict[tuple[str, str], tuple[int, list[str]] | None] = {}
        self.out_of_sequence = 0
        self.has_finished = False

    def run(self) -> None:
        asyncio.run(self._read())

    def finish(self) -> None:
        self._finishing.set()
        self.join(180)
        assert self.has_finished, "the notifier did not reach the end of the topics"

    async def _read(self) -> None:
        async with clients.consumer(self._config) as consumer:
            consumer.assign(self._partitions)
            ends = None
            while not ends or any([await consumer.position(part) < ends[part] for part in ends]):
                if self._finishing.is_set() and not ends:
                    ends = await consumer.end_offsets(self._partitions)
                for records in (await consumer.getmany(timeout_ms=200)).values():
                    for record in records:
                        self._take(record)
                await asyncio.sleep(0.1)
        self.has_finished = True

    def _take(self, record) -> None:
        key = record.topic.rpartition(".")[2], record.key.decode()
        if record.value is None:
            self.last[key] = None
            return
        message = json.loads(record.value)
        self.ids[message["id"]] += 1
        entries = message.get("trainings") or message.get("steps") or []
        if before := self.last.get(key):
            self.out_of_sequence += message["sequence"] <= before[0]
        self.last[key] = message["sequence"], [e.get("training_id") or e["id"] for e in entries]


class Load(threading.Thread):
    """Publishes at a steady rate, up to a limit that follows the faults done so far."""

    def __init__(self, cluster: Cluster, events: list[dict], rate: float) -> None:
        super().__init__(daemon=True)
        self._cluster, self._events, self._piece = cluster, events, max(1, int(rate / 2))
        self.limit = self.sent = 0

    def run(self) -> None:
        while self.sent < len(self._events):
            began, end = time.monotonic(), min(self.sent + self._piece, self.limit)
            try:
                if end > self.sent:
                    self._cluster.publish(self._events[self.sent : end])
                    self.sent = end
            except clients.TRANSIENT:
                pass  # The broker is restarting. The piece goes again, as an LMS would send it.
            time.sleep(max(0, began + 0.5 - time.monotonic()))


class Faults:
    """Each public method is one fault. It leaves at least two workers running."""

    def __init__(self, cluster: Cluster, broker: Broker, chance: random.Random) -> None:
        self._cluster, self._broker, self._chance = cluster, broker, chance
        self._flag = cluster.folder / "break-refresh"
        (cluster.folder / "sitecustomize.py").write_text(
            _BREAK_REFRESH.format(flag=str(self._flag))
        )
        for _ in range(3):
            cluster.worker().environment["PYTHONPATH"] = str(cluster.folder)
        for worker in cluster.workers[:2]:
            worker.start()

    def kill(self) -> None:
        worker = self._victim()
        worker.stop(signal.SIGKILL)
        worker.start()

    def kill_all(self) -> None:
        for worker in self._cluster.running():
            worker.stop(signal.SIGKILL)
            worker.start()

    def wipe(self) -> None:
        worker = self._victim()
        worker.stop(signal.SIGKILL)
        worker.wipe()
        worker.start()

    def pause(self) -> None:
        worker = self._victim()
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS + self._chance.uniform(1, 3))
        worker.process.send_signal(signal.SIGCONT)

    def join_or_leave(self) -> None:
        if resting := [worker for worker in self._cluster.workers if not worker.is_running]:
            resting[0].start()
        else:
            worker = self._ready_victim()
            assert worker.stop() == 0, "".join(worker.log[-10:])

    def restart_broker(self) -> None:
        self._broker.stop()
        self._broker.start()

    def fill_disk(self) -> None:
        """From now on the system refuses every write to a file, as it does on a full disk."""
        worker = self._ready_victim()
        resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        self._cluster.send("completions", [(None, _NUDGE)])
        assert worker.wait() != 0
        assert "File too large" in worker.log[-1], worker.log[-5:]
        worker.start()

    def break_refresh(self) -> None:
        def failures() -> int:
            return sum("refresh failed" in line for w in self._cluster.workers for line in w.log)

        before = failures()
        self._flag.touch()
        wait_until(lambda: failures() > before, "a refresh to fail", 240)
        self._flag.unlink()

    def _victim(self) -> WorkerProcess:
        return self._chance.choice(self._cluster.running())

    def _ready_victim(self) -> WorkerProcess:
        worker = self._victim()
        wait_until(lambda: worker.request("/healthz")[0] == 200, "a worker to start", 240)
        return worker


_NUDGE = b'{"type": "event.retracted", "at": "2020-01-01T00:00:00Z", "event_id": "none"}'
WEIGHTS = {"kill": 10, "wipe": 3, "pause": 3, "join_or_leave": 4, "kill_all": 2}
WEIGHTS |= {"restart_broker": 1, "fill_disk": 1, "break_refresh": 1}


def run(broker: Broker, folder: Path, faults: int, learners: int, seed: int, rate: float) -> dict:
    chance = random.Random(seed)
    events, expected = make_events(folder / "sample", learners, seed)
    plan = [*WEIGHTS, *chance.choices([*WEIGHTS], [*WEIGHTS.values()], k=faults)][:faults]
    chance.shuffle(plan)
    settings = {
        "session_timeout_seconds": SESSION_SECONDS,
        "refresh_seconds": max(10, learners // 500),
    }
    with Cluster(broker.address, folder, **settings) as cluster:
        cluster.compact_eagerly(seconds=3)
        notifier, load = Notifier(cluster), Load(cluster, events, rate)
        inject = Faults(cluster, broker, chance)
        notifier.start()
        load.start()
        for done, fault in enumerate(plan):
            load.limit = len(events) * (done + 2) // (faults + 2)
            wait_until(lambda: load.sent >= len(events) * done // (faults + 2), "load", 300)  # noqa: B023
            wait_until(lambda: any(w.is_ready() for w in cluster.running()), "a ready worker", 300)
            time.sleep(chance.uniform(0, 2))
            print(f"{done + 1} {fault}, {load.sent:,} events sent", file=sys.stderr, flush=True)
            if fault == "break_refresh":
                load.limit = min(len(events), load.limit + len(events) // (faults + 2))
            running = cluster.running()
            getattr(inject, fault)()
            assert fault == "join_or_leave" or running == cluster.running(), "a worker has died"
        load.limit = len(events)
        load.join()
        cluster.settle(600)
        notifier.finish()
        digests = {worker.digest() for worker in cluster.running()}
        journal = cluster.records(JOURNAL)
        offsets = sum({record.partition: record.offset + 1 for record in journal}.values())
    with Engine(folder / "embedded", Settings()) as engine:
        for start in range(0, len(events), 20_000):
            engine.ingest(
                [to_fact(EVENT.validate_python(e)) for e in events[start : start + 20_000]]
            )
        wrong_digests = len(digests - {engine.digest()})
        retired = {name for name, one in engine.state.catalog.trainings.items() if one.retired}
    last = {
        (topic, learner): (notifier.last.get((topic, learner)) or (0, [None]))[1]
        for topic in OUTPUTS
        for learner in expected
    }
    return {
        "faults": Counter(plan),
        "events": len(events),
        "messages": notifier.ids.total(),
        "journal_records_compacted": offsets - len(journal),
        "broken": {
            "wrong_digests": wrong_digests,
            "ids_seen_twice": sum(count > 1 for count in notifier.ids.values()),
            "out_of_sequence": notifier.out_of_sequence,
            "stale_last_messages": sum(ids[:1] != [expected[key[1]]] for key, ids in last.items()),
            "retired_still_offered": sum(not retired.isdisjoint(ids) for ids in last.values()),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--learners", type=int, default=31_000)
    parser.add_argument("--rate", type=float, default=1000, help="events a second")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder) / "kafka") as broker:
        result = run(broker, Path(folder), **vars(arguments))
    print(json.dumps(result, indent=2))
    sys.exit(any(result["broken"].values()))


if __name__ == "__main__":
    main()
