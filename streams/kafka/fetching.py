"""Taking records from a worker's consumers."""

from collections.abc import Iterable, Mapping
from typing import Any

Fetched = dict[Any, list[Any]]
POLL_MS, LINGER_MS = 100, 3
# A trickle is passed on at once. From this many records on, it pays to wait for the rest.
BURST = 50


def count(fetched: Fetched) -> int:
    return sum(map(len, fetched.values()))


async def fetch_into(
    fetched: Fetched, consumer: Any, wait_ms: int, most: int | None = None
) -> bool:
    """Add what comes within the time, up to `most` records in all. False if none came."""
    if most is not None and (most := most - count(fetched)) <= 0:
        return False
    more = await consumer.getmany(timeout_ms=wait_ms, max_records=most)
    for partition, records in more.items():
        fetched.setdefault(partition, []).extend(records)
    return bool(more)


async def unread(
    consumer: Any, partitions: Iterable[Any], written: Mapping[int, int] | None = None
) -> dict[Any, int] | None:
    """Records not yet fetched, counting those that we have just written. None if unknown."""
    lags, assigned = {}, consumer.assignment()
    for partition in partitions:
        if partition not in assigned or (end := consumer.last_stable_offset(partition)) is None:
            return None
        end = max(end, (written or {}).get(partition.partition, 0))
        if (lag := end - await consumer.position(partition)) > 0:
            lags[partition] = lag
    return lags
