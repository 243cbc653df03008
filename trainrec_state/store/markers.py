"""Folding retractions and erasures, which name no learner: whom they reach, and what goes."""

from collections.abc import Collection

from msgspec.msgpack import decode, encode

from trainrec_state.facts.details import ProfileUpsert
from trainrec_state.facts.fact import KEY_BYTES, Fact, Kind, event_key, exact_key, learner_key
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.facts.triggers import BITS, WAS_NUDGED, Trigger
from trainrec_state.messages import NUDGES, Cause
from trainrec_state.store.arrivals import Arrivals
from trainrec_state.store.database import RETRACTED, Batch
from trainrec_state.store.letters import SETTLES
from trainrec_state.store.sent import forget_sent
from trainrec_state.store.shown_reasons import forget_reasons
from trainrec_state.store.sifting import address_holders, journal_key, mark_erased, sift
from trainrec_state.store.state import State


class Markers:
    """Those of one batch."""

    def __init__(self, state: State, batch: Batch, arrivals: Arrivals) -> None:
        self._state, self._batch, self._arrivals = state, batch, arrivals
        self._folded, self._origin = arrivals.folded, arrivals.origin
        # By the key of the learner whom they reach, and with their places.
        self.retractions: dict[bytes, list[tuple[int, Fact]]] = {}
        self.erasures: dict[bytes, int] = {}
        # The learners that erasures name, and whom nothing has been found of yet.
        self.sought: dict[bytes, tuple[int, int]] = {}
        self.newly_retracted: set[str] = set()
        self._copies_seen: dict[str, list[int] | None] = {}

    def retract(self, place: int, fact: Fact) -> None:
        """Each partition carries a copy. A learner's trigger is the first one in their own."""
        state, event_id = self._state, fact.object_id
        name, partition = RETRACTED + event_id.encode(), self._origin.places[place][0]
        if event_id not in self._copies_seen:
            (stored,) = state.database.get_many([name])
            # An empty value is from format 1, and stands for every partition.
            self._copies_seen[event_id] = (
                [] if stored is None else decode(stored) if stored else None
            )
        seen = self._copies_seen[event_id]
        if seen is None or partition in seen:
            return
        seen.append(partition)
        self._batch.put(name, encode(seen))
        if event_id not in state.retracted_ids:
            self._folded.applied += 1
            self.newly_retracted.add(event_id)
        state.retracted_ids.add(event_id)
        if event_id.startswith(SETTLES):
            state.letters.settle(self._batch, event_id)
        for key in state.learners.holders(event_id):
            self.retractions.setdefault(key, []).append((place, fact))

    def erase(self, place: int, fact: Fact) -> None:
        marked = bytes.fromhex(fact.object_id)
        for key in (marked, *self._state.learners.spelled_as(marked)):
            if mark_erased(self._state, self._batch, key, fact.at):
                self.erasures[key[:KEY_BYTES]] = place
                self._folded.applied += len(key) == KEY_BYTES
                self._folded.erasures += len(key) == KEY_BYTES
                if not fact.undated and marked == key and len(key) == KEY_BYTES:
                    self.sought[key] = place, fact.at

    def erase_by_address(self) -> None:
        """An erasure that names the e-mail address in someone's profile is theirs too."""
        if not self.sought:
            return
        times = {address: at for address, (_, at) in self.sought.items()}
        arrived = {key: self._arrivals.of(key)[0] for key in self._arrivals.places}
        for address, key in address_holders(self._state, times, arrived):
            place, at = self.sought.pop(address)
            if self._origin.partition_count:  # It must reach their own partition of the journal.
                self._arrivals.trigger(
                    address, place, Trigger("", at, 0, erased_events=(key.hex(),))
                )
            else:
                self.erase(place, Fact(at, Kind.ERASED, key.hex(), undated=True))

    def note_spellings(self, key: bytes, arrivals: dict[Fact, int]) -> None:
        """An earlier release erased each spelling apart."""
        for name, place in {fact.learner_id: place for fact, place in arrivals.items()}.items():
            if name != canonical_learner(name):
                self._state.learners.add_spelling(self._batch, exact_key(name), key)
                if until := self._state.erased_until.get(exact_key(name)):
                    self.erase(place, Fact(until, Kind.ERASED, key.hex(), undated=True))

    def sift(
        self, key: bytes, held_id: str, held: set[Fact], arrivals: dict[Fact, int]
    ) -> set[Fact]:
        state, until = self._state, self._state.erased_until[key]
        in_order = bool(self._origin.partition_count)
        kept, erased, erased_keys = sift(state, self._batch, key, held, arrivals, in_order=in_order)

        def report(
            place: int, learner_id: str, facts: Collection[Fact], keys: list[str]
        ) -> Trigger:
            markers = [
                event_key(fact).hex() for fact in facts if fact.event_id and fact.at <= until
            ]
            markers += {key.hex() for fact in facts if exact_key(fact.learner_id) != key}
            trigger = Trigger(learner_id, until, BITS[Cause.RETRACTION], erased=True)
            trigger.erased_facts = (*keys, *sorted(map(journal_key, facts)))
            trigger.erased_events = tuple(sorted(markers))
            self._arrivals.trigger(key, place, trigger)
            return trigger

        if key in self.erasures:
            profiles = (one.read(ProfileUpsert) for one in erased if one.kind is Kind.PROFILE)
            addresses = {learner_key(one.email) for one in profiles if one.email}
            state.letters.erase(self._batch, {key, *addresses})
        if not held <= kept or erased_keys:
            place = self.erasures.get(key, max(arrivals.values(), default=0))
            trigger = report(place, "" if held <= kept else held_id, held & erased, erased_keys)
            forget_reasons(self._batch, key, (one for one in held - kept if one.kind is Kind.SHOWN))
            if NUDGES in forget_sent(state.database, self._batch, key, until):
                trigger.causes |= WAS_NUDGED
            self._batch.deletes_personal_data = True
        for fact in arrivals.keys() & erased:
            report(arrivals[fact], "", [fact], [])
        if held or arrivals:
            self.sought.pop(key, None)
        return kept
