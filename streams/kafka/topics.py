"""Our topics: creating them, and refusing ones whose settings would lose data."""

import asyncio
import logging
import uuid
from dataclasses import dataclass
from typing import Any

import msgspec
from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import TopicAlreadyExistsError, for_code

from streams.config import Config
from streams.kafka import clients
from streams.kafka.journal import IDENTITY_KEY, JOURNAL_FORMAT, Identity
from trainrec_state.errors import TrainrecError
from trainrec_state.events import EVENT_TYPES
from trainrec_state.messages import DeadLetter, LearningPath, NextTrainings
from trainrec_state.store.database import check_format

log = logging.getLogger(__name__)

DEFAULT_PARTITIONS = 4
INPUTS = (*dict.fromkeys(event.topic for event in EVENT_TYPES), "xapi")
OUTPUTS = (NextTrainings.topic, LearningPath.topic)
JOURNAL = "journal"
MODELS = "models"
DEAD_LETTERS = DeadLetter.topic

_DAY_MS = 86_400_000
_EXPIRING = {"cleanup.policy": "delete", "retention.ms": 30 * _DAY_MS}
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.ms": _DAY_MS,
    "max.compaction.lag.ms": 7 * _DAY_MS,
    # A reader that is away for longer than this misses tombstones.
    "delete.retention.ms": 30 * _DAY_MS,
    "unclean.leader.election.enable": "false",
}
_SETTINGS: dict[str, dict[str, Any]] = {
    **dict.fromkeys([*INPUTS, DEAD_LETTERS], _EXPIRING),
    **dict.fromkeys([JOURNAL, *OUTPUTS], _COMPACTED),
    MODELS: _COMPACTED | {"segment.bytes": 32 << 20},
}
_SET_ON_THE_TOPIC = 1


@dataclass(frozen=True)
class Topics:
    prefix: str
    counts: dict[str, int]
    journal_id: str = ""

    def __getitem__(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    @property
    def group(self) -> str:
        return self["workers"]

    @property
    def partition_count(self) -> int:
        """The journal's partitions. A learner has the same number in each output topic."""
        return self.counts[JOURNAL]

    def partitions(self, *names: str) -> list[Any]:
        return [TopicPartition(self[name], n) for name in names for n in range(self.counts[name])]


async def find_topics(config: Config) -> Topics:
    """The topics as they are, for a command that only reads."""
    async with clients.admin(config) as admin:
        counts = await _partition_counts(admin, config.prefix)
    if JOURNAL not in counts:
        raise TrainrecError(f"{config.broker} has no topic {config.prefix}.{JOURNAL}; see --prefix")
    return Topics(config.prefix, dict.fromkeys(_SETTINGS, 0) | counts)


async def ensure_topics(config: Config) -> Topics:
    async with clients.admin(config) as admin, asyncio.timeout(2 * clients.PATIENCE_SECONDS):
        brokers = len((await admin.describe_cluster())["brokers"])
        replicas = config.replication_factor or min(3, brokers)
        counts = await _partition_counts(admin, config.prefix)
        partitions = counts.get(JOURNAL) or config.partitions or DEFAULT_PARTITIONS
        await _create(admin, config.prefix, _SETTINGS.keys() - counts.keys(), partitions, replicas)
        while len(counts) < len(_SETTINGS):
            await asyncio.sleep(0.05)
            counts = await _partition_counts(admin, config.prefix)
        topics = Topics(config.prefix, counts)
        async with clients.consumer(config) as reader:
            await _check_settings(admin, reader, topics, replicas)
            identity = await _identify(config, reader, topics)
    check_format(f"the journal {topics[JOURNAL]}", identity.format, JOURNAL_FORMAT)
    if identity.partitions != topics.partition_count:
        raise TrainrecError(
            f"{topics[JOURNAL]} was written with {identity.partitions} partitions and now has "
            f"{topics.partition_count}, which would split learners between workers; move "
            "with `trainrec replay --to-prefix NEW --with-journal`"
        )
    if config.partitions not in (None, topics.partition_count):
        raise TrainrecError(
            f"{topics[JOURNAL]} has {topics.partition_count} partitions, not {config.partitions}; "
            "remove that setting, or move with `trainrec replay --to-prefix NEW --with-journal`"
        )
    for name in OUTPUTS:
        if counts[name] < topics.partition_count:
            raise TrainrecError(
                f"{topics[name]} needs as many partitions as the journal; run `kafka-topics.sh "
                f"--alter --topic {topics[name]} --partitions {topics.partition_count}`"
            )
    return Topics(config.prefix, counts, identity.id)


def topic_settings(name: str, replicas: int) -> dict[str, str]:
    """With three replicas, two must acknowledge a write: one broker may fail with no loss."""
    settings = _SETTINGS[name] | {"min.insync.replicas": min(2, max(1, replicas - 1))}
    return {key: str(value) for key, value in settings.items()}


async def _partition_counts(admin: Any, prefix: str) -> dict[str, int]:
    # Asking for topics by name could make the broker create them, with its own settings.
    counts = {
        topic["topic"]: len(topic["partitions"])
        for topic in await admin.describe_topics()
        if topic["partitions"] and all(part["leader"] >= 0 for part in topic["partitions"])
    }
    return {name: counts[f"{prefix}.{name}"] for name in _SETTINGS if f"{prefix}.{name}" in counts}


async def _create(admin: Any, prefix: str, names: set[str], partitions: int, replicas: int) -> None:
    if not names:
        return
    wanted = [
        NewTopic(
            f"{prefix}.{name}",
            1 if name in (MODELS, DEAD_LETTERS, "catalog") else partitions,
            replicas,
            topic_configs=topic_settings(name, replicas),
        )
        for name in sorted(names)
    ]
    for topic, code, *reason in (await admin.create_topics(wanted)).topic_errors:
        if code and for_code(code) is not TopicAlreadyExistsError:
            why = (reason and reason[0]) or for_code(code).__name__
            raise TrainrecError(f"cannot create the topic {topic}: {why}")


async def _check_settings(admin: Any, reader: Any, topics: Topics, replicas: int) -> None:
    resources = [ConfigResource(ConfigResourceType.TOPIC, topics[name]) for name in _SETTINGS]
    (response,) = await admin.describe_configs(resources)
    for code, message, _, topic, entries in response.resources:
        if code:
            raise for_code(code)(f"cannot read the settings of {topic}: {message}")
        name = topic.removeprefix(f"{topics.prefix}.")
        untouched = all(entry[3] != _SET_ON_THE_TOPIC for entry in entries)
        if name in OUTPUTS and untouched and await _is_empty(reader, topics, name):
            await _take_over(admin, topics, name, replicas)
        else:
            _refuse_loss(name, topic, {entry[0]: entry[1] for entry in entries})


def _refuse_loss(name: str, topic: str, found: dict[str, str]) -> None:
    def refuse(key: str, fix: object, harm: str) -> None:
        raise TrainrecError(
            f"{topic} has {key}={found[key]}, {harm}; run `kafka-configs.sh --alter "
            f"--entity-type topics --entity-name {topic} --add-config {key}={fix}`"
        )

    policy = found["cleanup.policy"]
    if _SETTINGS[name]["cleanup.policy"] == "compact" and policy != "compact":
        refuse("cleanup.policy", "compact", "so records that must be kept would expire")
    if name in INPUTS and "compact" in policy:
        refuse("cleanup.policy", "delete", "so events that share a key would be dropped")
    if name == JOURNAL and found["unclean.leader.election.enable"] == "true":
        refuse("unclean.leader.election.enable", "false", "so a failover could drop events")
    if name not in INPUTS and int(found["max.message.bytes"]) < 1_000_000:
        refuse("max.message.bytes", 1_048_588, "which is too small for our batches")


async def _is_empty(reader: Any, topics: Topics, name: str) -> bool:
    return not any((await reader.end_offsets(topics.partitions(name))).values())


async def _take_over(admin: Any, topics: Topics, name: str, replicas: int) -> None:
    """Set up a topic that the broker made by itself, because a consumer started before us."""
    topic = topics[name]
    (described,) = await admin.describe_topics([topic])
    replicas = min(replicas, len(described["partitions"][0]["replicas"]))
    if topics.counts[name] < topics.partition_count:
        await admin.create_partitions({topic: NewPartitions(topics.partition_count)})
    settings = topic_settings(name, replicas)
    await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, settings)])
    log.info("set up %s, which the broker had created", topic)
    topics.counts[name] = max(topics.counts[name], topics.partition_count)
    while (await _partition_counts(admin, topics.prefix)).get(name) != topics.counts[name]:
        await asyncio.sleep(0.05)


async def _identify(config: Config, reader: Any, topics: Topics) -> Identity:
    """The journal's first record says what it is. If two workers write one, the first counts."""
    first = TopicPartition(topics[JOURNAL], 0)
    if not (await reader.end_offsets([first]))[first]:
        identity = Identity(JOURNAL_FORMAT, topics.partition_count, uuid.uuid4().hex)
        record = IDENTITY_KEY + identity.id.encode(), msgspec.json.encode(identity)
        async with clients.producer(config) as writer:
            await clients.send(writer, topics[JOURNAL], 0, [record])
    reader.assign([first])
    found = await reader.getone()
    if not (found.key or b"").startswith(IDENTITY_KEY):
        raise TrainrecError(
            f"{topics[JOURNAL]} does not begin as a trainrec journal, so it has lost records or "
            "belongs to something else; choose another --prefix"
        )
    return msgspec.json.decode(found.value, type=Identity)
