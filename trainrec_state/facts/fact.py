"""Facts: events reduced to one flat, ordered, hashable shape."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeVar

import msgspec

from trainrec_state import events
from trainrec_state.facts.kinds import Kind as Kind
from trainrec_state.facts.spelling import canonical_id, canonical_learner

SECOND = 1_000_000
DAY = 86_400 * SECOND
# Later than any time, with room to add to it in 64 bits.
NEVER = 1 << 62
KEY_BYTES = 12
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Exports say "never" with the year 9999, which some zones would carry past the calendar.
_LAST_TIME = datetime.max.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ANSWERED, _ERASED, _PROFILE = Kind.ANSWERED, Kind.ERASED, Kind.PROFILE
# For each type of event its kinds, the most demanding first, and whether their facts are bare.
_KINDS = {
    event: [
        (kind, declared, not (declared.value_field or declared.has_skills or declared.details))
        for kind in sorted(Kind, key=lambda kind: -len(kind.declared.needs))
        if (declared := kind.declared).event is event
    ]
    for event in events.EVENT_TYPES
}
_SAY_SOMETHING_WHEN_EMPTY = ("fields", "due_days", "renew_days")
_encode_sorted = msgspec.json.Encoder(enc_hook=vars, order="sorted").encode
Details = TypeVar("Details")


class Fact(msgspec.Struct, frozen=True, order=True, array_like=True, gc=False):
    """One event. `at` is in microseconds since 1970, and an absent text is empty.

    The kind's declaration says which of the event's fields `object_id` and `value` are. Its other
    fields are in `details`, as JSON. An erasure's object is a learner's or an event's key, in hex.
    """

    at: int
    kind: Kind
    object_id: str
    learner_id: str = ""
    event_id: str = ""
    value: float = 0.0
    passed: bool = True
    skills: tuple[str, ...] = ()
    details: str = ""
    undated: bool = False

    def read(self, details: type[Details]) -> Details:
        return msgspec.json.decode(self.details, type=details)


def exact_key(text: str) -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=KEY_BYTES).digest()


@lru_cache(maxsize=1 << 14)  # An event asks several times on its way through.
def learner_key(learner_id: str) -> bytes:
    """Stands for a learner in store keys and in the marker that an erasure leaves."""
    return exact_key(canonical_learner(learner_id))


def event_key(fact: Fact) -> bytes:
    """Stands for a learner's event under any date, in the marker that its erasure leaves."""
    identity = msgspec.json.encode((fact.kind, canonical_id(fact.object_id), fact.event_id))
    return learner_key(fact.learner_id) + blake2b(identity, digest_size=8).digest()


def partition_of(key: bytes, partitions: int) -> int:
    return int.from_bytes(key[:4]) % partitions


def wall_time() -> int:
    return time.time_ns() // 1000


def to_micros(time: datetime) -> int:
    since = time - _EPOCH  # Dividing it would cost twice as much as the sum.
    return since.days * DAY + since.seconds * SECOND + since.microseconds


def to_datetime(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def as_details(fields: dict[str, Any]) -> str:
    """Equal fields give equal text."""
    given = {
        name: to_micros(min(value, _LAST_TIME)) if isinstance(value, datetime) else value
        for name, value in fields.items()
        if value or (value is not None and name in _SAY_SOMETHING_WHEN_EMPTY)
    }
    return _encode_sorted(given).decode()


def to_fact(event: events.Event) -> Fact:
    fields = event.__dict__
    at, get = to_micros(fields["at"]), fields.get
    for kind, declared, is_bare in _KINDS[type(event)]:  # noqa: B007
        if not declared.needs or all(map(get, declared.needs)):
            break
    if kind is _ERASED:
        return Fact(at, kind, learner_key(fields["learner_id"]).hex())
    value, passed, details, undated = 0.0, True, "", get("undated")
    skills: tuple[str, ...] = ()
    if not is_bare:
        value = abs(get(declared.value_field, 0.0))  # -0.0 would hash unlike 0.
        if kind is _ANSWERED:
            passed = value >= 0.5 if fields["passed"] is None else fields["passed"]
        if declared.has_skills:
            skills = tuple(sorted(set(fields["skills"] or ())))
        if declared.details:
            details = as_details({name: get(name) for name in declared.details.__struct_fields__})
            undated = undated or (kind is _PROFILE and get("fallback"))
    return Fact(
        at,
        kind,
        get(declared.object_field) or "",
        get("learner_id") or "",
        (declared.keeps_id and fields["id"]) or "",
        value,
        passed,
        skills,
        details,
        bool(undated),
    )


def to_event(fact: Fact) -> events.Event:
    """The event that a learner's own fact stands for."""
    declared = fact.kind.declared
    fields = {
        "type": declared.event.model_fields["type"].default,
        "at": to_datetime(fact.at),
        "id": fact.event_id or None,
        "learner_id": fact.learner_id,
        "project_id": None,
        "training_ids": (),
        "passed": fact.passed,
        "undated": fact.undated or None,
        "skills": fact.skills or (() if fact.kind is Kind.GOAL else None),
        declared.object_field: fact.object_id or None,
        declared.value_field: fact.value,
    }
    return events.EVENT.validate_python(fields | (fact.read(dict) if fact.details else {}))
