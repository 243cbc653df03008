"""Events per CPU-second on Kafka, against Quix Streams and Faust on the same broker and events.

python -m benchmarks.throughput --data DIR --json
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
import venv
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from aiokafka import TopicPartition
from aiokafka.admin import NewTopic

from benchmarks.broker import HOME, Broker
from benchmarks.cluster import Cluster
from benchmarks.workloads import Workload, cpu_seconds, files_of
from streams.config import Config
from streams.kafka import clients
from streams.kafka.topics import DEFAULT_PARTITIONS, JOURNAL
from trainrec_state import Settings
from trainrec_state.events import Event
from trainrec_state.facts.fact import to_event

PEERS = Path(__file__).parent / "peers"
WAVE = 2000
# A peer's cost does not fall as its state grows, so a short warm-up is in its favour.
PEER_WARM_UP = 20_000
FAUST_EVENTS = 20_000
LISTS_ONLY = {"method": "next-frequent", "path_length": 0}


@contextmanager
def any_broker(folder: Path) -> Iterator[str]:
    if address := os.environ.get("TRAINREC_TEST_BROKER"):
        yield address
    else:
        with Broker(folder / "kafka") as broker:
            yield broker.address


def quix_python() -> Path:
    """This interpreter if it has Quix Streams, or else that of an environment made for it."""
    if find_spec("quixstreams"):
        return Path(sys.executable)
    folder = HOME.with_name("trainrec-quix")
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "-q", "quixstreams>=3.28,<4"]
        subprocess.run(install, check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return python


async def send_events(producer, events: list[Event], topic_of) -> None:
    records: dict[tuple[str, int], list[clients.Record]] = {}
    for event in events:
        key = event.learner_id.encode()
        value = event.model_dump_json(exclude_unset=True).encode()
        place = topic_of(event), zlib.crc32(key) % DEFAULT_PARTITIONS
        records.setdefault(place, []).append((key, value))
    await asyncio.gather(
        *(clients.send(producer, *place, found) for place, found in records.items())
    )


async def measure_peer(
    command: list, broker: str, folder: Path, warm_up: list[Event], events: list[Event]
) -> float:
    """All of its input is waiting for it, which is its best case."""
    config = Config(broker=broker, prefix=f"peer-{uuid.uuid4().hex[:8]}")
    source, sink = f"{config.prefix}.events", f"{config.prefix}.lists"
    async with clients.admin(config) as admin:
        await admin.create_topics(
            [NewTopic(name, DEFAULT_PARTITIONS, 1) for name in (source, sink)]
        )
    async with clients.producer(config) as producer, clients.consumer(config) as reader:
        reader.assign([TopicPartition(sink, number) for number in range(DEFAULT_PARTITIONS)])
        peer = subprocess.Popen([*command, broker, config.prefix, folder], stdout=sys.stderr)
        try:
            for batch in (warm_up, events):
                began = cpu_seconds(peer.pid)
                await send_events(producer, batch, lambda _: source)
                missing = len(batch)
                while missing > 0:
                    assert peer.poll() is None, "the peer has stopped"
                    missing -= sum(map(len, (await reader.getmany(timeout_ms=500)).values()))
            return len(events) / (cpu_seconds(peer.pid) - began)
        finally:
            peer.kill()
            peer.wait()


async def feed(cluster: Cluster, waves: list[list[Event]]) -> None:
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
                await send_events(producer, wave, lambda event: topics[event.topic])
            goal += len(wave)
            while await answered() < goal:
                assert all(worker.is_running for worker in cluster.workers), "a worker has stopped"
                await asyncio.sleep(0.02)


def measure_workers(
    broker: str, state: Path, waves: list[list[Event]], workers: int = 1, **settings: object
) -> dict:
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(broker, Path(folder), **settings) as cluster,
    ):
        cluster.topics  # noqa: B018
        for _ in range(workers):
            shutil.copytree(state, cluster.worker().state)
            cluster.workers[-1].start()
        cluster.settle(600)
        asyncio.run(feed(cluster, waves[:1]))

        def totals() -> tuple[float, list[float]]:
            lists = [worker.metric("trainrec_lists_computed_total") for worker in cluster.workers]
            return sum(cpu_seconds(worker.process.pid) for worker in cluster.workers), lists

        cpu_before, lists_before = totals()
        asyncio.run(feed(cluster, waves[1:]))
        cpu, lists = totals()
    events = sum(map(len, waves[1:]))
    computed = [after - before for after, before in zip(lists, lists_before, strict=True)]
    return {
        "events_per_cpu_second": round(events / (cpu - cpu_before)),
        "lists_per_event": round(sum(computed) / events, 3),
        "largest_share_of_scoring": round(max(computed) / sum(computed), 3),
    }


def measure(broker: str, folder: Path, workload: Workload, everything: bool) -> dict:
    state, waves = folder / "state", workload.waves(WAVE)
    # The first wave only warms a process up.
    events = [event for wave in waves[1:] for event in wave]
    warm_up = [to_event(fact) for fact in workload.history[-PEER_WARM_UP:]] + waves[0]
    quix_job = [quix_python(), PEERS / "quix_job.py"]
    quix = asyncio.run(measure_peer(quix_job, broker, folder / "quix", warm_up, events))
    workload.build_state(state, Settings())
    results = {
        "quix": {"events_per_cpu_second": round(quix)},
        "next_frequent": measure_workers(broker, state, waves, **LISTS_ONLY, refresh_seconds=1e6),
        "default": measure_workers(broker, state, waves),
        "backlog": measure_workers(broker, state, [waves[0], events]),
    }
    if everything:
        faust_job = [sys.executable, PEERS / "faust_job.py"]
        few = events[:FAUST_EVENTS]
        faust = asyncio.run(measure_peer(faust_job, broker, folder / "faust", waves[0], few))
        results["faust"] = {"events_per_cpu_second": round(faust)}
        results["two_workers"] = measure_workers(broker, state, waves[:26], workers=2)
    for result in results.values():
        result["vs_quix"] = round(result["events_per_cpu_second"] / quix, 2)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mooccubex")
    parser.add_argument("--workloads", nargs="+", default=["mooccubex", "sample"])
    parser.add_argument("--events", type=int, default=200_000)
    parser.add_argument("--everything", action="store_true", help="also Faust, and two workers")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = {}
    for name in arguments.workloads:
        with tempfile.TemporaryDirectory() as scratch, any_broker(Path(scratch)) as broker:
            files = files_of(name, arguments.data, Path(scratch))
            workload = Workload.of(files, arguments.events + WAVE)
            results[name] = measure(broker, Path(scratch), workload, arguments.everything)
    # Each headline is the worse of the workloads.
    ratios = {
        f"{kind}_vs_quix": min(found[kind]["vs_quix"] for found in results.values())
        for kind in ("next_frequent", "default", "backlog")
    }
    if arguments.json:
        print(json.dumps(ratios | {"workloads": results}))
        return
    for name, found in results.items():
        for kind, result in found.items():
            print(
                f"{name:10} {kind:14}", ", ".join(f"{key} {value}" for key, value in result.items())
            )


if __name__ == "__main__":
    main()
