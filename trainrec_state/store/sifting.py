"""What an erasure removes, and what it goes on keeping out."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from trainrec_state.facts.details import ProfileUpsert
from trainrec_state.facts.effect import effective
from trainrec_state.facts.fact import KEY_BYTES, NEVER, Fact, Kind, event_key, learner_key
from trainrec_state.facts.journal_format import encode_fact, record_key
from trainrec_state.facts.learner import Learner
from trainrec_state.store.database import DORMANT, ERASED, Batch
from trainrec_state.store.state import State

_decode_dormant = msgspec.msgpack.Decoder(list[tuple[Fact, str]]).decode


class Sifted(NamedTuple):
    """`erased_keys` are the journal's keys of dormant facts that an erasure now covers."""

    kept: set[Fact]
    erased: set[Fact]
    erased_keys: list[str]


def journal_key(fact: Fact) -> str:
    return record_key(encode_fact(fact)).hex()


def mark_erased(state: State, batch: Batch, key: bytes, until: int) -> bool:
    """Keep the marker of a learner's key, or of an event's. Returns whether it is news."""
    if len(key) > KEY_BYTES:
        is_new = key not in state.erased_events
        state.erased_events.add(key)
    elif is_new := until > state.erased_until.get(key, 0):
        state.erased_until[key] = until
    if is_new:
        batch.put(ERASED + key, until.to_bytes(8))
        batch.deletes_personal_data |= len(key) == KEY_BYTES
    return is_new


def address_holders(
    state: State, times: Mapping[bytes, int], arrivals: Mapping[bytes, Collection[Fact]]
) -> Iterator[tuple[bytes, bytes]]:
    """The keys of addresses, each with that of the one learner who had it at the time given."""
    candidates = {key for address in times for key in state.learners.with_address(address)}
    for key, facts in arrivals.items() if times else ():
        profiles = (fact.read(ProfileUpsert) for fact in facts if fact.kind is Kind.PROFILE)
        if any(learner_key(profile.email) in times for profile in profiles):
            candidates.add(key)
    holders = defaultdict[bytes, set[bytes]](set)
    for key, stored in zip(candidates, state.learners.get_many(candidates), strict=True):
        facts = {*arrivals.get(key, ()), *(state.learners.facts(key, stored) if stored else ())}
        learner = Learner("")
        for fact in effective(sorted(facts), state.retracted_ids):
            if fact.kind is Kind.PROFILE:
                last = learner_key(learner.email)
                learner.advance([fact], state.vocabulary)
                if fact.at <= times.get(last, 0):
                    holders[last].discard(key)
                if fact.at <= times.get(address := learner_key(learner.email), 0):
                    holders[address].add(key)
    # A shared mailbox does not say which of its users is meant.
    return (
        (one, min(keys)) for one, keys in holders.items() if len(keys - {one}) == 1 == len(keys)
    )


def sift(
    state: State,
    batch: Batch,
    key: bytes,
    stored: Iterable[Fact],
    arrivals: Mapping[Fact, int],
    *,
    in_order: bool,
) -> Sifted:
    """Sort the facts of a learner who has been erased.

    Only new learning or a new start brings them back. Until then, profiles and the rows of exports
    are dropped. Other facts lie dormant without the id, so that their order does not matter.
    A journal is sifted `in_order`, since workers cut it into batches differently.
    """
    until, places = state.erased_until[key], dict(arrivals) | dict.fromkeys(stored, -1)
    (value,) = state.database.get_many([DORMANT + key])
    dormant = dict(_decode_dormant(value)) if value else {}
    erased_keys = [name for fact, name in dormant.items() if fact.at <= until]
    dormant = {fact: name for fact, name in dormant.items() if fact.at > until}
    for fact in places:
        # Sent again with a later date, as a statement with no time is, it is still that event.
        if fact.at <= until and fact.event_id:
            mark_erased(state, batch, event_key(fact), 0)
    kept = {
        fact
        for fact in places
        if fact.at > until and not (fact.event_id and event_key(fact) in state.erased_events)
    }
    returns = [fact for fact in kept if fact.kind.declared.revives and not fact.undated]
    back_at = min((fact.at for fact in returns), default=NEVER)
    back_from = min((places[fact] for fact in returns), default=0) if in_order else -1
    kept -= {
        fact
        for fact in kept
        if (fact.undated or fact.kind is Kind.PROFILE)
        and (fact.at < back_at or places[fact] < back_from)
    }
    erased = places.keys() - kept
    if returns:
        woken = {replace(fact, learner_id=returns[0].learner_id) for fact in dormant}
        kept |= {fact for fact in woken if event_key(fact) not in state.erased_events}
        dormant = {}
    else:
        dormant |= {replace(fact, learner_id=""): journal_key(fact) for fact in kept}
        kept = set()
    if dormant:
        batch.put(DORMANT + key, msgspec.msgpack.encode(sorted(dormant.items())))
    elif value:
        batch.delete(DORMANT + key)
    return Sifted(kept, erased, erased_keys)
