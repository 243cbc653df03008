"""Folding facts into the state, so that their order and their repeats make no difference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
from msgspec.msgpack import decode, encode

from trainrec_state.counts.counts import Changes
from trainrec_state.counts.definitions import POPULARITY, STORED
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import KEY_BYTES, Fact, Kind, event_key, learner_key, partition_of
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.journal_format import encode_fact, record_key
from trainrec_state.facts.learner import UNDOING, Learner, effective, without_resends
from trainrec_state.facts.tagging import Tagger
from trainrec_state.facts.triggers import Trigger, trigger_of
from trainrec_state.store.database import ERASED, RETRACTED, Batch
from trainrec_state.store.metadata import CHANGES, CLOCK, KEYPHRASES
from trainrec_state.store.pending import LOCAL
from trainrec_state.store.sent import forget_sent
from trainrec_state.store.state import State


@dataclass(frozen=True)
class Origin:
    """Each fact's partition and position, and where the batch ends in each partition.

    Facts before `unanswered_until` are triggers even if the state has them: it came from elsewhere.
    """

    places: Sequence[tuple[int, int]]
    ends: Mapping[int, int]
    partition_count: int = 0
    unanswered_until: Mapping[int, int] = field(default_factory=dict)


@dataclass
class Folded:
    triggers: dict[int, list[Trigger]] = field(default_factory=dict)
    rules_changed_at: int | None = None
    applied: int = 0
    erasures: int = 0


class Fold:
    """One batch. Memory changes at once and the disk with `batch`, so commit it or start over."""

    def __init__(self, state: State, batch: Batch) -> None:
        self._state = state
        self._batch = batch
        self._folded = Folded()
        # For each learner, the new facts and the place where each first stands.
        self._arrivals: dict[bytes, dict[Fact, int]] = {}
        self._retractions: dict[bytes, list[tuple[int, Fact]]] = {}
        self._erasures: dict[bytes, int] = {}
        self._copies_seen: dict[str, list[int] | None] = {}

    def apply(self, facts: Sequence[Fact], origin: Origin | None = None) -> Folded:
        state, arrivals, clock = self._state, self._arrivals, self._state.clock
        self._origin = origin or Origin([(LOCAL, 0)] * len(facts), {})
        records = []
        for place, fact in enumerate(facts):
            if fact.learner_id:
                arrivals.setdefault(learner_key(fact.learner_id), {}).setdefault(fact, place)
            elif fact.kind.declared.subject == "catalog":
                records.append(fact)
                continue
            else:
                {Kind.RETRACTED: self._retract, Kind.ERASED: self._erase}[fact.kind](place, fact)
            if fact.at > clock:
                clock = fact.at
        if records:
            self._upsert(records)
        self._update_learners()
        state.clock = clock
        state.changes += self._folded.applied
        state.folded |= self._origin.ends
        state.save_names(self._batch)
        self._batch.set(CLOCK.to(clock), CHANGES.to(state.changes))
        return self._folded

    def retag(self, tagger: Tagger) -> None:
        """Tag the catalogue with other keyphrases."""
        self._state.catalog.retag(tagger)
        self._batch.set(KEYPHRASES.to(tagger.keyphrases))
        self._follow_catalog(list(self._state.catalog.trainings))

    def _trigger(self, place: int, fact: Fact, erased: Sequence[Fact] = ()) -> None:
        partition, position = self._origin.places[place]
        trigger = trigger_of(fact, position)
        if erased:
            trigger.erased = True
            trigger.erased_events = tuple(event_key(one).hex() for one in erased if one.event_id)
            trigger.erased_facts = tuple(record_key(encode_fact(one)).hex() for one in erased)
        self._folded.triggers.setdefault(partition, []).append(trigger)

    def _retract(self, place: int, fact: Fact) -> None:
        """Each partition carries a copy. A learner's trigger is the first one in their own."""
        state, event_id, count = self._state, fact.object_id, self._origin.partition_count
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
        self._folded.applied += event_id not in state.retracted_ids
        state.retracted_ids.add(event_id)
        for key in state.learners.holders(event_id):
            own = self._retractions.setdefault(key, [])
            if not count or partition == partition_of(key, count):
                own.append((place, fact))

    def _erase(self, place: int, fact: Fact) -> None:
        key = bytes.fromhex(fact.object_id)
        if len(key) > KEY_BYTES:
            self._erase_event(place, key)
        elif fact.at > self._state.erased_until.get(key, 0):
            self._state.erased_until[key] = fact.at
            self._batch.put(ERASED + key, fact.at.to_bytes(8))
            self._batch.deletes_personal_data = True
            self._erasures[key] = place
            self._folded.applied += 1
            self._folded.erasures += 1

    def _erase_event(self, place: int, key: bytes) -> None:
        """Sent again with a later date, as a statement with no time is, it is still that event."""
        if key not in self._state.erased_events:
            self._state.erased_events.add(key)
            self._batch.put(ERASED + key, bytes(8))
            self._erasures.setdefault(key[:KEY_BYTES], place)

    def _upsert(self, records: list[Fact]) -> None:
        state, catalog = self._state, self._state.catalog
        changed = []
        for fact in records:
            revision, rules = catalog.revision, _rules(catalog, fact)
            if catalog.upsert(fact):
                state.save_record(self._batch, fact)
            if catalog.revision == revision:
                continue
            self._folded.applied += 1
            if _rules(catalog, fact) != rules:
                self._folded.rules_changed_at = max(fact.at, self._folded.rules_changed_at or 0)
            if fact.kind == Kind.TRAINING:
                changed.append(fact.object_id)
                named = (fact.object_id, *catalog.training(fact.object_id).prerequisites)
            elif fact.kind == Kind.PROJECT:
                state.vocabulary.projects.add(fact.object_id)
                named = catalog.project(fact.object_id).mandatory
            else:
                continue
            for training_id in named:
                state.vocabulary.trainings.add(training_id)
        self._follow_catalog(changed)

    def _follow_catalog(self, changed_ids: list[str]) -> None:
        """Update the columns, and recount the learners who took a training that changed group."""
        state, columns, counts = self._state, self._state.columns, self._state.counts
        changed = state.vocabulary.trainings.find(changed_ids)
        regrouped = np.array(
            [
                number
                for number, training_id in zip(changed, changed_ids, strict=True)
                if number < len(columns.group)
                and columns.groups.ids[columns.group[number]]
                != state.catalog.training(training_id).group
            ],
            np.int32,
        )
        if not len(regrouped) or not counts[POPULARITY].get(regrouped).any():
            columns.update(changed.tolist())
            return
        everyone = state.histories()
        owners, steps = everyone.steps()
        affected = everyone.select(np.unique(owners[np.isin(everyone.training[steps], regrouped)]))
        definitions = [definition for definition in counts.kept() if definition.uses_groups]
        self._count(counts.whole(affected, definitions, sign=-1))
        columns.update(changed.tolist())
        self._count(counts.whole(affected, definitions))

    def _update_learners(self) -> None:
        # RocksDB reads and writes keys faster in their order.
        keys = sorted({*self._arrivals, *self._retractions, *self._erasures})
        before, after = [], []
        for key, stored in zip(keys, self._state.learners.get_recent(keys), strict=True):
            old = stored or Learner("")
            new = self._update(key, old)
            if new is not old:
                before.append(old)
                after.append(new)
        self._state.columns.update()
        if before:
            counts = self._state.counts
            self._count(counts.difference(Histories.of(before), Histories.of(after)))

    def _update(self, key: bytes, old: Learner) -> Learner:
        state = self._state
        arrivals = self._arrivals.get(key, {})
        if key in state.erased_until:
            arrivals = self._drop_erased(key, old, arrivals)
        facts = sorted(arrivals)
        if key in self._erasures or key in self._retractions or not self._extend(key, old, facts):
            return self._rewrite(key, old, arrivals)
        if not facts:
            return old
        # A shallow copy will do: of `old` only the steps, project and role are read again, and
        # `advance` replaces those rather than changing them.
        learner = msgspec.structs.replace(old, id=facts[0].learner_id)
        return self._append(key, old, learner, facts, arrivals)

    def _extend(self, key: bytes, learner: Learner, facts: list[Fact]) -> bool:
        """Whether the facts only add to the end of the learner's."""
        if learner.latest is None or not facts:
            return True
        for fact in facts:
            if fact.kind in UNDOING or (
                fact.event_id and self._state.learners.has_event(key, fact.event_id)
            ):
                return False
        return learner.latest < facts[0]

    def _rewrite(self, key: bytes, old: Learner, arrivals: dict[Fact, int]) -> Learner:
        state = self._state
        stored = state.learners.facts(key, old)
        erased_until = state.erased_until.get(key, 0)
        kept = {fact for fact in stored if not self._is_erased(key, fact)}
        fresh = {fact: place for fact, place in arrivals.items() if fact not in kept}
        for fact, place in arrivals.items() if self._origin.unanswered_until else ():
            partition, position = self._origin.places[place]
            if fact in kept and position < self._origin.unanswered_until.get(partition, 0):
                self._trigger(place, fact)
        if len(kept) < len(stored):
            removed = [fact for fact in stored if fact not in kept]
            self._trigger(self._erasures[key], Fact(erased_until, Kind.ERASED, "", old.id), removed)
            self._batch.deletes_personal_data = True
            forget_sent(state.database, self._batch, key, erased_until)
        elif not fresh and key not in self._retractions:
            return old
        for place, retraction in self._retractions.get(key, ()):
            self._trigger(place, msgspec.structs.replace(retraction, learner_id=old.id))
        facts = sorted([*kept, *fresh])
        state.learners.remove(self._batch, key, old, stored)
        if not facts:
            return Learner("")
        learner = Learner(facts[0].learner_id, rewrites=old.rewrites + 1)
        return self._append(key, old, learner, facts, fresh)

    def _append(
        self, key: bytes, old: Learner, learner: Learner, facts: list[Fact], fresh: dict[Fact, int]
    ) -> Learner:
        state, folded = self._state, self._folded
        in_effect = effective(facts, state.retracted_ids)
        learner.advance(in_effect, state.vocabulary)
        undone = set(facts).difference(in_effect) if len(in_effect) < len(facts) else ()
        state.learners.append(self._batch, key, learner, facts)
        for fact in without_resends(facts):
            place = fresh.get(fact)
            if place is not None:
                folded.applied += 1
                if fact not in undone or (fact.kind in UNDOING and old.in_effect):
                    self._trigger(place, fact)
        return learner

    def _is_erased(self, key: bytes, fact: Fact) -> bool:
        until = self._state.erased_until.get(key, 0)
        if fact.at <= until:
            return True
        return bool(until and fact.event_id) and event_key(fact) in self._state.erased_events

    def _drop_erased(self, key: bytes, old: Learner, arrivals: dict[Fact, int]) -> dict[Fact, int]:
        until = self._state.erased_until.get(key, 0)
        stored = self._state.learners.facts(key, old) if key in self._erasures else ()
        for fact, place in (*((one, self._erasures[key]) for one in stored), *arrivals.items()):
            if fact.at <= until and fact.event_id:
                self._erase_event(place, event_key(fact))
        kept = {fact: place for fact, place in arrivals.items() if not self._is_erased(key, fact)}
        for fact, place in arrivals.items():
            if fact not in kept:
                self._trigger(place, Fact(until, Kind.ERASED, ""), [fact])
        return kept

    def _count(self, changes: Changes) -> None:
        for definition, cells in changes:
            self._state.counts.add(definition, cells)
            if definition in STORED:
                self._state.count_log.append(self._batch, definition, cells)


def _rules(catalog: Catalog, fact: Fact) -> object:
    """The part of a record that the business rules read."""
    if fact.kind == Kind.TRAINING:
        training = catalog.trainings.get(fact.object_id)
        return training and (training.retired, training.prerequisites, training.valid_for_days)
    return catalog.project(fact.object_id).mandatory if fact.kind == Kind.PROJECT else None
