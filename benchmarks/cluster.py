"""Real worker processes on one topic prefix, and plain Kafka clients to feed and watch them."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from prometheus_client.parser import text_string_to_metric_families
from rich.progress import Progress

from benchmarks.broker import free_port
from streams.config import Config
from streams.kafka import clients
from streams.kafka.layout import describe_layout
from streams.kafka.publishing import publish
from streams.kafka.reading import read_partitions
from streams.kafka.topics import INPUTS, JOURNAL, ensure_topics, topic_settings
from trainrec_state import Engine
from trainrec_state.events import EVENT

TRAINREC = [sys.executable, "-m", "streams"]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


class WorkerProcess:
    def __init__(self, state: Path, environment: dict[str, str]) -> None:
        self.state = state
        self.environment = environment
        self.program = TRAINREC
        self.log: list[str] = []
        self.process: subprocess.Popen | None = None

    def start(self) -> "WorkerProcess":
        self.port = free_port()
        self.process = subprocess.Popen(
            [*self.program, "worker", "--state", self.state, "--port", str(self.port)],
            env=os.environ | self.environment,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._logging = threading.Thread(target=self._keep_log, args=[self.process], daemon=True)
        self._logging.start()
        return self

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def stop(self, how: int = signal.SIGTERM) -> int:
        self.process.send_signal(how)
        return self.wait()

    def wait(self, seconds: float = 120) -> int:
        status = self.process.wait(seconds)
        self._logging.join(5)
        return status

    def wipe(self) -> None:
        shutil.rmtree(self.state, ignore_errors=True)

    def request(self, path: str, body: object = None) -> tuple[int, str]:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{path}", data, headers)
        try:
            with _DIRECT.open(request, timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def is_ready(self) -> bool:
        if not self.is_running:
            raise RuntimeError("the worker has stopped:\n" + "".join(self.log[-20:]))
        return self.request("/readyz")[0] == 200

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(self.request("/metrics")[1])
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def digest(self) -> str:
        with Engine(self.state, read_only=True) as engine:
            return engine.digest()

    def _keep_log(self, process: subprocess.Popen) -> None:
        with process.stderr as lines:
            for line in lines:
                self.log.append(line)


class Cluster:
    def __init__(self, broker: str, folder: Path, **settings: object) -> None:
        self.prefix = f"test-{uuid.uuid4().hex[:8]}"
        self.folder = folder
        self.settings = {"broker": broker, "prefix": self.prefix} | settings
        self.config = Config(**self.settings)
        self.options = ["--broker", broker, "--prefix", self.prefix]
        self.workers: list[WorkerProcess] = []
        self._topics = None

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.running():
            worker.stop(signal.SIGKILL)

    def save_logs(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for number, worker in enumerate(self.workers):
            (folder / f"worker-{number}.log").write_text("".join(worker.log))

    @property
    def topics(self):
        self._topics = self._topics or asyncio.run(ensure_topics(self.config))
        return self._topics

    def worker(self, state: Path | None = None, **settings: object) -> WorkerProcess:
        environment = {
            f"TRAINREC_{name.upper()}": str(value)
            for name, value in (self.settings | settings).items()
        }
        state = state or self.folder / f"worker-{len(self.workers)}"
        self.workers.append(WorkerProcess(state, environment))
        return self.workers[-1]

    def running(self) -> list[WorkerProcess]:
        return [worker for worker in self.workers if worker.is_running]

    def publish(self, events: Iterable[dict]) -> None:
        asyncio.run(publish(self.config, map(EVENT.validate_python, events)))

    def send(self, name: str, records: list[clients.Record], partition: int = 0) -> None:
        async def send() -> None:
            async with clients.producer(self.config) as producer:
                await clients.send(producer, topic, partition, records)

        topic = self.topics[name]
        asyncio.run(send())

    def records(self, *names: str) -> list:
        batches = read_partitions(
            self.config, self.topics.partitions(*names), Progress(disable=True), ""
        )
        return [record for batch in batches for record in batch]

    def messages(self, name: str) -> list[dict]:
        return [json.loads(record.value) for record in self.records(name) if record.value]

    def settle(self, seconds: float = 180) -> None:
        """Wait until every event has been answered, and every running worker has folded it."""
        self.topics  # noqa: B018
        wait_until(lambda: all(w.is_ready() for w in self.running()), "ready workers", seconds)
        asyncio.run(self._settle(seconds))

    async def _settle(self, seconds: float) -> None:
        topics = self.topics
        async with clients.admin(self.config) as admin, clients.consumer(self.config) as reader:
            partitions = topics.partitions(*INPUTS) + topics.partitions(JOURNAL)
            calm = 0
            async with asyncio.timeout(seconds):
                while calm < 3:
                    committed = await admin.list_consumer_group_offsets(topics.group)
                    ends = await reader.end_offsets(partitions)
                    answered = all(
                        end <= (committed[part].offset if part in committed else 0)
                        or (part.topic == topics[JOURNAL] and not part.partition and end == 1)
                        for part, end in ends.items()
                    )
                    owned = [one.metric("trainrec_owned_partitions") for one in self.running()]
                    is_shared_out = not owned or sum(owned) == topics.partition_count
                    idle = (
                        answered
                        and is_shared_out
                        and all(
                            worker.is_ready()
                            and not worker.metric("trainrec_lag_events")
                            and not worker.metric("trainrec_reviewing")
                            for worker in self.running()
                        )
                    )
                    calm = calm + 1 if idle else 0
                    await asyncio.sleep(0.1)

    def configure(self, name: str, settings: dict[str, object]) -> None:
        async def alter(admin) -> None:
            replicas = (await describe_layout(admin, [topic])).replicas(topic)
            values = topic_settings(name, replicas) | {k: str(v) for k, v in settings.items()}
            resource = ConfigResource(ConfigResourceType.TOPIC, topic, values)
            (response,) = await admin.alter_configs([resource])
            assert not response.resources[0][0], response

        topic = self.topics[name]
        self.administer(alter)

    def administer(self, action: Callable):
        async def act():
            async with clients.admin(self.config) as admin:
                return await action(admin)

        return asyncio.run(act())

    def delete_topics(self) -> None:
        async def delete(admin) -> None:
            names = await admin.list_topics()
            await admin.delete_topics([name for name in names if name.startswith(self.prefix)])

        self.administer(delete)

    def compact_eagerly(self, seconds: float = 1, journal_lag_seconds: int = 0) -> None:
        soon = int(1000 * seconds)
        settings = {"segment.ms": soon, "delete.retention.ms": soon}
        settings |= {"min.cleanable.dirty.ratio": 0.01}
        self.configure(JOURNAL, settings | {"min.compaction.lag.ms": 1000 * journal_lag_seconds})
        for name in self.topics.outputs:
            self.configure(name, settings)
