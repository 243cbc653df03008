"""What a record's upserts add up to, whatever order they came in."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any

import msgspec

from trainrec_state.facts.fact import Fact, Kind

_read_fields = msgspec.json.Decoder(dict[str, Any]).decode


def merge_upserts(facts: Iterable[Fact]) -> tuple[list[Fact], dict[str, Any]]:
    """The upserts that still count, the latest first, and the fields that they give.

    Each field comes from the latest upsert that covers it, by time and then by hash.
    """
    ordered = sorted(set(facts), key=precedence, reverse=True)
    kept, stated, spare = [], dict[str, Any](), dict[str, Any]()
    # A rule's due dates count from when its terms were first given.
    firsts = {fact.details: fact for fact in ordered if fact.kind is Kind.RULE}
    for fact in ordered:
        given = _read_fields(fact.details)
        values = spare if given.pop("fallback", False) else stated
        covered = given.pop("fields", None)
        if covered is None:
            covered = (fact.kind.declared.details or Fact).__struct_fields__
        new = {name: given.get(name) for name in (*covered, "source") if name not in values}
        values |= new
        # An experiment is measured from its last change of arms.
        if new or firsts.get(fact.details) is fact or fact.kind is Kind.EXPERIMENT:
            kept.append(fact)
    both = (*spare.items(), *stated.items())
    return kept, {name: value for name, value in both if value is not None}


def record_of(upserts: list[Fact]) -> Any:
    """What the upserts add up to, as their kind's struct."""
    shape = upserts[0].kind.declared.details
    if len(upserts) > 1:
        return msgspec.convert(merge_upserts(upserts)[1], shape)
    # Most records have one, and every process that opens the state reads them all.
    record = _reader(shape)(upserts[0].details)
    if record.fields is None and not record.fallback:
        return record
    return msgspec.structs.replace(record, **_left_unsaid(shape, record.fields))


@cache
def _reader(shape: Any) -> Callable[[str], Any]:
    return msgspec.json.Decoder(shape).decode


@lru_cache(maxsize=256)
def _left_unsaid(shape: Any, covered: tuple[str, ...] | None) -> dict[str, Any]:
    """The defaults of the fields that an upsert does not cover, and of how it was sent."""
    blank = msgspec.structs.asdict(shape())
    said = {"source", *(blank if covered is None else covered)} - {"fields", "fallback"}
    return {name: value for name, value in blank.items() if name not in said}


def precedence(fact: Fact) -> tuple[int, bytes]:
    return fact.at, blake2b(fact.details.encode()).digest()
