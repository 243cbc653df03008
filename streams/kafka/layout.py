"""What a cluster says of some topics: their partitions, replicas, leaders and settings."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.metadata import MetadataRequest

_SET_ON_THE_TOPIC = 1
_TRIES = 20


class Placement(NamedTuple):
    leader: int
    replicas: list[int]
    in_sync: list[int]


@dataclass(frozen=True)
class Layout:
    live_brokers: frozenset[int]
    topics: dict[str, dict[int, Placement]]
    denied: frozenset[str]

    @property
    def known_brokers(self) -> frozenset[int]:
        """A broker that is down shows only as the holder of replicas."""
        placements = (found for topic in self.topics.values() for found in topic.values())
        return self.live_brokers.union(*(placement.replicas for placement in placements))

    def has_leader(self, partition: Any) -> bool:
        placement = self.topics.get(partition.topic, {}).get(partition.partition)
        return placement is not None and placement.leader >= 0

    def replicas(self, topic: str) -> int:
        return min(len(placement.replicas) for placement in self.topics[topic].values())


class TopicSettings(NamedTuple):
    """A managed service may leave out any key."""

    values: dict[str, str]
    set_on_the_topic: set[str]


async def describe_layout(admin: Any, topics: Iterable[str] | None = None) -> Layout:
    """Only a topic that is asked for by name can be told as denied rather than missing."""
    # The admin client's own `describe_topics` lets the broker create what it is asked about.
    names = None if topics is None else list(topics)
    metadata = await ask(admin, MetadataRequest(names, allow_auto_topic_creation=False))
    found, denied = {}, set()
    for code, topic, _, partitions in metadata.topics:
        error = errors.for_code(code)
        if error is errors.TopicAuthorizationFailedError:
            denied.add(topic)
        elif partitions:
            found[topic] = {one[1]: Placement(*one[2:5]) for one in partitions}
        elif code and error is not errors.UnknownTopicOrPartitionError:
            raise error(topic)
    return Layout(frozenset(node for node, *_ in metadata.brokers), found, frozenset(denied))


async def describe_settings(
    admin: Any, topics: Iterable[str], only: Iterable[str] = ()
) -> dict[str, TopicSettings]:
    keys = dict.fromkeys(only)
    resources = [ConfigResource(ConfigResourceType.TOPIC, topic, keys) for topic in topics]
    for _ in range(_TRIES):  # The broker that we ask may not have heard of a new topic yet.
        (response,) = await admin.describe_configs(resources)
        if all(
            code != errors.UnknownTopicOrPartitionError.errno for code, *_ in response.resources
        ):
            break
        await asyncio.sleep(0.1)
    found = {}
    for code, message, _, topic, entries in response.resources:
        if code:
            raise errors.for_code(code)(f"cannot read the settings of {topic}: {message}")
        found[topic] = TopicSettings(
            {key: value for key, value, *_ in entries if value is not None},
            {key for key, _, _, source, *_ in entries if source == _SET_ON_THE_TOPIC},
        )
    return found


def name_partitions(partitions: Iterable[Any]) -> str:
    return ", ".join(f"{partition.topic}[{partition.partition}]" for partition in partitions)


async def ask(admin: Any, request: Any) -> Any:
    try:
        return await admin._send_request(request)
    except errors.NodeNotReadyError:  # That broker has just gone; another will know.
        await admin._client.force_metadata_update()
        return await admin._send_request(request)
