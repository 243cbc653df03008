"""Records in and out of aiokafka a batch at a time, where it would spend Python calls on each.

This reaches into aiokafka 0.14, to which pyproject.toml holds us.
"""

import time
from collections.abc import Iterator
from itertools import count, islice, repeat, takewhile
from typing import Any, NamedTuple

from aiokafka.consumer.fetcher import FetchResult

Headers = list[tuple[str, bytes]]
_getall = FetchResult.getall


class Columns(NamedTuple):
    """Records for one partition."""

    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Headers]


def bare(key: bytes | None) -> bytes | None:
    """A consumer with this as its key deserializer gives records as they were parsed.

    They have `offset`, `timestamp`, `key`, `value` and `headers`, and no topic or partition.
    """
    return key


def _take_records(result: Any, most: int | None = None) -> Any:
    unpacking = result._partition_records
    if unpacking is None or unpacking._key_deserializer is not bare:
        return _getall(result, most)
    if not result.check_assignment(result._topic_partition):
        return []
    unpacking._consumer_record = lambda _, record: record
    records = list(islice(unpacking._records_iterator, most))
    result._update_position()
    if len(records) != most:
        result._partition_records = None
    return records


FetchResult.getall = _take_records


def fill_batches(producer: Any, records: Columns, timestamp: int | None) -> Iterator[Any]:
    done, times = 0, repeat(int(1000 * time.time()) if timestamp is None else timestamp)
    while done < len(records.keys):
        batch = producer.create_batch()
        columns = (islice(column, done, None) for column in records)
        # The builder always takes its first record, and gives None for one that no longer fits.
        added = map(batch._builder.append, count(), times, *columns)
        batch._relative_offset = len(list(takewhile(bool, added)))
        batch.close()
        done += batch.record_count()
        yield batch
