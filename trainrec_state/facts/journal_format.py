"""A fact as the journal and the digest spell it, and as states of format 1 stored it.

A record's key is the hash of this text. So a kind's spelling never changes, or an erasure would
miss the records that an earlier release wrote.
"""

from hashlib import blake2b

import msgspec

from trainrec_state.facts.details import Move
from trainrec_state.facts.fact import Fact, Kind, as_details

JOURNAL_FORMAT = 2
_JOINED = Kind.JOINED
_encode = msgspec.json.Encoder().encode


class Record(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    at: int
    kind: Kind
    object_id: str
    learner_id: str
    event_id: str
    value: float
    passed: bool
    texts: tuple[str, ...]
    # Format 1 has neither, and its readers pass over them.
    undated: bool = False
    primary: bool = False


def to_record(fact: Fact) -> Record:
    texts, primary = (fact.details,) if fact.details else fact.skills, False
    if fact.kind is _JOINED:
        move = fact.read(Move)
        texts, primary = (move.role, move.ended_project_id), move.primary
    return Record(
        fact.at,
        fact.kind,
        fact.object_id,
        fact.learner_id,
        fact.event_id,
        fact.value,
        fact.passed,
        texts,
        fact.undated,
        primary,
    )


def from_record(record: Record) -> Fact:
    kind, skills, details = record.kind, record.texts, ""
    if kind is _JOINED:
        role, ended = record.texts
        move = {"role": role, "ended_project_id": ended, "primary": record.primary}
        skills, details = (), as_details(move)
    elif kind.declared.details:
        skills, (details,) = (), record.texts
    return Fact(
        record.at,
        kind,
        record.object_id,
        record.learner_id,
        record.event_id,
        record.value,
        record.passed,
        skills,
        details,
        record.undated,
    )


def encode_fact(fact: Fact) -> bytes:
    return _encode(to_record(fact))


def record_key(encoded: bytes) -> bytes:
    return blake2b(encoded, digest_size=16).digest()
