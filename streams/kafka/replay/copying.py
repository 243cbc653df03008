"""Writing a replay's result to the topics of another prefix."""

from more_itertools import chunked

from streams.config import Config
from streams.kafka import clients
from streams.kafka.journal import write_facts
from streams.kafka.topics import JOURNAL, OUTPUTS, Topics, ensure_topics
from streams.summary import BATCH_EVENTS
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import learner_key, partition_of
from trainrec_state.store.sent import read_message


async def prepare(target: Config) -> Topics:
    """Whoever reads a prefix that has messages would be notified again, so it is refused."""
    topics = await ensure_topics(target)
    async with clients.consumer(target) as reader:
        if any((await reader.end_offsets(topics.partitions(*OUTPUTS))).values()):
            raise TrainrecError(f"{target.prefix} has messages already; choose a new --to-prefix")
    return topics


async def copy(target: Config, topics: Topics, engine: Engine, with_journal: bool) -> None:
    count = topics.partition_count
    async with clients.producer(target) as producer:
        for name in OUTPUTS:
            for messages in chunked(filter(None, engine.outbox.sent(name)), BATCH_EVENTS):
                records: dict[int, list[clients.Record]] = {}
                for message in messages:
                    learner_id = read_message(message).learner_id
                    partition = partition_of(learner_key(learner_id), count)
                    records.setdefault(partition, []).append((learner_id.encode(), message))
                for partition, own in records.items():
                    await clients.send(producer, topics[name], partition, own)
    if with_journal:
        await write_journal(target, topics, engine)


async def write_journal(config: Config, topics: Topics, engine: Engine) -> None:
    async with clients.producer(config) as producer:
        for facts in chunked(engine.facts(), BATCH_EVENTS):
            await write_facts(producer, topics[JOURNAL], topics.partition_count, facts)
    # As if a worker had answered it all, so that the first one notifies nobody again.
    async with clients.consumer(config, topics.group) as group:
        group.assign(topics.partitions(JOURNAL))
        await group.commit(await group.end_offsets(topics.partitions(JOURNAL)))
