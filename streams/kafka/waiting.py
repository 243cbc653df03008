"""Input records that have been fetched and wait their turn, so that a backlog goes in time order.

An event that extends a learner's history is several times cheaper than one that falls into it, and
a learner's events lie in several topics.
"""

import math
import time
from bisect import bisect_right
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import partial
from heapq import merge
from typing import Any

import msgspec

from streams.kafka.fetching import Fetched, count
from streams.readers.payloads import NOT_JSON

# A partition whose next records do not come holds up the others for no longer than this.
_PATIENCE_SECONDS = 1.0
# Only a few records of a batch are looked at for their times: this many for each partition.
_STEPS = 8
_Turn = tuple[bool, float]


class _Dated(msgspec.Struct):
    at: datetime | None = None
    # An xAPI statement's.
    timestamp: datetime | None = None


_decode = msgspec.json.Decoder(_Dated, strict=False).decode


def _time_of(record: Any) -> float:
    """Only a guide to the order, so a record that does not say counts as early."""
    try:
        dated = _decode(record.value or b"")
        return at.timestamp() if (at := dated.at or dated.timestamp) else -math.inf
    except (*NOT_JSON, ValueError, OverflowError, OSError):
        return -math.inf


class Waiting:
    """Each partition's records keep their order."""

    def __init__(self, catalog_topic: str) -> None:
        self._catalog_topic = catalog_topic
        self.records: Fetched = {}
        self._awaited_since: dict[Any, float] = {}

    def clear(self) -> None:
        self.records, self._awaited_since = {}, {}

    def add(self, fetched: Fetched) -> None:
        for partition, records in fetched.items():
            self.records.setdefault(partition, []).extend(records)
            self._awaited_since.pop(partition, None)

    def take(self, most: int, unfetched: Collection[Any]) -> Fetched:
        """The earliest records. The partitions in `unfetched` have more on the broker."""
        held, now = self.records, time.monotonic()
        if not unfetched and count(held) <= most:
            self.clear()
            return held
        starved = [self._awaited_since.setdefault(one, now) for one in unfetched if one not in held]
        if not held or any(now - since < _PATIENCE_SECONDS for since in starved):
            return {}
        sizes = self._earliest(most, unfetched)
        taken = {one: held[one][:size] for one, size in sizes.items() if size}
        for one, records in taken.items():
            del held[one][: len(records)]
            if not held[one]:
                del held[one]
        return taken

    def _earliest(self, most: int, unfetched: Collection[Any]) -> dict[Any, int]:
        """How many of each partition come before all that is left behind in any."""
        held = self.records
        step = max(1, most // (_STEPS * len(held)))
        sizes, total = dict.fromkeys(held, 0), 0
        for until, one, end in merge(*(self._steps(one, step) for one in held)):  # noqa: B007
            total += end - sizes[one]
            sizes[one] = end
            is_full = total + step * (len(held) + 1) > most
            if is_full or (end == len(held[one]) and one in unfetched):
                break
        for one, size in sizes.items():
            end = min(size + step - 1, len(held[one]))
            sizes[one] = bisect_right(held[one], until, size, end, key=partial(self._turn, one))
        return sizes

    def _steps(self, partition: Any, step: int) -> Iterator[tuple[_Turn, Any, int]]:
        """Where each run of records ends, after the turn of its last."""
        records = self.records[partition]
        for start in range(0, len(records), step):
            end = min(start + step, len(records))
            yield self._turn(partition, records[end - 1]), partition, end

    def _turn(self, partition: Any, record: Any) -> _Turn:
        """The catalogue goes first, so that the first lists already have its titles and rules."""
        return partition.topic != self._catalog_topic, _time_of(record)
