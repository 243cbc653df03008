"""Sending events to the input topics, as an LMS would."""

import asyncio
import zlib
from collections.abc import Iterable

from more_itertools import chunked

from streams.admission import encode_event
from streams.config import Config
from streams.kafka import clients
from streams.kafka.intake import send_dead_letters
from streams.kafka.topics import ensure_topics
from streams.summary import BATCH_EVENTS, Refused, Summary
from trainrec_state.events import Event


async def publish(
    config: Config, inputs: Iterable[Event | Refused], *, keep_rejects: bool = True
) -> Summary:
    """What is rejected goes to the dead-letter topic. `applied` counts what was published."""
    summary = Summary()
    topics = await ensure_topics(config)
    async with clients.producer(config) as producer:
        for batch in chunked(inputs, BATCH_EVENTS):
            records: dict[tuple[str, int], list[clients.Record]] = {}
            events, letters = summary.sort(batch)
            for event in events:
                key = vars(event).get("learner_id", "") or ""
                partition = zlib.crc32(key.encode()) % topics.counts[event.topic]
                records.setdefault((event.topic, partition), []).append(
                    (key.encode() or None, encode_event(event))
                )
                summary.applied += 1
            # The catalogue goes first, so that the first lists already have its titles and rules.
            await clients.send(producer, topics["catalog"], 0, records.pop(("catalog", 0), ()))
            await asyncio.gather(
                *(
                    clients.send(producer, topics[name], partition, found)
                    for (name, partition), found in records.items()
                )
            )
            if keep_rejects:
                await send_dead_letters(producer, topics, letters)
    return summary
