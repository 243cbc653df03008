"""Which of a learner's stored facts are in effect."""

from collections.abc import Container

from msgspec.structs import replace

from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.spelling import canonical_id, canonical_learner

UNDOING = frozenset((Kind.UNCOMPLETED, Kind.RETRACTED_OWN))


def respelled(fact: Fact) -> Fact:
    """Facts are stored as they were spelled, since the journal knows them by that."""
    if fact.object_id.isascii() and fact.learner_id.isascii() and "@" not in fact.learner_id:
        return fact
    object_id = fact.object_id if fact.kind is Kind.RETRACTED_OWN else canonical_id(fact.object_id)
    learner_id = canonical_learner(fact.learner_id)
    if (object_id, learner_id) == (fact.object_id, fact.learner_id):
        return fact
    return replace(fact, object_id=object_id, learner_id=learner_id)


def without_resends(facts: list[Fact]) -> list[Fact]:
    """One learner's ordered facts, respelled. Of those that share an event id and an object, only
    the earliest."""
    if (spelled := list(map(respelled, facts))) != facts:
        facts = sorted(set(spelled))
    kept = []
    seen = set()
    for fact in facts:
        if fact.event_id:
            identity = fact.event_id, fact.kind, fact.object_id
            if identity in seen:
                continue
            seen.add(identity)
        kept.append(fact)
    return kept


def effective(facts: list[Fact], retracted_ids: Container[str]) -> list[Fact]:
    """One learner's ordered facts, without resent and retracted ones or the retractions."""
    kept = [fact for fact in without_resends(facts) if fact.event_id not in retracted_ids]
    undoing = [fact for fact in kept if fact.kind in UNDOING]
    if not undoing:
        return kept
    own_ids = {fact.object_id for fact in undoing if fact.kind is Kind.RETRACTED_OWN}
    uncompleted_until = {
        fact.object_id: fact.at
        for fact in undoing
        if fact.kind is Kind.UNCOMPLETED and fact.event_id not in own_ids
    }
    return [
        fact
        for fact in kept
        if fact.kind not in UNDOING
        and fact.event_id not in own_ids
        and (fact.kind is not Kind.COMPLETED or fact.at > uncompleted_until.get(fact.object_id, 0))
    ]
