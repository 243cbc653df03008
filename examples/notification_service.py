"""Prints a notification for each nudge: python notification_service.py HOST:PORT [PREFIX]"""

import asyncio
import json
import sys
from datetime import UTC, datetime, timedelta

from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaError


def is_abort_marker(records, batch, parse=PartitionRecords._contains_abort_marker) -> bool:
    """Compaction can empty a transaction's marker, and aiokafka 0.14 would stop there for good."""
    try:
        return parse(records, batch)
    except KafkaError:
        return False


PartitionRecords._contains_abort_marker = is_abort_marker


async def main(broker: str, prefix: str = "trainrec") -> None:
    async with AIOKafkaConsumer(
        f"{prefix}.nudges",
        bootstrap_servers=broker,
        group_id=f"{prefix}.notifier",
        # Without this, a consumer also sees the messages of a worker that crashed mid-way.
        isolation_level="read_committed",
        auto_offset_reset="earliest",
    ) as consumer:
        async for record in consumer:
            if record.value is None:
                print(f"Forget all about {record.key.decode()}", flush=True)
                continue
            nudge = json.loads(record.value)
            # What has piled up while this service was down would come as a burst.
            if datetime.now(UTC) - datetime.fromisoformat(nudge["at"]) < timedelta(days=1):
                first = nudge["trainings"][0]
                print(f"To {nudge['learner_id']}: {first['title']}. {first['reason']}.", flush=True)


asyncio.run(main(*sys.argv[1:]))
