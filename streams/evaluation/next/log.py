"""A company's events, held in memory so that they can be split and replayed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from streams.readers import ReadOptions, Skipped, read_events
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Fact, Kind, learner_key, to_fact
from trainrec_state.facts.learner import effective
from trainrec_state.facts.tagging import Tagger
from trainrec_state.messages import DeadLetter


@dataclass(frozen=True)
class Log:
    """Each learner's facts in order, less the repeated, retracted and erased ones."""

    catalog: Catalog
    learners: dict[str, list[Fact]]

    @classmethod
    def of(cls, facts: Iterable[Fact], tagger: Tagger) -> Self:
        catalog = Catalog(tagger)
        by_learner: dict[str, list[Fact]] = defaultdict(list)
        retracted = set()
        erased_until: dict[str, int] = {}
        for fact in facts:
            if fact.learner_id:
                by_learner[fact.learner_id].append(fact)
            elif fact.kind == Kind.RETRACTED:
                retracted.add(fact.object_id)
            elif fact.kind == Kind.ERASED:
                erased_until[fact.object_id] = max(fact.at, erased_until.get(fact.object_id, 0))
            else:
                catalog.upsert(fact)
        learners = {}
        for learner_id, own in sorted(by_learner.items()):
            until = erased_until.get(learner_key(learner_id).hex(), 0)
            if kept := effective(sorted({fact for fact in own if fact.at > until}), retracted):
                learners[learner_id] = kept
        return cls(catalog, learners)

    @property
    def records(self) -> list[Fact]:
        return sorted(self.catalog.winners.values(), key=lambda fact: (fact.kind, fact.object_id))

    def training_ids(self) -> set[str]:
        """Every training that is listed or that someone has completed."""
        return self.catalog.trainings.keys() | {
            fact.object_id
            for facts in self.learners.values()
            for fact in facts
            if fact.kind == Kind.COMPLETED
        }


def first_completions(facts: Sequence[Fact]) -> list[int]:
    """The places of the facts that make a learner's sequence of trainings."""
    places: dict[str, int] = {}
    for place, fact in enumerate(facts):
        if fact.kind == Kind.COMPLETED:
            places.setdefault(fact.object_id, place)
    return list(places.values())


def read_log(
    paths: Iterable[Path], reading: ReadOptions, tagger: Tagger
) -> tuple[Log, Counter[str]]:
    """The log, and how many entries were `rejected` and `skipped`."""
    listed: set[str] = set()
    reading = replace(reading, is_training=listed.__contains__)
    left_out: Counter[str] = Counter()
    facts = []
    for path in paths:
        for outcome in read_events(path, reading):
            if isinstance(outcome, Skipped | DeadLetter):
                left_out["skipped" if isinstance(outcome, Skipped) else "rejected"] += 1
                continue
            facts.append(to_fact(outcome))
            if outcome.type == "training.upserted":
                listed.add(outcome.training_id)
    return Log.of(facts, tagger), left_out
