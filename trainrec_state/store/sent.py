"""What was last sent to each learner, from which the very bytes of the message can be had."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import ClassVar, Literal

import msgspec
from more_itertools import consume

from trainrec_state.facts.fact import exact_key, to_micros
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.messages import LISTS, NUDGES, PATHS
from trainrec_state.store.abbreviations import written_out
from trainrec_state.store.database import MISSPELLED, SENT, Batch, Database

_PREFIXES = {LISTS: SENT + b"n", PATHS: SENT + b"p", NUDGES: SENT + b"u"}


class Basis(msgspec.Struct, frozen=True, gc=False):
    """A reason before it is put into words. lists/phrases.py has the kinds."""

    kind: str
    figure: int = 0
    about: str = ""


class Step(msgspec.Struct, gc=False):
    """One from an earlier release has its `reason` and no `basis`."""

    kind: Literal["training", "question"]
    id: str
    basis: Basis | None = None
    mandatory: bool = False
    due_at: datetime | None = None
    reason: str = ""


class Aim(msgspec.Struct, gc=False):
    role: str | None
    skills: tuple[str, ...]
    project_id: str | None


class Assignment(msgspec.Struct, frozen=True, gc=False):
    experiment_id: str
    method: str


class Listed(msgspec.Struct, gc=False):
    kind: ClassVar[str] = "training"
    id: str = msgspec.field(name="training_id")
    mandatory: bool = False
    due_at: datetime | None = None
    basis: Basis | None = None
    reason: str = ""


class EarlierNudge(msgspec.Struct, gc=False):
    at: datetime
    training_ids: list[str]


class LastMessage(msgspec.Struct, gc=False):
    """What the next message is compared with. Each topic fills its own fields."""

    id: str
    learner_id: str
    sequence: int
    at: datetime
    cause: str
    trainings: list[Listed] = []
    goal: Aim | None = None
    steps: list[Step] = []
    groups: tuple[str, ...] | None = None
    arm: Assignment | None = None
    followed: bool = False
    earlier: list[EarlierNudge] = []


read_message = msgspec.json.Decoder(LastMessage).decode


class _Id(msgspec.Struct, gc=False):
    id: str


_read_id = msgspec.json.Decoder(_Id).decode


def sent_message_ids(database: Database, topic: str, keys: Iterable[bytes]) -> list[bytes]:
    """Of messages that are known to be there, as they stand between their quotes."""
    records = filter(None, database.get_many([_PREFIXES[topic] + key for key in keys]))
    # An abbreviated one is our own, which begins with its id.
    whole = (one.partition(b",")[0] + b"}" if 0 in one else one for one in records)
    return [msgspec.json.encode(_read_id(one).id)[1:-1] for one in whole]


def emptied(message: bytes) -> bytes:
    last = msgspec.structs.replace(read_message(message), trainings=[], goal=None, steps=[])
    return msgspec.json.encode(last)


def sent_values(database: Database, topic: str, keys: Iterable[bytes]) -> list[bytes | None]:
    prefix = _PREFIXES[topic]
    return written_out(database, database.get_many([prefix + key for key in keys]))


def last_sent(database: Database, topic: str, keys: Iterable[bytes]) -> list[LastMessage | None]:
    return [read_message(value) if value else None for value in sent_values(database, topic, keys)]


def scan_sent(database: Database, topic: str) -> Iterator[tuple[bytes, bytes]]:
    prefix = _PREFIXES[topic]
    for key, record in database.scan(prefix):
        yield key.removeprefix(prefix), written_out(database, [record])[0] or b""


def record_sent(batch: Batch, topic: str, learner_id: str, message: bytes | None) -> None:
    """A message that an earlier release sent under another spelling is listed for withdrawal."""
    key = exact_key(learner_id)
    if message is None:
        batch.delete(_PREFIXES[topic] + key)
        batch.delete(MISSPELLED + key)
        batch.deletes_personal_data = True
    else:
        batch.put(_PREFIXES[topic] + key, message)
        if learner_id != canonical_learner(learner_id):
            batch.put(MISSPELLED + key, learner_id.encode())


def record_own(batch: Batch, topic: str, keys: Iterable[bytes], records: Iterable[bytes]) -> None:
    """For messages that were made here, under the spelling of today."""
    consume(map(batch.put, map(_PREFIXES[topic].__add__, keys), records))


def misspelled(database: Database) -> list[str]:
    return [learner_id.decode() for _, learner_id in database.scan(MISSPELLED)]


def forget_sent(database: Database, batch: Batch, key: bytes, until: int) -> list[str]:
    """Drop what an erasure covers, without waiting for a tombstone that may have expired.

    Returns the topics that it was on.
    """
    topics = []
    for topic in _PREFIXES:
        (last,) = last_sent(database, topic, [key])
        if last and to_micros(last.at) <= until:
            record_sent(batch, topic, last.learner_id, None)
            topics.append(topic)
    return topics
