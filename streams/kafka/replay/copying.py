"""Writing a replay's result to the topics of another prefix."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from streams.config import Config
from streams.embedded.runner import BATCH_EVENTS
from streams.kafka import clients
from streams.kafka.journal import partition_of, write_facts
from streams.kafka.topics import JOURNAL, OUTPUTS, Topics, ensure_topics
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind, learner_key
from trainrec_state.store.sent import read_ids, scan_sent
from trainrec_state.store.state import State

Item = TypeVar("Item")


async def prepare(target: Config) -> Topics:
    """Whoever reads a prefix that has messages would be notified again, so it is refused."""
    topics = await ensure_topics(target)
    async with clients.consumer(target) as reader:
        if any((await reader.end_offsets(topics.partitions(*OUTPUTS))).values()):
            raise TrainrecError(f"{target.prefix} has messages already; choose a new --to-prefix")
    return topics


async def copy(target: Config, topics: Topics, state: State, with_journal: bool) -> None:
    async with clients.producer(target) as producer:
        for facts in _batches(_all_facts(state) if with_journal else ()):
            await write_facts(producer, topics[JOURNAL], topics.partition_count, facts)
        for name in OUTPUTS:
            for messages in _batches(scan_sent(state.database, name)):
                lanes: dict[int, list[clients.Record]] = {}
                for message in messages:
                    learner_id, _ = read_ids(name, message)
                    lane = partition_of(learner_key(learner_id), topics.partition_count)
                    lanes.setdefault(lane, []).append((learner_id.encode(), message))
                for lane, records in lanes.items():
                    await clients.send(producer, topics[name], lane, records)
        if with_journal:
            # As if a worker had sent those messages, so that the first one there sends none again.
            async with clients.consumer(target, topics.group) as group:
                group.assign(topics.partitions(JOURNAL))
                await group.commit(await group.end_offsets(topics.partitions(JOURNAL)))


def erasure_markers(state: State) -> list[Fact]:
    return [Fact(at, Kind.ERASED, key.hex()) for key, at in state.erased_until.items()]


def _all_facts(state: State) -> Iterator[Fact]:
    yield from state.catalog.winners.values()
    yield from erasure_markers(state)
    yield from (Fact(0, Kind.RETRACTED, event_id) for event_id in sorted(state.retracted_ids))
    for facts in state.learners.scan_facts():
        yield from facts


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_EVENTS)):
        yield batch
