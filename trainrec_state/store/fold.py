"""Folding facts into the state, so that their order and their repeats make no difference."""

from collections.abc import Sequence

from trainrec_state.events import MAX_SECONDS_AHEAD
from trainrec_state.facts.fact import NEVER, SECOND, Fact, Kind, learner_key
from trainrec_state.store.applied_rows import forget_rows
from trainrec_state.store.arrivals import Arrivals, Folded, Origin
from trainrec_state.store.database import Batch
from trainrec_state.store.letters import SETTLES
from trainrec_state.store.markers import Markers
from trainrec_state.store.metadata import CHANGES, CLOCK
from trainrec_state.store.recataloguing import follow_catalog
from trainrec_state.store.state import State
from trainrec_state.store.updating import Updater

_ANSWERED = Kind.ANSWERED


def fold(
    state: State, batch: Batch, facts: Sequence[Fact], origin: Origin, now: int | None = None
) -> Folded:
    """Memory changes at once and the disk with `batch`, so commit it or start over.

    What lies ahead of `now` is a plan, and does not move the clock.
    """
    state.learners.trim()
    arrivals = Arrivals(facts, origin)
    markers, folded, places = Markers(state, batch, arrivals), arrivals.folded, arrivals.places
    horizon = NEVER if now is None else now + MAX_SECONDS_AHEAD * SECOND
    records, answered_skills, clock = [], set[str](), state.clock
    for place, fact in enumerate(facts):
        if fact.learner_id:
            places[learner_key(fact.learner_id)].append(place)
            if fact.skills and fact.kind is _ANSWERED:
                answered_skills.update(fact.skills)
        elif fact.kind.declared.subject == "catalog":
            records.append(fact)
            continue
        else:
            {Kind.RETRACTED: markers.retract, Kind.ERASED: markers.erase}[fact.kind](place, fact)
            if fact.object_id.startswith(SETTLES):  # That is no news of any learner.
                continue
        if clock < fact.at <= horizon and not fact.undated:
            clock = fact.at
    if records:
        changes = state.catalog.upsert(records)
        arrivals.regrouped = follow_catalog(state, batch, changes)
        folded.applied += changes.count
        folded.rules_changed_at = changes.rules_changed_at
    state.know_skills(sorted(answered_skills))
    markers.erase_by_address()
    Updater(state, batch, arrivals, markers).run()
    if folded.erasures:
        learner_key.cache_clear()
        forget_rows(state.database, batch)
    folded.missed_erasures = len(markers.sought)
    state.clock = clock
    state.changes += folded.applied
    state.folded |= origin.ends
    state.save_names(batch)
    batch.set(CLOCK.to(clock), CHANGES.to(state.changes))
    return folded
