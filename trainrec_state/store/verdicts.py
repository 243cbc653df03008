"""For each live completion, whether it was on the learner's list; and the totals of that."""

from collections.abc import Iterable

from msgspec.structs import replace

from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.store.chunks import Chunk, Verdicts, subject_of
from trainrec_state.store.database import Batch, Database
from trainrec_state.store.learners import LearnerStore
from trainrec_state.store.metadata import HIT_RATE, HitRate

_COMPLETED = Kind.COMPLETED


def hit_rate_of(verdicts: Verdicts) -> HitRate:
    return HitRate(sum(verdicts.values()), len(verdicts))


def forget_verdicts(database: Database, learners: LearnerStore) -> None:
    if not database.get(HIT_RATE).completions:
        return
    with database.batch() as batch:
        for key, learner in learners.scan():
            if (stored := learners.stored(key, learner)).verdicts:
                learners.remove(batch, key, learner, stored.facts)
                bare = replace(learner, tail=(), pages=0, chunks=0, event_marks=b"")
                bare.rewrites += 1
                learners.append(batch, key, bare, Chunk(stored.facts, {}))
        batch.set(HIT_RATE.to(HitRate()))


class Tally:
    """One batch's changes. A verdict counts for as long as its completion is in effect."""

    def __init__(self) -> None:
        # The verdicts that came with the batch, by learner.
        self.arrivals: dict[bytes, Verdicts] = {}
        self._hits = self._completions = 0

    def reopen(self, key: bytes, stored: Verdicts) -> None:
        """Take back a learner's verdicts, to `settle` them again. They outrank later ones."""
        if stored:
            self.arrivals[key] = self.arrivals.get(key, {}) | stored
            self._hits -= sum(stored.values())
            self._completions -= len(stored)

    def settle(self, key: bytes, in_effect: Iterable[Fact]) -> Verdicts:
        """Count and return those of a learner's verdicts that are about these facts."""
        standing: Verdicts = {}
        if given := self.arrivals.pop(key, None):
            for fact in in_effect:
                if fact.kind is _COMPLETED and (subject := subject_of(fact)) in given:
                    is_hit = standing[subject] = given.pop(subject)
                    self._hits += is_hit
                    self._completions += 1
        return standing

    def save(self, database: Database, batch: Batch) -> None:
        if self._hits or self._completions:
            old = database.get(HIT_RATE)
            totals = HitRate(old.hits + self._hits, old.completions + self._completions)
            batch.set(HIT_RATE.to(totals))
