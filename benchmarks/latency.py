"""From publishing an event to reading its list, at a steady rate and across refreshes.

python -m benchmarks.latency --data DIR

It also gives the most memory that the worker and its refresh process held together.
"""

import argparse
import asyncio
import gc
import json
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.broker import any_broker
from benchmarks.cluster import Cluster
from benchmarks.measuring import Stopwatch, resident_bytes, send_events
from benchmarks.workloads import Input, Workload, add_options, just_happened
from streams.kafka import clients

_TICKS_A_SECOND = 100
_WARM_UP_SECONDS = 5


class _Dated(msgspec.Struct, frozen=True, gc=False):
    """An event, or the message that it set off."""

    learner_id: str
    at: datetime


async def latencies(cluster: Cluster, events: list[Input], rate: int) -> list[float]:
    """Of each event that set a list off. One that changes no list has no latency."""
    topics, found = cluster.topics, []
    waiting: dict[_Dated, float] = {}
    decode = msgspec.json.Decoder(_Dated).decode

    async def read(consumer) -> None:
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                now = time.monotonic()
                for record in records:
                    if published := waiting.pop(decode(record.value), None):
                        found.append(now - published)

    config = cluster.config
    async with clients.consumer(config) as consumer, clients.producer(config) as producer:
        consumer.assign(topics.partitions("next-trainings"))
        await consumer.seek_to_end()
        async with asyncio.TaskGroup() as tasks:
            reading = tasks.create_task(read(consumer))
            began, step = time.monotonic(), max(1, rate // _TICKS_A_SECOND)
            for start in range(0, len(events), step):
                # Timed from when it was due, so that a publisher that falls behind hides nothing.
                due = began + start / rate
                await asyncio.sleep(due - time.monotonic())
                piece = events[start : start + step]
                waiting |= {decode(event.value): due for event in piece}
                await send_events(producer, piece, topics.__getitem__)
            await asyncio.to_thread(cluster.settle)  # The slowest answers count too.
            reading.cancel()
    return found


@contextmanager
def watching_memory(pid: int) -> Iterator[dict[str, int]]:
    peaks = dict.fromkeys(("together_mb", "worker_mb", "refresh_mb"), 0)
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            for name, size in zip(peaks, resident_bytes(pid), strict=True):
                peaks[name] = max(peaks[name], size // 10**6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def measure(cluster: Cluster, events: list[Input], rate: int) -> dict:
    (worker,), warm_up = cluster.workers, _WARM_UP_SECONDS * rate

    def refreshes() -> float:
        return worker.metric("trainrec_refreshes_total", outcome="fitted")

    gc.freeze()  # A collection in this process would pass for the worker's delay.
    with watching_memory(worker.process.pid) as memory:
        asyncio.run(latencies(cluster, events[:warm_up], rate))
        before, watch = refreshes(), Stopwatch(worker.process.pid)
        found = asyncio.run(latencies(cluster, events[warm_up:], rate))
    result = {f"p{part}_ms": round(1000 * np.percentile(found, part)) for part in (50, 99, 100)}
    result |= {"messages": len(found), "refreshes": refreshes() - before}
    return result | {"cores": round(watch.cpu_seconds / watch.seconds, 2), "peak_memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    parser.add_argument("--workload", default="sample")
    parser.add_argument("--rate", type=int, default=1000, help="events a second")
    parser.add_argument("--seconds", type=int, default=70)
    arguments = parser.parse_args()
    count = arguments.rate * arguments.seconds
    if arguments.seconds <= _WARM_UP_SECONDS:
        parser.error(f"the first {_WARM_UP_SECONDS} seconds only warm up")
    with tempfile.TemporaryDirectory() as scratch, any_broker(Path(scratch)) as broker:
        folder = arguments.keep or Path(scratch)
        workload = Workload(
            arguments.workload, arguments.data, folder, max(count, arguments.events)
        )
        events = just_happened(workload.last[:count])
        with workload.serving(broker, "default", refresh_seconds=arguments.seconds / 3) as cluster:
            print(json.dumps(measure(cluster, events, arguments.rate)))


if __name__ == "__main__":
    main()
