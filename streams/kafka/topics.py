"""Our topics as they are on a cluster: finding them, and making them ready for a worker."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    LeaderNotAvailableError,
    TopicAuthorizationFailedError,
)

from streams.config import Config
from streams.kafka import clients
from streams.kafka.creating import create_topics, take_over
from streams.kafka.journal import IDENTITY_KEY, Identity
from streams.kafka.layout import Layout, describe_layout, describe_settings, name_partitions
from streams.kafka.requirements import (
    DEAD_LETTERS,
    INPUTS,
    JOURNAL,
    MODELS,
    NAMES,
    OUTPUTS,
    refuse_loss,
    topic_settings,
    weaknesses,
)
from streams.kafka.topic_ids import describe_ids
from trainrec_state.errors import TrainrecError, check_format
from trainrec_state.facts.journal_format import JOURNAL_FORMAT
from trainrec_state.messages import NUDGES

__all__ = [
    "DEAD_LETTERS",
    "DEFAULT_PARTITIONS",
    "INPUTS",
    "JOURNAL",
    "MODELS",
    "OUTPUTS",
    "Topics",
    "ensure_topics",
    "find_topics",
    "topic_settings",
]

DEFAULT_PARTITIONS = 4


@dataclass(frozen=True)
class Topics:
    prefix: str
    counts: dict[str, int]
    journal_id: str = ""
    # What an operator should hear of, though work can go on. One sentence each.
    warnings: tuple[str, ...] = ()
    denied: frozenset[str] = frozenset()
    ids: dict[str, str] = field(default_factory=dict)
    # Why nudges are wanted and cannot be sent.
    no_nudges: str = ""
    journal_format: int = JOURNAL_FORMAT

    def __getitem__(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    @property
    def group(self) -> str:
        return self["workers"]

    @property
    def partition_count(self) -> int:
        """The journal's partitions. A learner has the same number in each output topic."""
        return self.counts[JOURNAL]

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*OUTPUTS, NUDGES) if self.counts[NUDGES] else OUTPUTS

    def partitions(self, *names: str) -> list[Any]:
        if denied := [self[name] for name in names if self[name] in self.denied]:
            raise TrainrecError(f"Kafka denies us access to {', '.join(denied)}; see its ACLs")
        return [TopicPartition(self[name], n) for name in names for n in range(self.counts[name])]

    def require(self, *names: str) -> None:
        if missing := [self[name] for name in names if not self.partitions(name)]:
            raise TrainrecError(f"cannot read {', '.join(missing)}: there is no such topic")


async def find_topics(
    config: Config, *, needs_journal: bool = True, may_be_empty: bool = False
) -> Topics:
    """The topics as they are, for a command that only reads. A missing one has no partitions."""
    async with clients.admin(config) as admin:
        layout = await _layout(admin, config.prefix)
    topics = _topics(config.prefix, layout)
    if not (layout.topics or may_be_empty) or (needs_journal and not topics.partitions(JOURNAL)):
        topics.partitions(*NAMES)  # Being denied is a better reason than being missing.
        raise TrainrecError(f"{config.broker} has no topic {topics[JOURNAL]}; see --prefix")
    missing = [
        topics[name] for name in NAMES if topics[name] not in {*layout.topics, *layout.denied}
    ]
    return replace(topics, warnings=tuple(f"The topic {topic} is missing." for topic in missing))


async def ensure_topics(
    config: Config, *, had_journal: bool = False, is_recovering: bool = False
) -> Topics:
    """Create what is missing, and refuse a set-up that would lose data."""
    async with clients.admin(config) as admin, asyncio.timeout(2 * clients.PATIENCE_SECONDS):
        async with clients.consumer(config) as reader:
            if not is_recovering:
                await _refuse_lost_journal(admin, reader, config.prefix, had_journal)
            refused = await _create_missing(admin, config, is_recovering)
            await _take_over(admin, reader, config.prefix, NAMES, OUTPUTS)
            no_nudges = await _prepare_nudges(admin, reader, config, refused)
            names = NAMES if no_nudges else (*NAMES, NUDGES)
            layout = await _whole_layout(admin, config.prefix, names)
            topics = _topics(config.prefix, layout)
            settings = await describe_settings(admin, layout.topics)
            for name in NAMES:
                refuse_loss(name, topics[name], settings[topics[name]].values)
            if leaderless := [p for p in topics.partitions(JOURNAL) if not layout.has_leader(p)]:
                raise LeaderNotAvailableError(f"no broker leads {name_partitions(leaderless)}")
            identity = await _identify(config, reader, topics)
        ids = await describe_ids(admin, layout.topics)
    _check_partitions(config, topics, identity)
    warnings = weaknesses(config.prefix, layout, settings, refused)
    no_nudges = no_nudges if config.nudge_days else ""
    return replace(
        topics,
        journal_id=identity.id,
        journal_format=identity.format,
        warnings=tuple(warnings),
        ids=ids,
        no_nudges=no_nudges,
    )


async def _layout(admin: Any, prefix: str, names: Sequence[str] = NAMES) -> Layout:
    return await describe_layout(admin, [f"{prefix}.{name}" for name in names])


async def _whole_layout(admin: Any, prefix: str, names: Sequence[str]) -> Layout:
    """Brokers hear of a new topic a moment after it is created."""
    while len((layout := await _layout(admin, prefix, names)).topics) < len(names):
        await asyncio.sleep(0.05)
    return layout


def _topics(prefix: str, layout: Layout) -> Topics:
    counts = {name: len(layout.topics.get(f"{prefix}.{name}", ())) for name in (*NAMES, NUDGES)}
    return Topics(prefix, counts, denied=layout.denied)


async def _refuse_lost_journal(admin: Any, reader: Any, prefix: str, had_journal: bool) -> None:
    """On a new, empty one, workers would tell every learner to start again."""
    layout = await _layout(admin, prefix)
    if layout.denied:
        return
    topics = _topics(prefix, layout)

    async def has_records(name: str) -> bool:
        first = topics.partitions(name)[:1]
        return bool(first) and any((await reader.end_offsets(first)).values())

    # In this order, since another worker may be making its first start right now.
    if (had_journal or await has_records(MODELS)) and not await has_records(JOURNAL):
        raise TrainrecError(
            f"{topics[JOURNAL]} is missing or empty, though workers have used a journal; check "
            "--broker and --prefix, and if it is lost, keep every state folder and see "
            "`trainrec recover --help`"
        )


async def _create_missing(admin: Any, config: Config, is_recovering: bool) -> dict[str, set[str]]:
    """Returns the settings that the cluster refused, by topic."""
    layout = await _layout(admin, config.prefix)
    if layout.denied:
        raise TopicAuthorizationFailedError(", ".join(sorted(layout.denied)))
    counts = _topics(config.prefix, layout).counts
    missing = [name for name in NAMES if not counts[name]]
    if not missing:
        return {}
    # A learner's next messages must follow their last ones, in the same partition.
    before = min(filter(None, map(counts.get, OUTPUTS)), default=0) if is_recovering else 0
    partitions = counts[JOURNAL] or config.partitions or before or DEFAULT_PARTITIONS
    return await create_topics(admin, config, missing, partitions)


async def _take_over(
    admin: Any, reader: Any, prefix: str, names: Sequence[str], outputs: Sequence[str]
) -> None:
    """Set up outputs that the broker made by itself, because a consumer started before us."""
    layout = await _whole_layout(admin, prefix, names)
    topics = _topics(prefix, layout)
    settings = await describe_settings(admin, [topics[name] for name in outputs])
    for name in outputs:
        untouched = not settings[topics[name]].set_on_the_topic
        if untouched and not any((await reader.end_offsets(topics.partitions(name))).values()):
            await take_over(admin, layout, name, topics[name], topics.partition_count)


async def _prepare_nudges(
    admin: Any, reader: Any, config: Config, refused: dict[str, set[str]]
) -> str:
    """Returns why their topic cannot be used, if so. Lists and paths must go on without it."""
    prefix, names = config.prefix, (JOURNAL, NUDGES)
    try:
        topics = _topics(prefix, await _layout(admin, prefix, names))
        if not topics.partitions(NUDGES):
            refused |= await create_topics(admin, config, [NUDGES], topics.partition_count)
        await _take_over(admin, reader, prefix, names, [NUDGES])
        topic = topics[NUDGES]
        refuse_loss(NUDGES, topic, (await describe_settings(admin, [topic]))[topic].values)
        _check_output_partitions(_topics(prefix, await _whole_layout(admin, prefix, names)), NUDGES)
    except (TrainrecError, TopicAuthorizationFailedError, ClusterAuthorizationFailedError) as error:
        return f"No nudges are sent: {error.args[0]}. Then restart the workers."
    return ""


def _check_partitions(config: Config, topics: Topics, identity: Identity) -> None:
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
        _check_output_partitions(topics, name)


def _check_output_partitions(topics: Topics, name: str) -> None:
    if topics.counts[name] < topics.partition_count:
        raise TrainrecError(
            f"{topics[name]} needs as many partitions as the journal; run `kafka-topics.sh "
            f"--alter --topic {topics[name]} --partitions {topics.partition_count}`"
        )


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
            f"{topics[JOURNAL]} does not begin as a trainrec journal, so it belongs to something "
            "else or has lost records; choose another --prefix, or see `trainrec recover --help`"
        )
    return msgspec.json.decode(found.value, type=Identity)
