"""Compares one learner's rows, from every kind of table, with their facts."""

from collections.abc import Mapping

from msgspec.structs import replace

from streams.readers.sync import additions, learning
from streams.readers.sync.allocations import reconcile_allocations
from streams.readers.sync.claims import Claims, Scope
from streams.readers.sync.ledger import Ledger
from streams.readers.sync.people import reconcile_mentions, reconcile_person
from trainrec_state.facts.fact import NEVER, Kind


def outliving_erasure(ledger: Ledger, claims: Claims) -> Claims:
    """Without what the state would drop, and so seem to lack every night."""
    if not (until := ledger.erased_until):
        return claims
    facts = [fact for rows in claims.values() for row in rows for fact in row.facts]
    returns = (one for one in (*facts, *ledger.stored) if one.kind.declared.revives)
    back_at = min((one.at for one in returns if one.at > until and not one.undated), default=NEVER)
    if back_at > ledger.now:
        return {}
    return {
        table: [replace(row, facts=[one for one in row.facts if one.at > until]) for row in rows]
        for table, rows in claims.items()
    }


def reconcile(ledger: Ledger, claims: Claims, scopes: Mapping[str, Scope]) -> None:
    for table, scope in scopes.items():
        rows = claims.get(table, ())
        if table in learning.KINDS:
            learning.reconcile_learning(ledger, table, rows, scope)
        if table != "people":
            reconcile_mentions(ledger, table, rows)
    _reconcile_places(ledger, claims, scopes)
    if additions.TABLE in claims:
        additions.add_learners_events(ledger, claims[additions.TABLE])
    if ledger.erased_until:  # What brings them back must reach the journal before the rest.
        ledger.events.sort(key=lambda fact: fact.undated or fact.kind is Kind.PROFILE)


def _reconcile_places(ledger: Ledger, claims: Claims, scopes: Mapping[str, Scope]) -> None:
    def follow() -> None:
        if "people" in scopes:
            reconcile_person(ledger, claims.get("people", ()), scopes["people"])
        if "allocations" in scopes:
            reconcile_allocations(ledger, claims.get("allocations", ()), scopes["allocations"])

    sent = len(ledger.events)
    follow()
    if len(ledger.events) > sent and "people" in scopes and "allocations" in scopes:
        # A new start would bring a leaver back, so each table answers the other once more.
        held, changes = ledger.held.copy(), ledger.changes.copy()
        follow()
        ledger.held, ledger.changes = held, changes
