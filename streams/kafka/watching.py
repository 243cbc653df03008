"""Noticing what happens to our topics while a worker runs."""

import math
import time
from typing import Any

from aiokafka.errors import KafkaError

from streams.kafka.layout import TopicSettings, describe_layout, describe_settings, name_partitions
from streams.kafka.requirements import CHECKED, NAMES, refuse_loss, unwritable, weaknesses
from streams.kafka.topic_ids import describe_ids
from streams.kafka.topics import JOURNAL, Topics
from streams.service.activity import Activity

_SETTINGS_SECONDS = 6


class TopicChanged(ConnectionError):
    """A topic is not as it was when the session began. A new session heals or refuses that."""


class Watch:
    def __init__(self, admin: Any, topics: Topics, activity: Activity) -> None:
        self._admin, self._topics, self._activity = admin, topics, activity
        self._names = {topics[name]: name for name in (*NAMES, *topics.outputs)}
        self._settings: dict[str, TopicSettings] = {}
        self._settings_at = -math.inf
        self._last_seen = set(topics.warnings)
        # Why writes would fail, though none may have been tried.
        self.problem: str | None = None

    async def look(self) -> None:
        try:
            await self._look()
        except KafkaError as error:
            # The broker that we asked may have just gone, which is no reason to leave the group.
            if not error.retriable:
                raise

    async def _look(self) -> None:
        admin, topics = self._admin, self._topics
        ids = await describe_ids(admin, self._names)
        layout = await describe_layout(admin, self._names)
        for topic, name in self._names.items():
            if topic in layout.denied:
                raise TopicChanged(f"Kafka denies us access to {topic}")
            if topic not in layout.topics or (topic in ids and ids[topic] != topics.ids.get(topic)):
                raise TopicChanged(f"{topic} was deleted")
            if name == JOURNAL and len(layout.topics[topic]) != topics.partition_count:
                raise TopicChanged(f"{topic} has new partitions")
        if time.monotonic() > self._settings_at + _SETTINGS_SECONDS:
            self._settings = await describe_settings(admin, self._names, CHECKED)
            self._settings_at = time.monotonic()
            for topic, name in self._names.items():
                refuse_loss(name, topic, self._settings[topic].values)
        stuck = unwritable(topics.partitions(JOURNAL, *topics.outputs), layout, self._settings)
        self.problem = f"{name_partitions(stuck)} cannot be written" if stuck else None
        # What one look alone shows may be an election, and no incident.
        seen = set(weaknesses(topics.prefix, layout, self._settings, {}))
        self._activity.report_standing("weak_topic", seen & self._last_seen)
        self._last_seen = seen
