"""What every worker reads whole: the journal, models, dead letters, and what others have sent."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec
from aiokafka import TopicPartition
from pydantic import ValidationError

from streams.kafka import clients
from streams.kafka.fetching import Fetched
from streams.kafka.journal import Echoes, read_facts, write_facts
from streams.kafka.models import ModelAssembler
from streams.kafka.offsets import name_of
from streams.kafka.topics import DEAD_LETTERS, INPUTS, JOURNAL, MODELS, OUTPUTS, Topics
from streams.readers.aliases import Aliases
from streams.service.activity import Activity
from streams.service.letters import arrival
from streams.service.running import collector_paused
from trainrec_state.engine import Engine, Origin
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, wall_time
from trainrec_state.messages import LEARNER_TOPICS, NUDGES, DeadLetter
from trainrec_state.outbox.outgoing import Outgoing
from trainrec_state.store import metadata as m
from trainrec_state.store.sent import read_message

# Headers of a message: how far in the journal its learner, or its whole partition, is answered.
LEARNER_ANSWERED, ALL_ANSWERED = "trainrec-answered", "trainrec-all-answered"


def as_outgoing(name: str, record: Any) -> Outgoing | None:
    """None for a record on an output topic that is no message of ours."""
    try:
        learner_id = record.key.decode()
        if record.value is None or read_message(record.value).learner_id == learner_id:
            return Outgoing(name, learner_id, record.value)
    except (AttributeError, UnicodeError, RecursionError, msgspec.DecodeError):
        pass
    return None


class Replica:
    """Its positions are written in the same RocksDB batch as whatever it read up to them."""

    def __init__(
        self, consumer: Any, engine: Engine, topics: Topics, activity: Activity, aliases: Aliases
    ) -> None:
        self.consumer, self._engine, self._topics = consumer, engine, topics
        self._activity, self._models, self._aliases = activity, ModelAssembler(), aliases
        self.journal = topics.partitions(JOURNAL)
        self._outputs = [one for own in self.journal for one in self.outputs(own.partition)]
        self._followed = [*self.journal, *topics.partitions(MODELS, DEAD_LETTERS), *self._outputs]
        self.echoes, self._has_folded_more = Echoes(), asyncio.Event()
        self._positions = engine.get(m.POSITIONS)
        self.answered = engine.get(m.ANSWERED)
        self._mark_prefix = f"{topics.journal_id[:8]}:".encode()
        # When the earliest event that is folded and not yet answered was published.
        self.published_at: float | None = None
        engine.outbox.partition_count = topics.partition_count
        engine.outbox.can_nudge = NUDGES in topics.outputs

    async def start(self, producer: Any) -> None:
        engine, topics = self._engine, self._topics
        self.consumer.assign(self._followed)
        if engine.get(m.JOURNAL_ID) is None:
            await self._adopt_state(producer)
        elif engine.get(m.JOURNAL_ID) != topics.journal_id:
            raise TrainrecError(
                f"the state in {engine.folder} follows another journal than {topics[JOURNAL]} on "
                "this broker; if that one was lost and is not yet recovered, see `trainrec "
                "recover --help`, and otherwise give this worker an empty --state"
            )
        if await self.journal_has_shrunk():
            raise TrainrecError(
                f"{topics[JOURNAL]} has lost records that {engine.folder} holds; keep every "
                "state folder and see `trainrec recover --help`"
            )
        self._heal_recreated()
        self._adopted_at = engine.get(m.ADOPTED_AT)
        for partition in self._followed:
            self.consumer.seek(partition, self.position(partition))

    def outputs(self, number: int) -> list[Any]:
        return [TopicPartition(self._topics[name], number) for name in self._topics.outputs]

    def position(self, partition: Any) -> int:
        return self._positions.get(name_of(partition), 0)

    def has_folded(self, ends: Mapping[int, int]) -> bool:
        return all(self.position(self.journal[number]) >= end for number, end in ends.items())

    async def wait_until_folded(self, ends: Mapping[int, int], seconds: float) -> None:
        """Or until the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.has_folded(ends):
                    self._has_folded_more.clear()
                    await self._has_folded_more.wait()

    def has_folded_past(self, ends: Mapping[int, int]) -> bool:
        return any(self.position(one) > ends.get(one.partition, 0) for one in self.journal)

    def advance(self, positions: Mapping[Any, int]) -> tuple[m.Update, ...]:
        self._positions = self._positions | {name_of(one): at for one, at in positions.items()}
        return m.POSITIONS.to(self._positions), m.ANSWERED.to(self.answered)

    def mark(self, name: str, position: int | None) -> list[tuple[str, bytes]]:
        """Offsets mean nothing in another journal, so the header names this one."""
        return [(name, b"%s%d" % (self._mark_prefix, position))] if position else []

    @collector_paused()
    def take(self, fetched: Fetched) -> None:
        facts, places, ends = list[Fact](), list[tuple[int, int]](), {}
        imported, verdicts = set[tuple[int, int]](), dict[int, bool]()
        for partition, records in fetched.items():
            if partition.topic == self._topics[JOURNAL]:
                entries = read_facts(partition, records, self.echoes)
                number = repeat(partition.partition)
                imported.update(zip(number, entries.imported_offsets, strict=False))
                verdicts |= {len(facts) + at: hit for at, hit in entries.verdicts.items()}
                facts += entries.facts
                places += zip(number, entries.offsets, strict=False)
                ends[partition] = records[-1].offset + 1
                self.published_at = min(
                    self.published_at or time.time(), records[0].timestamp / 1000
                )
            elif partition.topic == self._topics[DEAD_LETTERS]:
                self._take_letters(partition, records)
            elif partition.topic != self._topics[MODELS]:
                self._take_sent(partition, records)
            elif complete := self._models.add(records):
                complete[0].adopt(self._engine)
                self._engine.set(*self.advance({partition: complete[1]}))
        if ends:
            by_number = {partition.partition: end for partition, end in ends.items()}
            origin = Origin(
                places, by_number, len(self.journal), self._adopted_at, imported, verdicts
            )
            self._activity.folded(
                self._engine.ingest(facts, origin, *self.advance(ends), now=wall_time()), len(facts)
            )
            self._has_folded_more.set()

    async def is_current(self) -> bool:
        """Whether it folds, within a second, all that the journal holds now."""
        ends = await self.consumer.end_offsets(self.journal)
        await asyncio.sleep(1)
        return self.has_folded({partition.partition: end for partition, end in ends.items()})

    async def journal_has_shrunk(self) -> bool:
        read = {one: self.position(one) for one in self.journal}
        ends = await self.consumer.end_offsets(self.journal)
        return any(ends[one] < position for one, position in read.items())

    async def tidy(self, producer: Any, number: int, committed: int) -> None:
        """Drop triggers that have been answered, and free the journal of what they erased.

        Every worker writes these tombstones, and only after the commit. Until then the erased
        facts are what tells a rebuilt worker whose messages to withdraw.
        """
        outbox, topic = self._engine.outbox, self._topics[JOURNAL]
        self.answered[number] = max(committed, self.answered.get(number, 0))
        before = min(self.answered[number], self.position(self.journal[number]))
        if erasures := outbox.erasures(number, before):
            markers = {marker for one in erasures for marker in one.markers()}
            await write_facts(producer, topic, len(self.journal), list(markers))
            gone = [(bytes.fromhex(key), None) for one in erasures for key in one.erased_facts]
            await clients.send(producer, topic, number, gone)
        outbox.forget(number, before)

    def _take_sent(self, partition: Any, records: list[Any]) -> None:
        name, number = partition.topic.removeprefix(f"{self._topics.prefix}."), partition.partition
        outbox, messages, foreign = self._engine.outbox, [], []
        for record in records:
            outgoing = as_outgoing(name, record)
            # Compaction keeps no order between partitions, so a stray copy may be an old one.
            if outgoing is None or outbox.partition_of(outgoing.learner_id) != number:
                foreign.append(record.offset)
                continue
            marks = {
                key: int(digits)
                for key, value in record.headers
                if value and value.startswith(self._mark_prefix)
                if (digits := value.removeprefix(self._mark_prefix)).isdigit()
            }
            messages.append((outgoing, marks.get(LEARNER_ANSWERED)))
            self.answered[number] = max(marks.get(ALL_ANSWERED, 0), self.answered.get(number, 0))
        if foreign:
            more = f", with {len(foreign) - 1:,} more after it" if foreign[1:] else ""
            text = f"{partition.topic}[{number}]@{foreign[0]} is no message of ours; passed over"
            self._activity.report("foreign_record", text + more)
        outbox.observe(number, messages, *self.advance({partition: records[-1].offset + 1}))

    def _take_letters(self, partition: Any, records: list[Any]) -> None:
        arrivals = []
        for record in records:
            with suppress(ValidationError):  # `dead-letters list` names such a record.
                letter = DeadLetter.model_validate_json(record.value or b"")
                arrivals.append(arrival(letter, 1000 * record.timestamp, self._aliases))
        self._engine.letters.keep(arrivals, *self.advance({partition: records[-1].offset + 1}))

    async def _adopt_state(self, producer: Any) -> None:
        """Tie a new state, or one from a run or a replay, to this journal."""
        engine, self._positions, self.answered = self._engine, {}, {}
        ends = await self.consumer.end_offsets(self.journal) if engine.changes else {}
        erasures = list(engine.facts(only_erasures=True))
        await write_facts(producer, self._topics[JOURNAL], len(self.journal), erasures)
        for name in LEARNER_TOPICS:  # The topics say what learners were told, not a trial run.
            engine.outbox.disown(name)
        engine.outbox.leave_local()
        engine.set(
            m.JOURNAL_ID.to(self._topics.journal_id),
            m.ADOPTED_AT.to({partition.partition: end for partition, end in ends.items()}),
            m.LIVE.to(True),
            m.TOPIC_IDS.to({}),
            m.INPUT_POSITIONS.to({}),
            *self.advance({}),
        )

    def _heal_recreated(self) -> None:
        """Forget what we knew of each topic that has another id now, and read it anew."""
        engine, topics, known = self._engine, self._topics, self._engine.get(m.TOPIC_IDS)
        inputs = engine.get(m.INPUT_POSITIONS)
        for name in (*INPUTS, *topics.outputs, MODELS, DEAD_LETTERS):
            topic = topics[name]
            if topic not in known or known[topic] == topics.ids.get(topic, known[topic]):
                continue
            partitions, outcome = topics.partitions(name), "it is being filled again"
            if name in INPUTS:
                inputs |= dict.fromkeys(map(name_of, partitions), 0)
                outcome = "it is read from its start; have the LMS send again what was unread"
            else:
                self.advance(dict.fromkeys(partitions, 0))
            if name in OUTPUTS:
                engine.outbox.disown(name, range(len(self.journal)))
            elif name == NUDGES:
                outcome = "a worker with a new state will not know who was nudged before"
            elif name == MODELS:
                engine.set(m.FITTED.to((0, [])))
            elif name == DEAD_LETTERS:
                continue
            text = f"{topic} was deleted and made anew, so {outcome}"
            self._activity.report("recreated_topic", text)
        ids = m.TOPIC_IDS.to(known | topics.ids)
        engine.set(ids, m.INPUT_POSITIONS.to(inputs), *self.advance({}))
