"""A fact as the journal and the digest spell it, and as states of format 1 stored it.

A record's key is the hash of this text. So a kind's spelling never changes, or an erasure would
miss the records that an earlier release wrote.
"""

from hashlib import blake2b

import msgspec

from trainrec_state.facts.details import Move
from trainrec_state.facts.fact import Fact, Kind, as_details

JOURNAL_FORMAT = 2
_encode = msgspec.json.Encoder().encode


class Record(msgspec.Struct, array_like=True, gc=False):
    at: int
    kind: Kind
    object_id: str
    learner_id: str
    event_id: str
    value: float
    passed: bool
    texts: tuple[str, ...]


def to_record(fact: Fact) -> Record:
    *common, texts, details = msgspec.structs.astuple(fact)
    if details:
        texts = msgspec.structs.astuple(fact.read(Move)) if fact.kind is Kind.JOINED else (details,)
    return Record(*common, texts)  # type: ignore[call-arg]


def from_record(record: Record) -> Fact:
    fields = msgspec.structs.astuple(record)
    if record.kind.declared.details is None:
        return Fact(*fields)
    if record.kind is Kind.JOINED:
        move = msgspec.structs.asdict(Move(*record.texts))
        return Fact(*fields[:-1], details=as_details(move))  # type: ignore[misc]
    return Fact(*fields[:-1], details=record.texts[0])  # type: ignore[misc]


def encode_fact(fact: Fact) -> bytes:
    return _encode(to_record(fact))


def record_key(encoded: bytes) -> bytes:
    return blake2b(encoded, digest_size=16).digest()
