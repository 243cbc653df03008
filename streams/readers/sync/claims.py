"""What tonight's rows say, reduced to what a comparison needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from streams.readers.drafts.table import Fields
from streams.readers.statuses import Progress
from trainrec_state.facts.fact import NEVER, Fact, to_micros
from trainrec_state.facts.spelling import canonical_id

_SUBJECTS = {"completions": "training_id", "answers": "question_id", "allocations": "project_id"}
_DATES = {"completions": "completed_at", "answers": "at", "allocations": "started_at"}
# By what else a row with no readable id can be told: a person's address or name.
_PERSONAL = ("email", "name")


class RowClaim(msgspec.Struct, array_like=True, gc=False):
    """One row of a learner's. If it could not be understood, what it is about must stay."""

    facts: Sequence[Fact]
    subject_id: str = ""
    at: int = 0
    row_id: str = ""
    is_doubtful: bool = False
    has_left: bool = False
    has_project: bool = False


Claims = dict[str, list[RowClaim]]
"""A learner's rows, by kind of table."""
PackedClaims = list[bytes]
"""The same in a fifth of the memory, for a first sync, which holds everyone's at once."""
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[str, list[RowClaim]]).decode


def pack_rows(table: str, rows: list[RowClaim]) -> bytes:
    return _encode((table, rows))


def unpack_claims(packed: PackedClaims) -> Claims:
    claims: Claims = {}
    for table, rows in map(_decode, packed):
        claims.setdefault(table, []).extend(rows)
    return claims


def row_claim(table: str, values: Fields, facts: Sequence[Fact], is_doubtful: bool) -> RowClaim:
    if table == "people":
        known_by = next((values[name] for name in _PERSONAL if name in values), "")
        has_left, has_project = bool(values.get("has_left")), "project_id" in values
        return RowClaim(facts, known_by, 0, "", is_doubtful, has_left, has_project)
    if values.get("progress") is Progress.MODULE and not is_doubtful:
        return RowClaim(facts)
    subject_id, date = canonical_id(values.get(_SUBJECTS[table], "")), values.get(_DATES[table])
    at = to_micros(date) if isinstance(date, datetime) else 0
    return RowClaim(facts, subject_id, at, values.get("event_id", ""), is_doubtful)


def move(fact: Fact) -> tuple[object, ...]:
    """Equal for a dated start or end and the fact that it gave on any night."""
    return fact.kind, fact.object_id, fact.at, fact.details


@dataclass
class Scope:
    """What a kind of table says as a whole."""

    has_projects: bool = False
    # The date of its earliest row, and whether still earlier ones have dropped out of it.
    start: int = NEVER
    is_rolling: bool = False
    # The subjects and dates of rows that are nobody's. An empty one could be any.
    doubts: set[tuple[str, int]] = field(default_factory=set)

    def doubts_about(self, subject_id: str, at: int = 0) -> bool:
        return not self.doubts.isdisjoint([(subject_id, at), (subject_id, 0), ("", at), ("", 0)])
