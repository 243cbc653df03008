"""Starting a peer, and timing it."""

import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from aiokafka import TopicPartition
from aiokafka.admin import NewTopic

from benchmarks.cluster import Cluster
from benchmarks.kafka.jars import HOME, Jars
from benchmarks.measuring import Stopwatch, send_events
from benchmarks.workloads import Input
from streams.kafka import clients
from streams.kafka.topics import DEFAULT_PARTITIONS

_HERE = Path(__file__).parent
STREAMS_JARS = Jars(_HERE / "kafka_streams" / "StreamsJob.java")


def faust_command() -> list:
    return [sys.executable, _HERE / "faust_job.py"]


def quix_command() -> list:
    """With this interpreter if it has Quix Streams, or else that of an environment made for it."""
    if find_spec("quixstreams"):
        return [sys.executable, _HERE / "quix_job.py"]
    folder = HOME.with_name("trainrec-quix")
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "-q", "quixstreams>=3.28,<4"]
        subprocess.run(install, check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return [python, _HERE / "quix_job.py"]


def kafka_streams_command() -> list:
    """With the JVM's best compiler, and its collector for throughput."""
    STREAMS_JARS.install()
    options = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"]
    options += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
    return ["java", *options, "-cp", STREAMS_JARS.class_path, "StreamsJob"]


def measure_peer(
    command: list, broker: str, warm_ups: Sequence[list[Input]], events: list[Input]
) -> dict[str, float]:
    """All of its input is waiting for it, which is its best case. It need not flush its state."""
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(broker, Path(folder))
        try:
            return cluster.administer(
                lambda admin: _measure(admin, command, cluster, warm_ups, events)
            )
        finally:
            cluster.delete_topics()


async def _measure(
    admin, command: list, cluster: Cluster, warm_ups: Sequence[list[Input]], events: list[Input]
) -> dict[str, float]:
    config = cluster.config
    source, sink = f"{config.prefix}.events", f"{config.prefix}.lists"
    await admin.create_topics([NewTopic(name, DEFAULT_PARTITIONS, 1) for name in (source, sink)])
    async with clients.producer(config) as producer, clients.consumer(config) as reader:
        reader.assign([TopicPartition(sink, number) for number in range(DEFAULT_PARTITIONS)])
        arguments = config.broker, config.prefix, cluster.folder
        peer = subprocess.Popen([*command, *arguments], stdout=sys.stderr)
        try:
            for batch in (*warm_ups, events):
                watch, messages = Stopwatch(peer.pid), 0
                await send_events(producer, batch, lambda _: source)
                while messages < len(batch):
                    assert peer.poll() is None, "the peer has stopped"
                    messages += sum(map(len, (await reader.getmany(timeout_ms=500)).values()))
            return {
                "events_per_cpu_second": len(events) / watch.cpu_seconds,
                "events_per_second": len(events) / watch.seconds,
                "lists_per_event": messages / len(events),
                "messages_per_event": messages / len(events),
            }
        finally:
            peer.kill()
            peer.wait()
