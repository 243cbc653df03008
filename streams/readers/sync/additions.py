"""Events and xAPI statements in JSON files. They are no table, so they are only ever added."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from streams.readers.sync.claims import RowClaim
from streams.readers.sync.ledger import Ledger
from trainrec_state.events import Event
from trainrec_state.facts.effect import without_resends
from trainrec_state.facts.fact import Kind, to_fact
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.facts.upserts import merge_upserts
from trainrec_state.reports.holdings import Holdings

TABLE = "events"


def add_learners_events(ledger: Ledger, rows: Sequence[RowClaim]) -> None:
    held = without_resends(ledger.stored)
    # A statement with no time has tonight's, so only its id shows that it was sent before.
    sent = {(one.event_id, one.kind, one.object_id) if one.event_id else one for one in held}
    for fact in (fact for row in rows for fact in row.facts):
        identity = (fact.event_id, fact.kind, fact.object_id) if fact.event_id else fact
        if identity not in sent:
            sent.add(identity)
            ledger.events.append(fact)
            ledger.note(TABLE, "added", fact.object_id)


def new_general_events(events: Iterable[Event], holdings: Holdings) -> Iterator[Event]:
    """Those that are no one learner's facts, and that the state lacks."""
    upserts = cache(holdings.upserts)
    for event in events:
        fact = to_fact(event)
        if fact.kind is Kind.ERASED:
            is_new = fact.at > holdings.erased_until.get(bytes.fromhex(fact.object_id), 0)
        elif fact.kind is Kind.RETRACTED:
            is_new = fact.object_id not in holdings.retracted_ids
        else:
            held = list(upserts(fact.kind).get(canonical_id(fact.object_id), ()))
            is_new = merge_upserts([*held, fact])[0] != held
        if is_new:
            yield event
