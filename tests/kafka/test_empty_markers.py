import asyncio
import json
import struct
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.record.memory_records import MemoryRecords

from benchmarks.cluster import wait_until
from streams.kafka import clients

NOTIFIER = Path(__file__).parents[2] / "examples/notification_service.py"


def test_a_transaction_marker_that_compaction_emptied_is_passed_over():
    transactional_control = 0b110000
    header = struct.pack(">ibIhiqqqhii", 0, 2, 0, transactional_control, 0, 0, 0, 7, 0, -1, 0)
    batch = struct.pack(">qi", 5, len(header)) + header
    records = PartitionRecords(
        TopicPartition("t", 0), MemoryRecords(batch), [], 5, None, None, False, READ_COMMITTED
    )
    assert list(records) == []
    assert records.next_fetch_offset == 6


def test_the_example_notifier_reads_on_past_an_emptied_marker(cluster, monkeypatch):
    def message(learner, age):
        trainings = [{"title": "Java", "reason": "It is next"}]
        value = {
            "learner_id": learner,
            "at": str(datetime.now(UTC) - timedelta(age)),
            "trainings": trainings,
        }
        return learner.encode(), json.dumps(value).encode()

    async def take_over_mid_transaction(topic):
        """That leaves a marker with no data of its own epoch, which Kafka keeps and empties."""
        async with clients.producer(cluster.config, topic) as producer:
            await producer.begin_transaction()
            await clients.send(producer, topic, 0, [message("old", 2)])
        async with clients.producer(cluster.config, topic):
            pass

    def note_if_empty(_, batch):
        emptied.append(next(batch, None) is None)
        return not emptied[-1]

    def marker_is_empty():
        # Each record replaces the last, and closes a segment for the cleaner.
        cluster.send("nudges", [message("old", 2)])
        cluster.records("nudges")
        return any(emptied)

    emptied = []
    monkeypatch.setattr(PartitionRecords, "_contains_abort_marker", note_if_empty)
    cluster.compact_eagerly(seconds=0.1)
    asyncio.run(take_over_mid_transaction(cluster.topics["nudges"]))
    wait_until(marker_is_empty, "compaction to empty the marker", 60)
    cluster.send("nudges", [message("new", 0)])

    command = [sys.executable, NOTIFIER, cluster.config.broker, cluster.prefix]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as notifier:
        stopper = threading.Timer(60, notifier.kill)
        stopper.start()
        said = notifier.stdout.readline()
        stopper.cancel()
        notifier.kill()
    assert said == "To new: Java. It is next.\n"
