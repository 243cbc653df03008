"""What a record's upserts add up to, whatever order they came in."""

from collections.abc import Iterable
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
    given = _read_fields(upserts[0].details)
    given.pop("fallback", None)
    if (covered := given.pop("fields", None)) is not None:
        for name in given.keys() - {"source", *covered}:
            del given[name]
    return msgspec.convert(given, shape)


def precedence(fact: Fact) -> tuple[int, bytes]:
    return fact.at, blake2b(fact.details.encode()).digest()
