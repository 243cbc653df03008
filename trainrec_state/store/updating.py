"""Folding each learner's own facts into their summary, and counting the difference."""

from collections import Counter
from collections.abc import Container

from more_itertools import sliced
from msgspec import Struct
from msgspec.structs import replace

from trainrec_state.facts.effect import UNDOING, effective, respelled, without_resends
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.histories import Histories, history_of
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.named_skills import Naming, namings
from trainrec_state.facts.showings import resting
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.facts.triggers import BITS, Trigger, trigger_of
from trainrec_state.messages import Cause
from trainrec_state.store.arrivals import Arrivals
from trainrec_state.store.chunks import Chunk, Verdicts
from trainrec_state.store.database import Batch
from trainrec_state.store.markers import Markers
from trainrec_state.store.shown_reasons import note_reasons
from trainrec_state.store.state import State
from trainrec_state.store.verdicts import standing, tally

_PROFILE, _SHOWN = Kind.PROFILE, Kind.SHOWN
# So many learners stay in the processor's cache from one step to the next.
_AT_ONCE = 100
# Among the facts of one instant: a kind that can follow another as if it were later.
_FOLLOWS = frozenset(
    (first, second)
    for first in Kind
    for second in Kind
    if first < second and all(first < undoing for undoing in UNDOING)
)


class _Update(Struct, gc=False):
    """`learner` holds all that comes before the chunk. The facts in `fresh` are news."""

    key: bytes
    old: Learner
    learner: Learner
    chunk: Chunk
    in_effect: list[Fact]
    fresh: dict[Fact, int]


class Updater:
    """For one batch, once its markers and its catalogue records are in."""

    def __init__(self, state: State, batch: Batch, arrivals: Arrivals, markers: Markers) -> None:
        self._state, self._batch, self._arrivals, self._markers = state, batch, arrivals, markers
        # Their stored facts may mean something else now.
        self._unsettled = markers.retractions.keys() | arrivals.regrouped
        self._verdicts: list[bool] = []
        self._withdrawn_verdicts: list[bool] = []
        self._namings: list[Naming] = []
        self._withdrawn_namings: list[Naming] = []
        # The fields of each history that has changed, in a row.
        self._before: list[object] = []
        self._after: list[object] = []

    def run(self) -> None:
        state, batch = self._state, self._batch
        # RocksDB reads and writes keys faster in their order.
        keys = sorted(self._unsettled.union(self._arrivals.places, self._markers.erasures))
        for some in sliced(keys, _AT_ONCE):
            self._update(some)
        tally(state.database, batch, self._verdicts, self._withdrawn_verdicts)
        named = Counter(self._namings)
        named.subtract(self._withdrawn_namings)
        state.namings.add(batch, named)
        state.columns.update()
        if self._after:
            before, after = map(Histories.from_fields, (self._before, self._after))
            state.count(batch, state.counts.difference(before, after))

    def _update(self, keys: list[bytes]) -> None:
        """Each step runs for all learners in turn, which costs less than all steps for each."""
        state, arrived = self._state, self._arrivals.of
        updates = [
            update
            for key, old in zip(keys, state.learners.get_recent(keys), strict=True)
            if (update := self._plan(key, old or Learner(""), *arrived(key)))
        ]
        kept = [one for one in updates if one.chunk.facts]
        for one in kept:
            one.learner.advance(one.in_effect, state.vocabulary)
        chunks = [one.chunk for one in kept]
        state.learners.append(
            self._batch, [one.key for one in kept], [one.learner for one in kept], chunks
        )
        self._announce(updates)
        self._verdicts += [is_hit for chunk in chunks for is_hit in chunk.verdicts.values()]
        self._namings += namings(
            [fact for one in kept if one.learner.answers for fact in one.in_effect]
        )
        for one in updates:
            if (before := history_of(one.old)) != (after := history_of(one.learner)):
                self._before += before
                self._after += after

    def _plan(
        self, key: bytes, old: Learner, arrivals: dict[Fact, int], verdicts: Verdicts
    ) -> _Update | None:
        """Facts that follow all of the learner's extend them. Any others rewrite them."""
        state, facts = self._state, sorted(arrivals)
        if (in_effect := effective(facts, state.retracted_ids)) is not facts:
            self._markers.note_spellings(key, arrivals)
        if key in state.erased_until or key in self._unsettled:
            return self._rewrite(key, old, arrivals, verdicts)
        if not facts:
            return None
        if latest := old.latest:
            first = facts[0]
            if first.at <= latest.at and (
                first.at < latest.at or (latest.kind, first.kind) not in _FOLLOWS
            ):
                return self._rewrite(key, old, arrivals, verdicts)
            for fact in facts:
                if fact.kind in UNDOING or (
                    fact.event_id and state.learners.has_event(key, old, fact.event_id)
                ):
                    return self._rewrite(key, old, arrivals, verdicts)
        learner = replace(old) if latest else Learner(canonical_learner(facts[0].learner_id))
        chunk = Chunk(facts, verdicts if in_effect is facts else standing(verdicts, in_effect))
        return _Update(key, old, learner, chunk, in_effect, arrivals)

    def _rewrite(
        self, key: bytes, old: Learner, arrivals: dict[Fact, int], verdicts: Verdicts
    ) -> _Update | None:
        state, origin, trigger = self._state, self._arrivals.origin, self._arrivals.trigger
        chunk = state.learners.stored(key, old)
        stored, held = chunk.facts, set(chunk.facts)
        kept = (
            self._markers.sift(key, old.id, held, arrivals)
            if key in state.erased_until
            else held.union(arrivals)
        )
        fresh = {
            fact: place for fact, place in arrivals.items() if fact in kept and fact not in held
        }
        for fact, place in arrivals.items() if origin.unanswered_until else ():
            partition, position = origin.places[place]
            if fact in held and position < origin.unanswered_until.get(partition, 0):
                trigger(key, place, trigger_of(respelled(fact), key))
        # A state from a replay has the facts, and no verdicts.
        is_judged = verdicts.keys() <= chunk.verdicts.keys()
        if kept == held and is_judged and key not in self._unsettled:
            return None
        if len(fresh) < len(arrivals) and not (key in state.erased_until or verdicts):
            # Without the repeats, the rest may only extend.
            return self._plan(key, old, fresh, verdicts)
        for place, retraction in self._markers.retractions.get(key, ()):
            trigger(key, place, Trigger(old.id, retraction.at, BITS[Cause.RETRACTION]))
        state.learners.remove(self._batch, key, old, stored)
        self._withdrawn_verdicts += chunk.verdicts.values()
        if old.answers:
            retracted = state.retracted_ids.intersection(fact.event_id for fact in stored)
            was = effective(stored, retracted - self._markers.newly_retracted)
            self._withdrawn_namings += namings(was)
        if not (facts := sorted(kept)):
            return _Update(key, old, Learner(""), Chunk([], {}), [], {})
        learner = Learner(canonical_learner(facts[0].learner_id))
        in_effect = effective(facts, state.retracted_ids)
        chunk = Chunk(facts, standing(verdicts | chunk.verdicts, in_effect))
        return _Update(key, old, learner, chunk, in_effect, fresh)

    def _announce(self, updates: list[_Update]) -> None:
        """Count the news, and raise a trigger for each fact that may change a list."""
        state, batch, trigger, applied = self._state, self._batch, self._arrivals.trigger, 0
        for one in updates:
            key, old, learner, fresh = one.key, one.old, one.learner, one.fresh
            is_edited = (
                old.packed_stated != learner.packed_stated
                or old.packed_mentioned != learner.packed_mentioned
            )
            if is_edited:
                state.learners.readdress(batch, key, old.email, learner.email)
            undone: Container[Fact] = ()
            if one.in_effect is not one.chunk.facts and one.in_effect != one.chunk.facts:
                first_sent = set(without_resends(one.chunk.facts))
                undone = first_sent.difference(one.in_effect)
                spelled = zip(map(respelled, fresh), fresh.values(), strict=True)
                fresh = {fact: place for fact, place in spelled if fact in first_sent}
            for fact, place in sorted(fresh.items()) if len(fresh) > 1 else fresh.items():
                if (fact.undated or fact.kind is _PROFILE) and _outline(old) == _outline(learner):
                    applied += is_edited  # Tonight's row says what last night's did, or renames.
                    continue
                applied += 1
                if fact.kind is _SHOWN:
                    note_reasons(state.database, batch, key, fact)
                    if not _has_tired(old, learner, fact.at):
                        continue
                if fact not in undone or (fact.kind in UNDOING and old.first_at):
                    trigger(key, place, trigger_of(fact, key))
        self._arrivals.folded.applied += applied


def _has_tired(old: Learner, new: Learner, at: int) -> bool:
    """Whether a course has begun to give way. Any other showing leaves the list as it is."""
    return not set(resting(old.shown, at)).issuperset(resting(new.shown, at))


def _outline(learner: Learner) -> tuple[object, ...]:
    """What an undated row could change of a learner's list."""
    return learner.id, learner.active, learner.traits.keys(), learner.started.keys(), learner.steps
