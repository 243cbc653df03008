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
                learners.append(batch, [key], [bare], [Chunk(stored.facts, {})])
        batch.set(HIT_RATE.to(HitRate()))


def standing(verdicts: Verdicts, in_effect: Iterable[Fact]) -> Verdicts:
    """A verdict counts for as long as its completion is in effect."""
    subjects = {subject_of(one) for one in in_effect if one.kind is _COMPLETED} if verdicts else ()
    return {subject: is_hit for subject, is_hit in verdicts.items() if subject in subjects}


def tally(database: Database, batch: Batch, added: list[bool], removed: list[bool]) -> None:
    if added or removed:
        old = database.get(HIT_RATE)
        hits = old.hits + sum(added) - sum(removed)
        batch.set(HIT_RATE.to(HitRate(hits, old.completions + len(added) - len(removed))))
