"""An LMS tells trainrec what happened: python lms_publisher.py HOST:PORT [PREFIX]"""

import asyncio
import json
import sys
from datetime import UTC, datetime

from aiokafka import AIOKafkaProducer


async def main(broker: str, prefix: str = "trainrec") -> None:
    now = datetime.now(UTC).isoformat()
    events = [
        ("catalog", {"type": "training.upserted", "training_id": "java-1", "title": "Core Java"}),
        ("catalog", {"type": "training.upserted", "training_id": "java-2", "title": "Spring Boot"}),
        (
            "completions",
            {"type": "training.completed", "learner_id": "L1", "training_id": "java-1"},
        ),
    ]
    # Sending an event twice is harmless, so after any doubt an LMS simply sends it again.
    async with AIOKafkaProducer(bootstrap_servers=broker, acks="all") as producer:
        for topic, event in events:
            await producer.send_and_wait(
                f"{prefix}.{topic}", json.dumps(event | {"at": now}).encode()
            )


asyncio.run(main(*sys.argv[1:]))
