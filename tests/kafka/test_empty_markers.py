import struct

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.record.memory_records import MemoryRecords

import streams.kafka.clients  # noqa: F401


def test_a_transaction_marker_that_compaction_emptied_is_passed_over():
    transactional_control = 0b110000
    header = struct.pack(">ibIhiqqqhii", 0, 2, 0, transactional_control, 0, 0, 0, 7, 0, -1, 0)
    batch = struct.pack(">qi", 5, len(header)) + header
    records = PartitionRecords(
        TopicPartition("t", 0), MemoryRecords(batch), [], 5, None, None, False, READ_COMMITTED
    )
    assert list(records) == []
    assert records.next_fetch_offset == 6
