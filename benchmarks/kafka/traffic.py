"""What an LMS and a portal do to the workers while faults happen: events, and reads."""

import asyncio
import json
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

from benchmarks.cluster import Cluster, WorkerProcess
from streams.kafka import clients
from streams.readers import read_events
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import learner_key, partition_of

CLOSING_PROJECTS = 7
_TICK_SECONDS = 0.5
_PULSES_A_PARTITION = 10


def make_events(files: Iterable[Path], seed: int) -> tuple[list[dict], dict[str, str | None]]:
    """A disordered log, and the training that each learner's last messages must require.

    Learners are active in turn, so last events fall all through the faults. Each ends by joining a
    project with a mandatory training of its own, or by being erased, which expects a tombstone.
    """
    chance = random.Random(seed)
    own: dict[str, list[dict]] = {}
    catalog = []
    for path in files:
        for event in read_events(path):
            fields = event.model_dump(mode="json", exclude_unset=True) | {"type": event.type}
            if fields.get("effect") == "require":
                continue  # It would come before the closing project's training.
            learner = fields.get("learner_id")
            (own.setdefault(learner, []) if learner else catalog).append(fields)
    learners, start = len(own), catalog[0]["at"]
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
    turns = sorted(chance.uniform(0, learners) for _ in range(5))
    for number, training in enumerate(chance.sample(trainings, 5)):
        # Each is later than the last, so that its messages can be told by their time.
        later = max(datetime.fromisoformat(one["at"]) for one in catalog)
        change = {"at": (later + timedelta(seconds=number + 1)).isoformat(), "retired": True}
        timed.append((turns[number], training | change | {"group": "Retired"}))
    return catalog + [event for _, event in sorted(timed, key=lambda pair: pair[0])], expected


class Load(threading.Thread):
    """Publishes at a steady rate up to `limit`, and sends again whatever fails, as an LMS would.

    It also moves one learner of each partition at every tick, so that a message is always due,
    and brings one who has drifted away, so that a nudge is.
    """

    def __init__(self, cluster: Cluster, files: Iterable[Path], seed: int, rate: float) -> None:
        super().__init__(daemon=True)
        self.log, self.expected = make_events(files, seed)
        self._config, self._topics = cluster.config, cluster.topics
        self._piece = max(1, int(rate * _TICK_SECONDS))
        self._finishing = threading.Event()
        self.limit, self.sent = len(self.log), 0
        self.pulses: list[dict] = []
        self.drifters: list[str] = []
        partitions = self._topics.partition_count
        self._pulsing = [_learners_in(number, partitions) for number in range(partitions)]

    def run(self) -> None:
        asyncio.run(self._publish())

    def finish(self) -> None:
        self.limit, self._piece = len(self.log), 10 * self._piece
        self._finishing.set()
        self.join(600)
        assert self.sent == len(self.log), "the load was not all published"

    async def _publish(self) -> None:
        ticks, events = count(1), []

        def is_done() -> bool:
            return not events and self._finishing.is_set() and self.sent == len(self.log)

        while not is_done():
            try:
                async with clients.producer(self._config) as producer:
                    while not is_done():
                        began = time.monotonic()
                        if not events:
                            end = min(self.sent + self._piece, self.limit)
                            events = self.log[self.sent : end] + self._pulse(next(ticks))
                        await self._send(producer, events)
                        events, self.sent = [], max(self.sent, end)
                        await asyncio.sleep(began + _TICK_SECONDS - time.monotonic())
            except clients.TRANSIENT:
                await asyncio.sleep(_TICK_SECONDS)

    def _pulse(self, tick: int) -> list[dict]:
        project, now = f"closing-{tick % CLOSING_PROJECTS}", datetime.now(UTC).isoformat()
        moved = [learners[tick % len(learners)] for learners in self._pulsing]
        move = {"type": "project.changed", "at": now, "project_id": project}
        self.expected |= dict.fromkeys(moved, project)
        self.pulses += [move | {"learner_id": learner} for learner in moved]
        self.drifters.append(f"drifter-{tick}")
        days_ago = (datetime.now(UTC) - timedelta(days=3)).isoformat()
        visit = {"type": "training.completed", "at": days_ago, "training_id": "closing-0"}
        self.pulses.append(visit | {"learner_id": self.drifters[-1]})
        return self.pulses[-len(moved) - 1 :]

    async def _send(self, producer, events: list[dict]) -> None:
        records = defaultdict(list)
        for number, event in enumerate(events):
            name = EVENT.validate_python(event).topic
            place = self._topics[name], number % self._topics.counts[name]
            records[place].append((None, json.dumps(event).encode()))
        await asyncio.gather(*(clients.send(producer, *at, own) for at, own in records.items()))


def _learners_in(number: int, partitions: int) -> list[str]:
    names = (f"pulse-{n}" for n in count())
    own = (name for name in names if partition_of(learner_key(name), partitions) == number)
    return list(islice(own, _PULSES_A_PARTITION))


class Portal(threading.Thread):
    """Reads a list from each worker in `serving`, ten times a second, with no second try."""

    def __init__(self, serving: list[WorkerProcess], learner: str) -> None:
        super().__init__(daemon=True)
        self._serving, self._path = list(serving), f"/api/learners/{learner}/next-trainings"
        self._reading, self._finishing = threading.Lock(), threading.Event()
        self.statuses: Counter[int] = Counter()
        self.rounds_with_none_ready = 0

    def __enter__(self) -> "Portal":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finishing.set()
        self.join()

    def add(self, worker: WorkerProcess) -> None:
        with self._reading:
            self._serving.append(worker)

    def remove(self, worker: WorkerProcess) -> None:
        with self._reading:
            self._serving.remove(worker)

    def run(self) -> None:
        while not self._finishing.wait(0.1):
            with self._reading:
                self.statuses.update(one.request(self._path)[0] for one in self._serving)
                is_ready = any(one.request("/readyz")[0] == 200 for one in self._serving)
                self.rounds_with_none_ready += not is_ready
