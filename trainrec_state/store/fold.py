"""Folding facts into the state, so that their order and their repeats make no difference."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np
from msgspec import Struct
from msgspec.msgpack import decode, encode
from msgspec.structs import replace

from trainrec_state.counts.counts import Changes
from trainrec_state.counts.definitions import POPULARITY, STORED
from trainrec_state.events import MAX_SECONDS_AHEAD
from trainrec_state.facts.catalog import UNLISTED_TRAINING, CatalogChanges
from trainrec_state.facts.details import ProfileUpsert
from trainrec_state.facts.effect import UNDOING, effective, respelled, without_resends
from trainrec_state.facts.fact import (
    KEY_BYTES,
    NEVER,
    SECOND,
    Fact,
    Kind,
    event_key,
    exact_key,
    learner_key,
    partition_of,
)
from trainrec_state.facts.histories import Histories, history_of
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.named_skills import Naming, namings
from trainrec_state.facts.showings import resting
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.facts.tagging import Tagger
from trainrec_state.facts.triggers import BITS, IMPORTED, WAS_NUDGED, Trigger, trigger_of
from trainrec_state.messages import NUDGES, Cause
from trainrec_state.store.applied_rows import forget_rows
from trainrec_state.store.chunks import Chunk, Verdicts, subject_of
from trainrec_state.store.database import RETRACTED, Batch
from trainrec_state.store.letters import SETTLES
from trainrec_state.store.metadata import CHANGES, CLOCK, KEYPHRASES
from trainrec_state.store.pending import LOCAL
from trainrec_state.store.sent import forget_sent
from trainrec_state.store.shown_reasons import forget_reasons, note_reasons
from trainrec_state.store.sifting import address_holders, journal_key, mark_erased, sift
from trainrec_state.store.state import State
from trainrec_state.store.verdicts import standing, tally

_ANSWERED, _PROFILE, _SHOWN = Kind.ANSWERED, Kind.PROFILE, Kind.SHOWN
_NO_VERDICTS: Verdicts = {}
# Among the facts of one instant: a kind that can follow another as if it were later.
_FOLLOWS = frozenset(
    (first, second)
    for first in Kind
    for second in Kind
    if first < second and all(first < undoing for undoing in UNDOING)
)


@dataclass(frozen=True)
class Origin:
    """Each fact's partition and position, and where the batch ends in each partition.

    Facts before `unanswered_until` are triggers even if the state has them: it came from elsewhere.
    """

    places: Sequence[tuple[int, int]]
    ends: Mapping[int, int]
    partition_count: int = 0
    unanswered_until: Mapping[int, int] = field(default_factory=dict)
    imported: Container[tuple[int, int]] = ()
    # For some completions, by their place among the facts: whether the learner's list held them.
    verdicts: Mapping[int, bool] = field(default_factory=dict)


@dataclass
class Folded:
    triggers: dict[int, list[Trigger]] = field(default_factory=dict)
    rules_changed_at: int | None = None
    applied: int = 0
    erasures: int = 0
    # Erasures that named nobody who was held.
    missed_erasures: int = 0


class _Update(Struct, gc=False):
    """`learner` holds all that comes before the chunk. The facts in `fresh` are news."""

    key: bytes
    old: Learner
    learner: Learner
    chunk: Chunk
    in_effect: list[Fact]
    fresh: dict[Fact, int]


class Fold:
    """One batch. Memory changes at once and the disk with `batch`, so commit it or start over."""

    def __init__(self, state: State, batch: Batch) -> None:
        self._state = state
        self._batch = batch
        self._folded = Folded()
        # Each trigger, with its learner's key and the place of its fact.
        self._raised: list[tuple[bytes, int, Trigger]] = []
        self._verdicts: dict[bytes, Verdicts] = {}
        self._withdrawn_verdicts: list[bool] = []
        # For each learner, the new facts and the place where each first stands.
        self._arrivals: dict[bytes, dict[Fact, int]] = {}
        self._retractions: dict[bytes, list[tuple[int, Fact]]] = {}
        self._erasures: dict[bytes, int] = {}
        # The learners that erasures name, and whom nothing has been found of yet.
        self._sought: dict[bytes, tuple[int, int]] = {}
        self._regrouped: set[bytes] = set()
        self._newly_retracted: set[str] = set()
        self._withdrawn_namings: list[Naming] = []
        self._copies_seen: dict[str, list[int] | None] = {}

    def apply(
        self, facts: Sequence[Fact], origin: Origin | None = None, now: int | None = None
    ) -> Folded:
        """What lies ahead of `now` is a plan, and does not move the clock."""
        state, arrivals, clock = self._state, self._arrivals, self._state.clock
        self._origin = origin or Origin([(LOCAL, 0)] * len(facts), {})
        state.learners.trim()
        horizon = NEVER if now is None else now + MAX_SECONDS_AHEAD * SECOND
        records, answered_skills, verdicts = [], set[str](), self._origin.verdicts
        for place, fact in enumerate(facts):
            if fact.learner_id:
                if (key := learner_key(fact.learner_id)) in arrivals:
                    arrivals[key].setdefault(fact, place)
                else:
                    arrivals[key] = {fact: place}
                if place in verdicts:
                    self._verdicts.setdefault(key, {}).setdefault(subject_of(fact), verdicts[place])
                if fact.skills and fact.kind is _ANSWERED:
                    answered_skills.update(fact.skills)
            elif fact.kind.declared.subject == "catalog":
                records.append(fact)
                continue
            else:
                {Kind.RETRACTED: self._retract, Kind.ERASED: self._erase}[fact.kind](place, fact)
                if fact.object_id.startswith(SETTLES):  # That is no news of any learner.
                    continue
            if clock < fact.at <= horizon and not fact.undated:
                clock = fact.at
        if records:
            self._follow_catalog(state.catalog.upsert(records))
        state.know_skills(sorted(answered_skills))
        self._erase_by_address()
        self._update_learners()
        self._file_triggers()
        if self._folded.erasures:
            learner_key.cache_clear()
            forget_rows(state.database, self._batch)
        self._folded.missed_erasures = len(self._sought)
        state.clock = clock
        state.changes += self._folded.applied
        state.folded |= self._origin.ends
        state.save_names(self._batch)
        self._batch.set(CLOCK.to(clock), CHANGES.to(state.changes))
        return self._folded

    def retag(self, tagger: Tagger) -> None:
        """Tag the catalogue with other keyphrases."""
        self._batch.set(KEYPHRASES.to(tagger.keyphrases))
        self._follow_catalog(self._state.catalog.retag(tagger))

    def _trigger(self, key: bytes, place: int, trigger: Trigger) -> None:
        self._raised.append((key, place, trigger))

    def _file_triggers(self) -> None:
        places, imported = self._origin.places, self._origin.imported
        count, filed = self._origin.partition_count, defaultdict(list)
        for key, place, trigger in self._raised:
            partition, trigger.position = where = places[place]
            if where in imported:
                trigger.causes |= IMPORTED
            if count and partition != partition_of(key, count):
                trigger.learner_id = ""  # An earlier release filed them by another spelling.
            filed[partition].append(trigger)
        self._folded.triggers = dict(filed)

    def _retract(self, place: int, fact: Fact) -> None:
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
            self._newly_retracted.add(event_id)
        state.retracted_ids.add(event_id)
        if event_id.startswith(SETTLES):
            state.letters.settle(self._batch, event_id)
        for key in state.learners.holders(event_id):
            self._retractions.setdefault(key, []).append((place, fact))

    def _erase(self, place: int, fact: Fact) -> None:
        marked = bytes.fromhex(fact.object_id)
        for key in (marked, *self._state.learners.spelled_as(marked)):
            if mark_erased(self._state, self._batch, key, fact.at):
                self._erasures[key[:KEY_BYTES]] = place
                self._folded.applied += len(key) == KEY_BYTES
                self._folded.erasures += len(key) == KEY_BYTES
                if not fact.undated and marked == key and len(key) == KEY_BYTES:
                    self._sought[key] = place, fact.at

    def _erase_by_address(self) -> None:
        """An erasure that names the e-mail address in someone's profile is theirs too."""
        times = {address: at for address, (_, at) in self._sought.items()}
        for address, key in address_holders(self._state, times, self._arrivals):
            place, at = self._sought.pop(address)
            if self._origin.partition_count:  # It must reach their own partition of the journal.
                self._trigger(address, place, Trigger("", at, 0, erased_events=(key.hex(),)))
            else:
                self._erase(place, Fact(at, Kind.ERASED, key.hex(), undated=True))

    def _follow_catalog(self, changes: CatalogChanges) -> None:
        state, columns, counts = self._state, self._state.columns, self._state.counts
        catalog, vocabulary = state.catalog, state.vocabulary
        self._folded.applied += changes.count
        self._folded.rules_changed_at = changes.rules_changed_at
        for kind, record_id in changes.touched:
            state.save_record(self._batch, kind, record_id)
        if split := set(vocabulary.trainings.find(changes.split).tolist()) - {0}:
            self._regrouped = {
                key
                for key, one in state.learners.scan()
                if not split.isdisjoint(
                    (*one.trainings(), *one.dismissed, *one.started, *one.shown)
                )
            }
        state.number_catalog(changes)
        changed = [
            number for number in vocabulary.trainings.find(changes.courses).tolist() if number
        ]
        ids, groups = vocabulary.trainings.ids, columns.groups.ids
        retagged = np.array(
            [
                number
                for number in changed
                if number < len(columns.group)
                and groups[columns.group[number]]
                != catalog.trainings.get(ids[number], UNLISTED_TRAINING).group
            ],
            np.int32,
        )
        if not len(retagged) or not counts[POPULARITY].get(retagged).any():
            columns.update(changed)
            return
        # Those who took a training that changed group are counted again.
        everyone = state.histories()
        owners, steps = everyone.steps()
        affected = everyone.select(np.unique(owners[np.isin(everyone.training[steps], retagged)]))
        definitions = [definition for definition in counts.kept() if definition.uses_groups]
        self._count(counts.whole(affected, definitions, sign=-1))
        columns.update(changed)
        self._count(counts.whole(affected, definitions))

    def _update_learners(self) -> None:
        """Each step runs for all learners in turn, which costs less than all steps for each."""
        state, batch = self._state, self._batch
        # RocksDB reads and writes keys faster in their order.
        keys = sorted({*self._arrivals, *self._retractions, *self._erasures, *self._regrouped})
        olds = [stored or Learner("") for stored in state.learners.get_recent(keys)]
        arrivals = map(self._arrivals.get, keys, repeat({}))
        updates = list(filter(None, map(self._plan, keys, olds, arrivals)))
        kept = [one for one in updates if one.chunk.facts]
        for one in kept:
            one.learner.advance(one.in_effect, state.vocabulary)
        chunks = [one.chunk for one in kept]
        state.learners.append(
            batch, [one.key for one in kept], [one.learner for one in kept], chunks
        )
        self._announce(updates)

        verdicts = [is_hit for chunk in chunks for is_hit in chunk.verdicts.values()]
        tally(state.database, batch, verdicts, self._withdrawn_verdicts)
        named = Counter(
            namings(fact for one in kept if one.learner.answers for fact in one.in_effect)
        )
        named.subtract(self._withdrawn_namings)
        state.namings.add(batch, named)
        state.columns.update()
        if changed := [one for one in updates if history_of(one.old) != history_of(one.learner)]:
            before = Histories.of([one.old for one in changed])
            after = Histories.of([one.learner for one in changed])
            self._count(state.counts.difference(before, after))

    def _plan(self, key: bytes, old: Learner, arrivals: dict[Fact, int]) -> _Update | None:
        """Facts that follow all of the learner's extend them. Any others rewrite them."""
        state, facts = self._state, sorted(arrivals)
        if (in_effect := effective(facts, state.retracted_ids)) is not facts:
            self._note_spellings(key, arrivals)
        if key in state.erased_until or key in self._retractions or key in self._regrouped:
            return self._rewrite(key, old, arrivals)
        if not facts:
            return None
        if latest := old.latest:
            first = facts[0]
            if first.at <= latest.at and (
                first.at < latest.at or (latest.kind, first.kind) not in _FOLLOWS
            ):
                return self._rewrite(key, old, arrivals)
            for fact in facts:
                if fact.kind in UNDOING or (
                    fact.event_id and state.learners.has_event(key, old, fact.event_id)
                ):
                    return self._rewrite(key, old, arrivals)
        learner = replace(old) if latest else Learner(canonical_learner(facts[0].learner_id))
        verdicts = self._verdicts.get(key, _NO_VERDICTS)
        chunk = Chunk(facts, verdicts if in_effect is facts else standing(verdicts, in_effect))
        return _Update(key, old, learner, chunk, in_effect, arrivals)

    def _note_spellings(self, key: bytes, arrivals: dict[Fact, int]) -> None:
        """An earlier release erased each spelling apart."""
        for name, place in {fact.learner_id: place for fact, place in arrivals.items()}.items():
            if name != canonical_learner(name):
                self._state.learners.add_spelling(self._batch, exact_key(name), key)
                if until := self._state.erased_until.get(exact_key(name)):
                    self._erase(place, Fact(until, Kind.ERASED, key.hex(), undated=True))

    def _rewrite(self, key: bytes, old: Learner, arrivals: dict[Fact, int]) -> _Update | None:
        state = self._state
        chunk = state.learners.stored(key, old)
        stored, held = chunk.facts, set(chunk.facts)
        kept = (
            self._sift(key, old, held, arrivals)
            if key in state.erased_until
            else held.union(arrivals)
        )
        fresh = {
            fact: place for fact, place in arrivals.items() if fact in kept and fact not in held
        }
        for fact, place in arrivals.items() if self._origin.unanswered_until else ():
            partition, position = self._origin.places[place]
            if fact in held and position < self._origin.unanswered_until.get(partition, 0):
                self._trigger(key, place, trigger_of(respelled(fact), key))
        # A state from a replay has the facts, and no verdicts.
        verdicts = self._verdicts.get(key, {}) | chunk.verdicts
        is_judged = len(verdicts) == len(chunk.verdicts)
        if kept == held and is_judged and not (key in self._retractions or key in self._regrouped):
            return None
        if len(fresh) < len(arrivals) and not (key in state.erased_until or key in self._verdicts):
            return self._plan(key, old, fresh)  # Without the repeats, the rest may only extend.
        for place, retraction in self._retractions.get(key, ()):
            self._trigger(key, place, Trigger(old.id, retraction.at, BITS[Cause.RETRACTION]))
        state.learners.remove(self._batch, key, old, stored)
        self._withdrawn_verdicts += chunk.verdicts.values()
        if old.answers:
            retracted = state.retracted_ids.intersection(fact.event_id for fact in stored)
            was = effective(stored, retracted - self._newly_retracted)
            self._withdrawn_namings += namings(was)
        if not (facts := sorted(kept)):
            return _Update(key, old, Learner(""), Chunk([], {}), [], {})
        learner = Learner(canonical_learner(facts[0].learner_id))
        in_effect = effective(facts, state.retracted_ids)
        chunk = Chunk(facts, standing(verdicts, in_effect))
        return _Update(key, old, learner, chunk, in_effect, fresh)

    def _sift(
        self, key: bytes, old: Learner, held: set[Fact], arrivals: dict[Fact, int]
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
            self._trigger(key, place, trigger)
            return trigger

        if key in self._erasures:
            profiles = (one.read(ProfileUpsert) for one in erased if one.kind is _PROFILE)
            addresses = {learner_key(one.email) for one in profiles if one.email}
            state.letters.erase(self._batch, {key, *addresses})
        if not held <= kept or erased_keys:
            place = self._erasures.get(key, max(arrivals.values(), default=0))
            trigger = report(place, "" if held <= kept else old.id, held & erased, erased_keys)
            forget_reasons(self._batch, key, (one for one in held - kept if one.kind is _SHOWN))
            if NUDGES in forget_sent(state.database, self._batch, key, until):
                trigger.causes |= WAS_NUDGED
            self._batch.deletes_personal_data = True
        for fact in arrivals.keys() & erased:
            report(arrivals[fact], "", [fact], [])
        if held or arrivals:
            self._sought.pop(key, None)
        return kept

    def _announce(self, updates: list[_Update]) -> None:
        """Count the news, and raise a trigger for each fact that may change a list."""
        state, batch, raised, applied = self._state, self._batch, self._raised, 0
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
                    raised.append((key, place, trigger_of(fact, key)))
        self._folded.applied += applied

    def _count(self, changes: Changes) -> None:
        for definition, cells in changes:
            self._state.counts.add(definition, cells)
            if definition in STORED:
                self._state.count_log.append(self._batch, definition, cells)


def _has_tired(old: Learner, new: Learner, at: int) -> bool:
    """Whether a course has begun to give way. Any other showing leaves the list as it is."""
    return not set(resting(old.shown, at)).issuperset(resting(new.shown, at))


def _outline(learner: Learner) -> tuple[object, ...]:
    """What an undated row could change of a learner's list."""
    return learner.id, learner.active, learner.traits.keys(), learner.started.keys(), learner.steps
