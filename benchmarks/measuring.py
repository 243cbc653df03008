"""What the benchmarks on Kafka share: publishing events, and a process's CPU time and memory."""

import asyncio
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from benchmarks.workloads import Input
from streams.kafka import clients
from streams.kafka.topics import DEFAULT_PARTITIONS


async def send_events(producer, events: Iterable[Input], topic_of: Callable[[str], str]) -> None:
    records: dict[tuple[str, int], list[clients.Record]] = {}
    for topic, learner_id, value in events:
        key = learner_id.encode()
        place = topic_of(topic), zlib.crc32(key) % DEFAULT_PARTITIONS
        records.setdefault(place, []).append((key, value))
    await asyncio.gather(
        *(clients.send(producer, *place, found) for place, found in records.items())
    )


def cpu_seconds(*pids: int) -> float:
    """Of processes, their threads, and their children, living or not."""
    return sum(sum(one.cpu_times()[:4]) for pid in pids for one in _family(pid))


def resident_bytes(pid: int) -> tuple[int, int, int]:
    """Of a process and its children together, of itself, and of the children.

    They run the same libraries, whose pages count once in the first.
    """
    found = []
    for one in _family(pid):
        with suppress(psutil.NoSuchProcess):
            found.append(one.memory_info())
    sizes, libraries = [one.rss for one in found], [getattr(one, "shared", 0) for one in found]
    return sum(sizes) - sum(libraries) + max(libraries), sizes[0], sum(sizes[1:])


class Stopwatch:
    def __init__(self, *pids: int) -> None:
        self._pids, self._cpu, self._clock = pids, cpu_seconds(*pids), time.monotonic()

    @property
    def cpu_seconds(self) -> float:
        return cpu_seconds(*self._pids) - self._cpu

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._clock


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]
