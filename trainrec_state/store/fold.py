"""Folding facts into the state, so that their order and their repeats make no difference."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np

from trainrec_state.counts.counts import Changes
from trainrec_state.counts.definitions import POPULARITY, STORED
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Fact, Kind, fact_hash, learner_key
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner, effective, without_resends
from trainrec_state.facts.tagging import Tagger
from trainrec_state.store.database import ERASED, RETRACTED, Batch
from trainrec_state.store.sent import forget_sent
from trainrec_state.store.state import State


@dataclass
class Folded:
    """`triggers` are the facts that may change a message, each with its place in the batch.

    One that stands for a retraction or an erasure names the learner whom it hit. An erasure's
    `names` are the hashes of the facts that it removed, and with no learner, of a late arrival.
    """

    triggers: list[tuple[int, Fact]] = field(default_factory=list)
    applied: int = 0
    erasures: int = 0
    newly_retracted: set[str] = field(default_factory=set)


class Fold:
    """One batch. Memory changes at once and the disk with `batch`, so commit it or start over."""

    def __init__(self, state: State, batch: Batch) -> None:
        self._state = state
        self._batch = batch
        self._folded = Folded()
        # For each learner, the new facts and the place where each first stands.
        self._arrivals: dict[bytes, dict[Fact, int]] = {}
        self._retractions: dict[bytes, list[tuple[int, Fact]]] = {}
        self._erasures: dict[bytes, tuple[int, Fact]] = {}

    def apply(self, facts: Sequence[Fact]) -> Folded:
        state, arrivals = self._state, self._arrivals
        records = []
        clock = state.clock
        for place, fact in enumerate(facts):
            if fact.learner_id:
                arrivals.setdefault(learner_key(fact.learner_id), {}).setdefault(fact, place)
            elif fact.kind == Kind.RETRACTED:
                self._retract(place, fact)
            elif fact.kind == Kind.ERASED:
                self._erase(place, fact)
            else:
                records.append((place, fact))
                continue
            if fact.at > clock:
                clock = fact.at
        if records:
            self._upsert(records)
        self._update_learners()
        state.clock = clock
        state.changes += self._folded.applied
        state.save_names(self._batch)
        self._batch.note("clock", clock)
        self._batch.note("changes", state.changes)
        return self._folded

    def retag(self, tagger: Tagger) -> None:
        """Tag the catalogue with other keyphrases."""
        self._state.catalog.retag(tagger)
        self._batch.note("keyphrases", tagger.keyphrases)
        self._follow_catalog(list(self._state.catalog.trainings))

    def _retract(self, place: int, fact: Fact) -> None:
        if fact.object_id not in self._state.retracted_ids:
            self._state.retracted_ids.add(fact.object_id)
            self._batch.put(RETRACTED + fact.object_id.encode(), b"")
            self._folded.newly_retracted.add(fact.object_id)
            self._folded.applied += 1
        # Even a repeat is a trigger: each journal partition carries its own copy.
        for key in self._state.learners.holders(fact.object_id):
            self._retractions.setdefault(key, []).append((place, fact))

    def _erase(self, place: int, fact: Fact) -> None:
        key = bytes.fromhex(fact.object_id)
        if fact.at > self._state.erased_until.get(key, 0):
            self._state.erased_until[key] = fact.at
            self._batch.put(ERASED + key, fact.at.to_bytes(8))
            self._batch.note("holds_erased_bytes", True)
            self._erasures[key] = place, fact
            self._folded.applied += 1
            self._folded.erasures += 1

    def _upsert(self, records: list[tuple[int, Fact]]) -> None:
        state, catalog = self._state, self._state.catalog
        changed = []
        for place, fact in records:
            revision, rules = catalog.revision, _rules(catalog, fact)
            if catalog.upsert(fact):
                state.save_record(self._batch, fact)
            if catalog.revision == revision:
                continue
            self._folded.applied += 1
            if _rules(catalog, fact) != rules:
                self._folded.triggers.append((place, msgspec.structs.replace(fact, names=())))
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
            arrivals = self._drop_erased(arrivals, state.erased_until[key])
        facts = sorted(arrivals)
        if key in self._erasures or key in self._retractions or not self._extend(key, old, facts):
            return self._rewrite(key, old, arrivals)
        if not facts:
            return old
        # A shallow copy will do: of `old` only the steps, project and role are read again, and
        # `advance` replaces those rather than changing them.
        learner = msgspec.structs.replace(old, id=facts[0].learner_id)
        return self._append(key, learner, facts, arrivals)

    def _extend(self, key: bytes, learner: Learner, facts: list[Fact]) -> bool:
        """Whether the facts only add to the end of the learner's."""
        if learner.latest is None or not facts:
            return True
        for fact in facts:
            if fact.kind == Kind.UNCOMPLETED or (
                fact.event_id and self._state.learners.has_event(key, fact.event_id)
            ):
                return False
        return facts[0] > learner.latest

    def _rewrite(self, key: bytes, old: Learner, arrivals: dict[Fact, int]) -> Learner:
        state, triggers = self._state, self._folded.triggers
        stored = state.learners.facts(key, old)
        erased_until = state.erased_until.get(key, 0)
        kept = {fact for fact in stored if fact.at > erased_until}
        fresh = {fact: place for fact, place in arrivals.items() if fact not in kept}
        if len(kept) < len(stored):
            place, erasure = self._erasures[key]
            removed = tuple(fact_hash(fact).hex() for fact in stored if fact not in kept)
            triggers.append((place, Fact(erasure.at, Kind.ERASED, "", old.id, names=removed)))
            forget_sent(state.database, self._batch, key, erased_until)
        elif not fresh and key not in self._retractions:
            return old
        triggers += [
            (place, msgspec.structs.replace(retraction, learner_id=old.id))
            for place, retraction in self._retractions.get(key, ())
        ]
        facts = sorted([*kept, *fresh])
        state.learners.remove(self._batch, key, old, stored)
        if not facts:
            return Learner("")
        learner = Learner(facts[0].learner_id, rewrites=old.rewrites + 1)
        return self._append(key, learner, facts, fresh)

    def _append(
        self, key: bytes, learner: Learner, facts: list[Fact], fresh: dict[Fact, int]
    ) -> Learner:
        state, folded = self._state, self._folded
        learner.advance(effective(facts, state.retracted_ids), state.vocabulary)
        state.learners.append(self._batch, key, learner, facts)
        for fact in without_resends(facts):
            place = fresh.get(fact)
            if place is not None:
                folded.applied += 1
                if fact.event_id not in state.retracted_ids:
                    folded.triggers.append((place, fact))
        return learner

    def _drop_erased(self, arrivals: dict[Fact, int], until: int) -> dict[Fact, int]:
        for fact, place in arrivals.items():
            if fact.at <= until:
                late = Fact(until, Kind.ERASED, "", names=(fact_hash(fact).hex(),))
                self._folded.triggers.append((place, late))
        return {fact: place for fact, place in arrivals.items() if fact.at > until}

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
