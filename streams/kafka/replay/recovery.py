"""What must be known before a lost journal is written anew."""

from typing import Any

from streams.config import Config
from streams.kafka import clients
from streams.kafka.topics import INPUTS, JOURNAL, Topics
from trainrec_state.errors import TrainrecError


async def refuse_journal(config: Config, topics: Topics) -> None:
    """The messages name offsets of the journal that they answered, so it cannot be patched."""
    partitions = topics.partitions(JOURNAL)
    async with clients.consumer(config) as reader:
        ends = await reader.end_offsets(partitions) if partitions else {}
    if sum(ends.values()) > 1:  # An empty one holds its identity.
        raise TrainrecError(
            f"{topics[JOURNAL]} holds records; if it is damaged, or left from a recovery that "
            "failed, delete that topic first"
        )


async def inputs_taken(config: Config, topics: Topics) -> dict[Any, int] | None:
    """How far the workers had read each input, or None if the group has forgotten.

    What lies beyond is news, and is left for the workers to announce.
    """
    async with clients.admin(config) as admin:
        (described,) = await admin.describe_consumer_groups([topics.group])
        if any(members for _, _, _, _, _, members, *_ in described.groups):
            raise TrainrecError(
                f"{topics.group} has members; stop every worker, wait for "
                "session_timeout_seconds, and try again"
            )
        committed = await admin.list_consumer_group_offsets(topics.group)
    inputs = topics.partitions(*INPUTS)
    return {one: committed[one].offset for one in inputs if one in committed} or None
