"""Events per CPU-second on Kafka, against Quix Streams and Kafka Streams on the same events.

python -m benchmarks.throughput --data DIR --json

Peers and workers take turns, and each figure is the median of the runs.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from filelock import FileLock

from benchmarks.broker import any_broker
from benchmarks.cluster import Cluster
from benchmarks.measuring import Stopwatch, send_events
from benchmarks.peers import running as peers
from benchmarks.workloads import Input, Workload, add_options, in_waves, just_happened
from streams.kafka import clients
from streams.kafka.topics import JOURNAL

JOBS = "quix", "next_frequent", "kafka_streams", "default", "backlog"
MORE_JOBS = "faust", "two_workers"
# A Python peer's cost does not fall as its state grows, so a short warm-up is in its favour.
PEER_WARM_UP = 20_000
# The JVM goes on compiling for this many passes over the earlier events.
JVM_WARM_UPS = 3
FAUST_EVENTS = 20_000
RATE = "events_per_cpu_second"
_PER_EVENT = {
    "lists_per_event": "trainrec_lists_computed_total",
    "messages_per_event": "trainrec_messages_total",
    "judged_per_event": "trainrec_completions_after_list_total",
}
Figures = dict[str, float]


async def feed(cluster: Cluster, waves: list[list[Input]]) -> None:
    """Each wave appears at once, and the next only when every message for it is committed."""
    topics, config = cluster.topics, cluster.config
    journal = topics.partitions(JOURNAL)
    async with clients.admin(config) as admin, clients.producer(config, topics["feed"]) as producer:
        coordinator = await admin.find_coordinator(topics.group)

        async def answered() -> int:
            offsets = await admin.list_consumer_group_offsets(topics.group, coordinator, journal)
            return sum(max(0, found.offset) for found in offsets.values())

        goal = await answered()
        for wave in waves:
            async with producer.transaction():
                await send_events(producer, wave, topics.__getitem__)
            goal += len(wave)
            while await answered() < goal:
                assert all(worker.is_running for worker in cluster.workers), "a worker has stopped"
                await asyncio.sleep(0.01)


def measure_workers(cluster: Cluster, waves: list[list[Input]]) -> Figures:
    """The CPU time ends when the states are closed, so it includes what they had yet to flush."""
    workers, events = cluster.workers, sum(map(len, waves[1:]))

    def counts() -> dict[str, list[float]]:
        return {
            name: [one.metric(metric) for one in workers] for name, metric in _PER_EVENT.items()
        }

    asyncio.run(feed(cluster, waves[:1]))
    before, watch = counts(), Stopwatch(*(worker.process.pid for worker in workers))
    asyncio.run(feed(cluster, waves[1:]))
    seconds, serving = watch.seconds, watch.cpu_seconds
    grown = {
        name: [now - was for now, was in zip(found, before[name], strict=True)]
        for name, found in counts().items()
    }
    grown["judged_per_event"] = grown["judged_per_event"][:1]  # Every worker counts them all.
    for worker in workers:
        worker.process.terminate()
    for worker in workers:
        with FileLock(worker.state / "writer.lock").acquire(300, poll_interval=0.005):
            cpu = watch.cpu_seconds
    assert not any(worker.wait() for worker in workers), "a worker has failed"
    return {
        RATE: events / cpu,
        "events_per_second": events / seconds,
        **{name: sum(found) / events for name, found in grown.items()},
        "largest_share_of_scoring": max(grown["lists_per_event"]) / sum(grown["lists_per_event"]),
        "share_of_cpu_in_closing": 1 - serving / cpu,
    }


def make_jobs(broker: str, workload: Workload, last: list[Input]) -> dict[str, Callable]:
    waves, earlier = in_waves(last), workload.earlier
    events = [event for wave in waves[1:] for event in wave]

    def peer(command: Callable, warm_ups: list[list[Input]], most: int | None = None) -> Callable:
        return lambda: peers.measure_peer(command(), broker, warm_ups, events[:most])

    def ours(kind: str, waves: list[list[Input]], workers: int = 1) -> Callable:
        def run() -> Figures:
            # A refresh costs the same whatever the rate of events, so it is no part of this.
            with workload.serving(broker, kind, workers, refresh_seconds=86_400) as cluster:
                return measure_workers(cluster, waves)

        return run

    return {
        "quix": peer(peers.quix_command, [earlier[-PEER_WARM_UP:] + waves[0]]),
        "kafka_streams": peer(peers.kafka_streams_command, [earlier] * JVM_WARM_UPS + waves[:1]),
        "faust": peer(peers.faust_command, waves[:1], FAUST_EVENTS),
        "next_frequent": ours("next_frequent", waves),
        "default": ours("default", waves),
        "backlog": ours("default", [waves[0], events]),
        "two_workers": ours("default", waves[:26], workers=2),
    }


def summarise(runs: dict[str, list[Figures]]) -> dict[str, dict]:
    """A ratio is that of the medians. Its range is over the runs, each against the peer's own."""
    rates = {job: [run[RATE] for run in own] for job, own in runs.items()}
    results = {}
    for job, own in runs.items():
        result = results[job] = {}
        for name in own[0]:
            values = [round(run[name], None if name.endswith("second") else 3) for run in own]
            result[name] = median(values)
            if name.endswith("second"):
                result[f"{name}_range"] = [min(values), max(values)]
        for peer in (one for one in ("quix", "kafka_streams") if one in rates):
            ratios = [round(a / b, 2) for a, b in zip(rates[job], rates[peer], strict=True)]
            result[f"vs_{peer}"] = round(median(rates[job]) / median(rates[peer]), 2)
            result[f"vs_{peer}_range"] = [min(ratios), max(ratios)]
    return results


def headlines(workloads: dict[str, dict]) -> dict[str, float]:
    """Each is the worse of the workloads."""
    return {
        f"{job}_{ratio}": min(found[job][ratio] for found in workloads.values())
        for ratio in ("vs_quix", "vs_kafka_streams")
        for job in ("next_frequent", "default", "backlog")
        if all(ratio in found.get(job, ()) for found in workloads.values())
    }


def describe(result: dict) -> str:
    return ", ".join(
        f"{name} {value:,}"
        + (" ({:,} to {:,})".format(*result[spread]) if spread in result else "")
        for name, value in result.items()
        if not name.endswith("_range") and (spread := f"{name}_range")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--workloads", nargs="+", default=["mooccubex", "sample"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", choices=JOBS + MORE_JOBS, default=JOBS)
    parser.add_argument("--everything", action="store_true", help="also Faust, and two workers")
    parser.add_argument(
        "--as-history",
        action="store_true",
        help="keep the log's dates, so that messages are `backfill` and no completion is judged",
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    names = list(dict.fromkeys([*arguments.jobs, *MORE_JOBS * arguments.everything]))
    if "kafka_streams" in names and (missing := peers.STREAMS_JARS.missing_programs()):
        print(f"Kafka Streams is left out, for want of {', '.join(missing)}", file=sys.stderr)
        names.remove("kafka_streams")
    results = {}
    with tempfile.TemporaryDirectory() as scratch, any_broker(Path(scratch)) as broker:
        for name in arguments.workloads:
            folder = arguments.keep or Path(scratch)
            workload = Workload(name, arguments.data, folder, arguments.events)
            last = workload.last if arguments.as_history else just_happened(workload.last)
            jobs, runs = make_jobs(broker, workload, last), {job: [] for job in names}
            for number in range(1, arguments.runs + 1):
                for job in names:
                    runs[job].append(run := jobs[job]())
                    print(f"{name}, run {number}: {job} {run[RATE]:,.0f}", file=sys.stderr)
            results[name] = summarise(runs)
    if arguments.json:
        print(json.dumps(headlines(results) | {"runs": arguments.runs, "workloads": results}))
        return
    for name, found in results.items():
        for job, result in found.items():
            print(f"{name:10} {job:14}", describe(result))


if __name__ == "__main__":
    main()
