"""What every worker reads whole: the journal, the models, and what other workers have sent."""

from typing import Any

from aiokafka import TopicPartition

from streams.kafka import clients
from streams.kafka.intake import Fetched
from streams.kafka.journal import partition_of, read_facts
from streams.kafka.models import ModelAssembler
from streams.kafka.topics import JOURNAL, MODELS, OUTPUTS, Topics
from streams.service.activity import Activity
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind, learner_key
from trainrec_state.facts.triggers import Trigger, trigger_of
from trainrec_state.store import pending
from trainrec_state.store.database import SENT, Batch, after
from trainrec_state.store.sent import record_sent


class Replica:
    """Its positions are written in the same RocksDB batch as whatever it read up to them."""

    def __init__(self, consumer: Any, engine: Engine, topics: Topics, activity: Activity) -> None:
        self.consumer = consumer
        self._engine = engine
        self._topics = topics
        self._activity = activity
        self._models = ModelAssembler()
        self.journal = topics.partitions(JOURNAL)
        self._positions: dict[str, int] = {}
        self._known_until = 0

    async def start(self) -> None:
        database, topics = self._engine.database, self._topics
        outputs = [part for lane in range(topics.partition_count) for part in self.outputs(lane)]
        partitions = [*self.journal, *topics.partitions(MODELS), *outputs]
        self.consumer.assign(partitions)
        journal_id = database.note("journal_id")
        if journal_id is None:
            await self._adopt_state(outputs)
        elif journal_id != topics.journal_id:
            raise TrainrecError(
                f"the state in {database.folder} follows another journal than {topics[JOURNAL]} "
                "on this broker; give this worker an empty --state, and it rebuilds itself"
            )
        self._positions = database.note("positions", {})
        self._known_until = database.note("known_until")
        for partition in partitions:
            self.consumer.seek(partition, self.position(partition))

    def outputs(self, lane: int) -> list[Any]:
        return [TopicPartition(self._topics[name], lane) for name in OUTPUTS]

    def position(self, partition: Any) -> int:
        return self._positions.get(f"{partition.topic}/{partition.partition}", 0)

    def advance(self, batch: Batch, positions: dict[Any, int]) -> None:
        for partition, offset in positions.items():
            self._positions[f"{partition.topic}/{partition.partition}"] = offset
        batch.note("positions", self._positions)

    def take(self, fetched: Fetched) -> dict[int, list[Trigger]]:
        """Store what was fetched, and return the triggers of each journal partition."""
        topics = self._topics
        facts: list[Fact] = []
        places: list[tuple[int, int]] = []
        ends = {}
        for partition, records in fetched.items():
            if partition.topic == topics[JOURNAL]:
                found, offsets = read_facts(records)
                facts += found
                places += [(partition.partition, offset) for offset in offsets]
                ends[partition] = records[-1].offset + 1
            elif partition.topic == topics[MODELS]:
                self._take_models(partition, records)
            else:
                self._take_sent(partition, records)
        triggers: dict[int, list[Trigger]] = {}
        if not ends:
            return triggers
        with self._engine.folding(facts) as (folded, batch):
            for place, fact in folded.triggers + self._known_already(facts):
                lane, offset = places[place]
                if fact.kind != Kind.RETRACTED or self._is_own_copy(batch, lane, fact):
                    triggers.setdefault(lane, []).append(trigger_of(fact, offset))
            for lane, found_triggers in triggers.items():
                pending.save_pending(batch, lane, ends[self.journal[lane]] - 1, found_triggers)
            self.advance(batch, ends)
        self._activity.folded(folded.applied, len(facts))
        return triggers

    async def tidy(self, producer: Any, lane: int, committed: int) -> None:
        """Drop triggers that have been answered, and free the journal of what they erased.

        Every worker writes these tombstones, and only after the commit. Until then the erased
        facts are what tells a rebuilt worker whose messages to withdraw.
        """
        database = self._engine.database
        answered = [at for at in pending.pending_positions(database, lane) if at < committed]
        if not answered:
            return
        erased = []
        if self._engine.state.erased_until:
            erased = [
                (bytes.fromhex(name), None)
                for position in answered
                for trigger in pending.load_pending(database, lane, position)
                for name in trigger.erased_facts
            ]
            await clients.send(producer, self._topics[JOURNAL], lane, erased)
        with database.batch() as batch:
            for position in answered:
                pending.drop_pending(batch, lane, position)
            if erased:
                batch.note("holds_erased_bytes", True)

    def _is_own_copy(self, batch: Batch, lane: int, retraction: Fact) -> bool:
        """Of a retraction's copies and repeats, the first in the learner's lane triggers them."""
        if lane != partition_of(learner_key(retraction.learner_id), self._topics.partition_count):
            return False
        seen = f"retraction/{lane}/{retraction.object_id}"
        batch.note(seen, True)
        return not self._engine.database.note(seen)

    def _known_already(self, facts: list[Fact]) -> list[tuple[int, Fact]]:
        """A replayed state may hold facts that nobody has answered, so those trigger as well."""
        if not self._known_until:
            return []
        return [
            (place, fact)
            for place, fact in enumerate(facts)
            if fact.learner_id and fact.at <= self._known_until
        ]

    def _take_sent(self, partition: Any, records: list[Any]) -> None:
        name = partition.topic.removeprefix(f"{self._topics.prefix}.")
        with self._engine.database.batch() as batch:
            for record in records:
                if record.key:
                    record_sent(batch, name, learner_key(record.key.decode()), record.value)
                if record.value is None:
                    batch.note("holds_erased_bytes", True)
            self.advance(batch, {partition: records[-1].offset + 1})

    def _take_models(self, partition: Any, records: list[Any]) -> None:
        if complete := self._models.add(records):
            fit, position = complete
            engine = self._engine
            if fit.fitted_at > engine.database.note("fitted_at", 0):
                # Workers count changes apart, and one that was rebuilt has seen fewer.
                fit._replace(changes=min(fit.changes, engine.state.changes)).adopt(engine)
            with engine.database.batch() as batch:
                self.advance(batch, {partition: position})

    async def _adopt_state(self, outputs: list[Any]) -> None:
        """Tie a new state, or one from a run or a replay, to this journal."""
        has_sent = any((await self.consumer.end_offsets(outputs)).values())
        with self._engine.database.batch() as batch:
            if has_sent:  # Then the topics say what learners were told, not a trial run.
                batch.writes.delete_range(SENT, after(SENT))
            batch.note("journal_id", self._topics.journal_id)
            batch.note("known_until", self._engine.state.clock)
            batch.note("live", True)
