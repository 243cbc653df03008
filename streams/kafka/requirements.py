"""The topics that we need and their settings: which are essential, and which only better."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from aiokafka import TopicPartition

from streams.kafka.layout import Layout, TopicSettings, name_partitions
from trainrec_state.errors import TrainrecError
from trainrec_state.events import EVENT_TYPES
from trainrec_state.messages import NUDGES, DeadLetter, LearningPath, NextTrainings

INPUTS = (*dict.fromkeys(event.topic for event in EVENT_TYPES), "xapi")
OUTPUTS = (NextTrainings.topic, LearningPath.topic)
JOURNAL = "journal"
MODELS = "models"
DEAD_LETTERS = DeadLetter.topic
SAFE_REPLICAS = 3
ESSENTIAL = "cleanup.policy"

_MIN_IN_SYNC = "min.insync.replicas"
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
    # Compaction keeps an event's last copy. Until that is answered, the first must stay too, or
    # a worker that rebuilds would take the repeat for news.
    JOURNAL: _COMPACTED | {"min.compaction.lag.ms": _DAY_MS},
    **dict.fromkeys([*OUTPUTS, NUDGES], _COMPACTED),
    # Small, so that old models go soon, but above Confluent Cloud's least of 50 MiB.
    MODELS: _COMPACTED | {"segment.bytes": 64 << 20},
}
# A worker cannot do without these. A deployment from before nudges may not let it have theirs.
NAMES = tuple(name for name in _SETTINGS if name != NUDGES)
# All that the checks below read.
CHECKED = {_MIN_IN_SYNC, "max.message.bytes"}.union(*_SETTINGS.values())


def topic_settings(name: str, replicas: int) -> dict[str, str]:
    """With three replicas, two must acknowledge a write: one broker may fail with no loss."""
    settings = _SETTINGS[name] | {_MIN_IN_SYNC: _in_sync(replicas)}
    return {key: str(value) for key, value in settings.items()}


def refuse_loss(name: str, topic: str, found: dict[str, str]) -> None:
    def refuse(key: str, fix: object, harm: str) -> None:
        raise TrainrecError(
            f"{topic} has {key}={found[key]}, {harm}; run `kafka-configs.sh --alter "
            f"--entity-type topics --entity-name {topic} --add-config {key}={fix}`"
        )

    wanted = _SETTINGS[name]["cleanup.policy"]
    policy = found.get("cleanup.policy", wanted)
    if wanted == "compact" and policy != "compact":
        refuse("cleanup.policy", "compact", "so records that must be kept would expire")
    if name in INPUTS and "compact" in policy:
        refuse("cleanup.policy", "delete", "so events that share a key would be dropped")
    if name == JOURNAL and found.get("unclean.leader.election.enable") == "true":
        refuse("unclean.leader.election.enable", "false", "so a failover could drop events")
    if name not in INPUTS and int(found.get("max.message.bytes", 1_000_000)) < 1_000_000:
        refuse("max.message.bytes", 1_048_588, "which is too small for our batches")


def weaknesses(
    prefix: str, layout: Layout, settings: dict[str, TopicSettings], refused: dict[str, set[str]]
) -> list[str]:
    """One sentence for each kind of weakness, naming the topics that have it."""
    topics_with: dict[str, list[str]] = defaultdict(list)
    for name in (name for name in _SETTINGS if f"{prefix}.{name}" in settings):
        topic = f"{prefix}.{name}"
        for weakness in (
            *_weak_replication(topic, layout, settings[topic]),
            *_lacking(name, settings[topic], refused.get(topic, set())),
        ):
            topics_with[weakness].append(topic)
    sentences = [weakness.format(", ".join(topics)) for weakness, topics in topics_with.items()]
    partitions = [TopicPartition(topic, n) for topic, found in layout.topics.items() for n in found]
    if leaderless := sorted(part for part in partitions if not layout.has_leader(part)):
        sentences.append(
            f"No broker leads {name_partitions(leaderless)}, so nothing there is read."
        )
    if short := sorted(set(unwritable(partitions, layout, settings)).difference(leaderless)):
        sentences.append(
            f"Too few replicas of {name_partitions(short)} are in sync, so writes there fail."
        )
    return sentences


def unwritable(
    partitions: Iterable[Any], layout: Layout, settings: dict[str, TopicSettings]
) -> list[Any]:
    def takes_writes(partition: Any) -> bool:
        found = layout.topics[partition.topic][partition.partition]
        needed = int(settings[partition.topic].values.get(_MIN_IN_SYNC, 1))
        return found.leader >= 0 and len(found.in_sync) >= min(needed, len(found.replicas))

    return [partition for partition in partitions if not takes_writes(partition)]


def _in_sync(replicas: int) -> int:
    return 2 if replicas >= SAFE_REPLICAS else 1


def _weak_replication(topic: str, layout: Layout, found: TopicSettings) -> Iterator[str]:
    replicas, possible = layout.replicas(topic), min(SAFE_REPLICAS, len(layout.known_brokers))
    if replicas < possible:
        yield (
            f"The replication factor of {{}} is {replicas} where the cluster allows {possible}, so "
            "losing a broker can lose records; add replicas with kafka-reassign-partitions.sh."
        )
    elif int(found.values.get(_MIN_IN_SYNC, replicas)) < _in_sync(replicas):
        yield (
            f"One broker alone can acknowledge a write to {{}}, so losing it can lose records; "
            f"set {_MIN_IN_SYNC}={_in_sync(replicas)} with kafka-configs.sh."
        )


def _lacking(name: str, found: TopicSettings, refused: set[str]) -> Iterator[str]:
    """A value that an operator has set on the topic is their choice, and no weakness."""
    lacking = [
        f"{key}={value}"
        for key, value in _SETTINGS[name].items()
        if key not in found.set_on_the_topic
        and (found.values[key] != str(value) if key in found.values else key in refused)
    ]
    if lacking:
        yield (
            f"The settings {', '.join(lacking)} were refused or never set on {{}}, so the "
            "cluster's defaults decide how long records stay there."
        )
    if ESSENTIAL not in found.values:
        yield (
            f"The cluster does not tell the {ESSENTIAL} of {{}}; "
            f"make sure that it is {_SETTINGS[name][ESSENTIAL]}."
        )
