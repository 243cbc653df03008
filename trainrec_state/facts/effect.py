"""Which of a learner's stored facts are in effect."""

from collections.abc import Container

from msgspec.structs import replace

from trainrec_state.facts.fact import Fact, Kind, exact_key
from trainrec_state.facts.spelling import canonical_id, canonical_learner

UNDOING = frozenset((Kind.UNCOMPLETED, Kind.RETRACTED_OWN))
_UNNAMED, _RETRACTED_OWN = "unnamed:", Kind.RETRACTED_OWN


def retractable_id(fact: Fact) -> str:
    """The id by which its learner's retraction reaches a fact, even one that came with none."""
    subject = exact_key(fact.object_id).hex()
    return fact.event_id or f"{_UNNAMED}{fact.kind.declared.number}:{fact.at}:{subject}"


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


def unretracted(facts: list[Fact], retracted_ids: Container[str]) -> list[Fact]:
    """One learner's ordered facts, without those that were resent or retracted by id."""
    kept = [fact for fact in without_resends(facts) if fact.event_id not in retracted_ids]
    if not (undone := {fact.object_id: fact.at for fact in kept if fact.kind is _RETRACTED_OWN}):
        return kept
    if any(name.startswith(_UNNAMED) for name in undone):
        # One that is dated later could arrive as a plain append, so it is out of reach.
        kept = [fact for fact in kept if fact.at > undone.get(retractable_id(fact), 0)]
    return [fact for fact in kept if fact.event_id not in undone]


def effective(facts: list[Fact], retracted_ids: Container[str]) -> list[Fact]:
    """As `unretracted`, and without undone completions or the retractions themselves.

    If there is plainly nothing to respell or to leave out, it is the very list that was given.
    """
    ids = set()
    for fact in facts:
        if fact.kind in UNDOING or respelled(fact) is not fact:
            break
        if event_id := fact.event_id:
            if event_id in ids or event_id in retracted_ids:
                break
            ids.add(event_id)
    else:
        return facts
    kept = unretracted(facts, retracted_ids)
    if not (undoing := [fact for fact in kept if fact.kind in UNDOING]):
        return kept
    until = {fact.object_id: fact.at for fact in undoing if fact.kind is Kind.UNCOMPLETED}
    return [
        fact
        for fact in kept
        if fact.kind not in UNDOING
        and (fact.kind is not Kind.COMPLETED or fact.at > until.get(fact.object_id, 0))
    ]
