"""What a notification service saw, held against the events that were sent."""

import asyncio
import json
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from more_itertools import chunked

from benchmarks.cluster import Cluster, wait_until
from benchmarks.kafka.traffic import Load
from benchmarks.nudges.rules import breaches
from streams.kafka import clients
from streams.kafka.topics import OUTPUTS
from trainrec_state import Engine, Settings
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact, to_micros
from trainrec_state.messages import NUDGES

# The log is years old, and none of it may pass as history: every message then names its cause.
SETTINGS = {"backfill_days": 36_500, "nudge_days": 4 / 86_400}
_RULE_CAUSES = ("retirement", "expiry", "catalog_change")


class Notifier(threading.Thread):
    """Reads the output topics throughout, `read_committed`, as a notification service would."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(daemon=True)
        self._config, self._partitions = cluster.config, cluster.topics.partitions(*OUTPUTS, NUDGES)
        self._finishing = threading.Event()
        self.ids: Counter[str] = Counter()
        self.last: dict[tuple[str, str], tuple[int, list[str]] | None] = {}
        # The first closing project's training that each last message requires.
        self.closing: dict[tuple[str, str], list[str]] = {}
        self.out_of_sequence = 0
        self.nudges: list[dict] = []
        # By topic, learner, the time that a message bears, and its cause if that is no event.
        self.notified: Counter[tuple[str, str, int, str]] = Counter()
        self._arrivals: dict[int, list[float]] = {one.partition: [] for one in self._partitions}
        self.has_finished = False

    def run(self) -> None:
        asyncio.run(self._read())

    def finish(self) -> None:
        self._finishing.set()
        self.join(180)
        assert self.has_finished, "the notifier did not reach the end of the topics"

    def has_heard_all(self, since: float) -> bool:
        return all(times and times[-1] > since for times in self._arrivals.values())

    def longest_pause(self, since: float) -> float:
        """The longest that any one partition has been without a message."""
        return max(
            later - earlier
            for times in self._arrivals.values()
            for earlier, later in pairwise([*times, time.monotonic()])
            if later > since
        )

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
            self.closing.pop(key, None)
            return
        message = json.loads(record.value)
        self.ids[message["id"]] += 1
        if before := self.last.get(key):
            self.out_of_sequence += message["sequence"] <= before[0]
        if key[0] == NUDGES:
            self.last[key] = message["sequence"], []
            self.nudges.append(message)
            return
        self._arrivals[record.partition].append(time.monotonic())
        if (cause := message["cause"]) != "backfill":
            at = to_micros(datetime.fromisoformat(message["at"]))
            self.notified[*key, at, cause if cause in _RULE_CAUSES else ""] += 1
        entries = message.get("trainings") or message.get("steps") or []
        required = {e.get("training_id") or e["id"]: e.get("mandatory") for e in entries}
        self.last[key] = message["sequence"], [*required]
        self.closing[key] = [one for one in required if required[one] and "closing-" in one][:1]


def audit(cluster: Cluster, load: Load, notifier: Notifier) -> dict:
    """Ends the load. Every figure under `broken` should be 0."""
    load.finish()
    cluster.settle(600)

    def owed_nudges() -> int:
        return sum(notifier.last.get((NUDGES, one), (0,))[0] < 3 for one in load.drifters)

    with suppress(TimeoutError):
        wait_until(lambda: not owed_nudges(), "three nudges for each who drifted away", 90)
    notifier.finish()
    events = load.log + load.pulses
    with Engine(cluster.folder / "embedded", Settings()) as engine:
        for batch in chunked(events, 20_000):
            engine.ingest([to_fact(EVENT.validate_python(event)) for event in batch])
        wrong_digests = sum(worker.digest() != engine.digest() for worker in cluster.running())
        retired = {name for name, one in engine.state.catalog.trainings.items() if one.retired}
    last = {
        (topic, learner): (notifier.last.get((topic, learner)) or (0, [None]))[1]
        for topic in OUTPUTS
        for learner in load.expected
    }
    twice = notified_twice(notifier.notified, events)
    return {
        "first_notified_twice": list(twice)[:10],
        "events": len(events),
        "messages": notifier.ids.total(),
        "notifications": notifier.notified.total(),
        "nudges": len(notifier.nudges),
        "broken": {
            "nudges_missing": owed_nudges(),
            "nudges_against_the_rules": broken_nudges(notifier.nudges, load),
            "wrong_digests": wrong_digests,
            "ids_seen_twice": sum(count > 1 for count in notifier.ids.values()),
            "notified_twice": twice.total(),
            "out_of_sequence": notifier.out_of_sequence,
            "stale_last_messages": sum(
                notifier.closing.get((topic, learner)) != (wanted and [wanted])
                for topic in OUTPUTS
                for learner, wanted in load.expected.items()
            ),
            "retired_still_offered": sum(not retired.isdisjoint(ids) for ids in last.values()),
        },
    }


def broken_nudges(nudges: list[dict], load: Load) -> int:
    """Compaction may hide a nudge from a slow reader, so each must also account for the rest."""
    drifters = set(load.drifters)
    own = [one for one in nudges if one["learner_id"] in drifters]
    unaccounted = sum(not len(one["earlier"]) + 1 == one["sequence"] <= 3 for one in own)
    found = breaches(load.pulses, own, SETTINGS["nudge_days"])
    if len(own) < 3 * len(drifters):  # The one before it may be the hidden one.
        del found["leads with nothing new"]
    return unaccounted + found.total()


def notified_twice(notified: Counter, events: list[dict]) -> Counter:
    """A message bears the time of its latest event, so no time may have more messages than events.

    Sending again under a new id and sequence number is caught only this way.
    """
    holders = {event["id"]: event.get("learner_id") for event in events if "id" in event}
    facts = {to_fact(EVENT.validate_python(event)) for event in events}
    happened = Counter((one.learner_id or holders.get(one.object_id), one.at) for one in facts)
    excess = {
        (topic, learner, at, rule): times - (1 if rule else happened[learner, at])
        for (topic, learner, at, rule), times in notified.items()
    }
    return +Counter(excess)
