"""From publishing an event to reading its list, at a steady rate and across a refresh.

python -m benchmarks.latency --data DIR
"""

import argparse
import asyncio
import json
import tempfile
import time
from datetime import datetime
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.cluster import Cluster
from benchmarks.throughput import any_broker, send_events
from benchmarks.workloads import Workload, files_of
from streams.kafka import clients
from trainrec_state import Settings
from trainrec_state.events import Event

_TICKS_A_SECOND = 100


class _Answer(msgspec.Struct):
    learner_id: str
    at: datetime


async def latencies(cluster: Cluster, events: list[Event], rate: int) -> list[float]:
    """Of each event that set a list off. One that changes no list has no latency."""
    topics, found = cluster.topics, []
    waiting: dict[tuple[str, datetime], float] = {}
    decode = msgspec.json.Decoder(_Answer).decode

    async def read(consumer) -> None:
        while True:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                now = time.monotonic()
                for record in records:
                    answer = decode(record.value)
                    if published := waiting.pop((answer.learner_id, answer.at), None):
                        found.append(now - published)

    config = cluster.config
    async with clients.consumer(config) as consumer, clients.producer(config) as producer:
        consumer.assign(topics.partitions("next-trainings"))
        await consumer.seek_to_end()
        async with asyncio.TaskGroup() as tasks:
            reading = tasks.create_task(read(consumer))
            began, step = time.monotonic(), rate // _TICKS_A_SECOND
            for start in range(0, len(events), step):
                # Timed from when it was due, so that a publisher that falls behind hides nothing.
                due = began + start / rate
                await asyncio.sleep(due - time.monotonic())
                piece = events[start : start + step]
                waiting |= {(event.learner_id, event.at): due for event in piece}
                await send_events(producer, piece, lambda event: topics[event.topic])
            await asyncio.sleep(5)
            reading.cancel()
    return found


def measure(broker: str, state: Path, events: list[Event], rate: int) -> dict:
    seconds = len(events) / rate
    with Cluster(broker, state.parent, refresh_seconds=seconds / 3) as cluster:
        worker = cluster.worker(state).start()
        cluster.settle()
        asyncio.run(latencies(cluster, events[: 5 * rate], rate))  # The broker's code warms up.
        fits = worker.metric("trainrec_refreshes_total", outcome="fitted")
        found = asyncio.run(latencies(cluster, events[5 * rate :], rate))
        fits = worker.metric("trainrec_refreshes_total", outcome="fitted") - fits
    result = {f"p{part}_ms": round(1000 * np.percentile(found, part)) for part in (50, 99, 100)}
    return result | {"messages": len(found), "refreshes": fits}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mooccubex")
    parser.add_argument("--workload", default="sample")
    parser.add_argument("--rate", type=int, default=1000, help="events a second")
    parser.add_argument("--seconds", type=int, default=70)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, any_broker(Path(scratch)) as broker:
        files = files_of(arguments.workload, arguments.data, Path(scratch))
        workload = Workload.of(files, arguments.rate * arguments.seconds)
        workload.build_state(Path(scratch) / "state", Settings())
        events = workload.tail
        del workload
        print(json.dumps(measure(broker, Path(scratch) / "state", events, arguments.rate)))


if __name__ == "__main__":
    main()
