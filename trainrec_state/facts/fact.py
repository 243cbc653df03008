"""Facts: events reduced to one flat, ordered, hashable shape."""

from datetime import UTC, datetime, timedelta
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b

import msgspec

from trainrec_state import events

SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Kind(IntEnum):
    """Facts of one instant apply in this order. The numbers are part of the stored format."""

    LEFT = 0
    DEACTIVATED = 1
    JOINED = 2
    GOAL = 3
    VIEWED = 4
    COMPLETED = 5
    ANSWERED = 6
    DISMISSED = 7
    UNCOMPLETED = 8
    RETRACTED = 9
    ERASED = 10
    TRAINING = 11
    PROJECT = 12
    QUESTION = 13


class Fact(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """One event. `at` is in microseconds since 1970, and an absent text is empty.

    | kind                      | object_id           | value    | names             |
    |---------------------------|---------------------|----------|-------------------|
    | LEFT                      | project, or all     |          |                   |
    | JOINED                    | project             |          | role, project left|
    | GOAL                      | role                |          | skills            |
    | VIEWED                    | training            | fraction |                   |
    | ANSWERED                  | question            | score    | skills            |
    | COMPLETED, UNCOMPLETED,   | training            |          |                   |
    | DISMISSED                 |                     |          |                   |
    | RETRACTED                 | event id            |          |                   |
    | ERASED                    | learner key, in hex |          |                   |
    | TRAINING, PROJECT,        | its id              |          | the record's JSON |
    | QUESTION                  |                     |          |                   |
    """

    at: int
    kind: Kind
    object_id: str
    learner_id: str = ""
    event_id: str = ""
    value: float = 0.0
    passed: bool = True
    names: tuple[str, ...] = ()


encode_fact = msgspec.json.Encoder().encode


@lru_cache(maxsize=1 << 14)  # An event asks several times on its way through.
def learner_key(learner_id: str) -> bytes:
    """Stands for a learner in store keys and in the marker that an erasure leaves."""
    return blake2b(learner_id.encode("utf-8", "surrogatepass"), digest_size=12).digest()


def fact_hash(fact: Fact) -> bytes:
    """Equal only for exact duplicates."""
    return hash_encoded(encode_fact(fact))


def hash_encoded(fact: bytes) -> bytes:
    return blake2b(fact, digest_size=16).digest()


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_fact(event: events.Event) -> Fact:
    at, event_id = to_micros(event.at), event.id or ""
    if event.type == "training.completed":
        return Fact(at, Kind.COMPLETED, event.training_id, event.learner_id, event_id)
    if event.type == "assessment.result":
        passed = event.score >= 0.5 if event.passed is None else event.passed
        answer = abs(event.score), passed, _as_set(event.skills)  # -0.0 would hash unlike 0.
        return Fact(at, Kind.ANSWERED, event.question_id, event.learner_id, event_id, *answer)
    if event.type == "resource.viewed":
        fraction = abs(event.fraction)
        return Fact(at, Kind.VIEWED, event.training_id, event.learner_id, event_id, fraction)
    if event.type == "project.changed":
        ended = event.ended_project_id or ""
        if event.project_id is None:
            return Fact(at, Kind.LEFT, ended, event.learner_id, event_id)
        names = (event.role or "", ended)
        return Fact(at, Kind.JOINED, event.project_id, event.learner_id, event_id, names=names)
    if event.type == "goal.set":
        skills = _as_set(event.skills)
        return Fact(at, Kind.GOAL, event.role or "", event.learner_id, event_id, names=skills)
    if event.type == "training.dismissed":
        return Fact(at, Kind.DISMISSED, event.training_id, event.learner_id, event_id)
    if event.type == "event.retracted":
        if event.event_id is not None:
            return Fact(at, Kind.RETRACTED, event.event_id)
        return Fact(at, Kind.UNCOMPLETED, event.training_id or "", event.learner_id or "", event_id)
    if event.type == "learner.deactivated":
        return Fact(at, Kind.DEACTIVATED, "", event.learner_id, event_id)
    if event.type == "learner.erased":
        return Fact(at, Kind.ERASED, learner_key(event.learner_id).hex())
    if event.type == "training.upserted":
        return Fact(at, Kind.TRAINING, event.training_id, names=_record(event))
    if event.type == "project.upserted":
        return Fact(at, Kind.PROJECT, event.project_id, names=_record(event))
    return Fact(at, Kind.QUESTION, event.question_id, names=_record(event))


def to_event(fact: Fact) -> events.Event:
    """The event that a learner's own fact stands for."""
    subject = fact.object_id or None
    fields: dict[str, object]
    match fact.kind:
        case Kind.COMPLETED:
            fields = {"type": "training.completed", "training_id": subject}
        case Kind.ANSWERED:
            fields = {"type": "assessment.result", "question_id": subject, "score": fact.value}
            fields |= {"passed": fact.passed, "skills": fact.names or None}
        case Kind.VIEWED:
            fields = {"type": "resource.viewed", "training_id": subject, "fraction": fact.value}
        case Kind.LEFT:
            fields = {"type": "project.changed", "project_id": None, "ended_project_id": subject}
        case Kind.JOINED:
            fields = {"type": "project.changed", "project_id": subject}
            fields |= {"role": fact.names[0] or None, "ended_project_id": fact.names[1] or None}
        case Kind.GOAL:
            fields = {"type": "goal.set", "role": subject, "skills": fact.names}
        case Kind.DISMISSED:
            fields = {"type": "training.dismissed", "training_id": subject}
        case Kind.UNCOMPLETED:
            fields = {"type": "event.retracted", "training_id": subject}
        case Kind.DEACTIVATED:
            fields = {"type": "learner.deactivated"}
        case _:
            raise ValueError(f"{fact.kind.name} is not a learner's own fact")
    fields |= {"at": to_datetime(fact.at), "learner_id": fact.learner_id}
    return events.EVENT.validate_python(fields | {"id": fact.event_id or None})


def _as_set(names: list[str] | None) -> tuple[str, ...]:
    return tuple(sorted(set(names))) if names else ()


def _record(event: events.BaseEvent) -> tuple[str]:
    identity = {"type", "at", "id", "training_id", "project_id", "question_id"}
    fields = event.model_dump(exclude=identity)
    given = {name: value for name, value in fields.items() if value}
    return (msgspec.json.encode(given, order="sorted").decode(),)
