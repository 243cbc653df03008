"""Who lacks, or has lost, a training that is required of them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from more_itertools import chunked

from trainrec_state.facts.fact import to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.messages import Message
from trainrec_state.reports.slices import Sliced
from trainrec_state.reports.sources import Sources

_LEARNERS_AT_ONCE = 200


class Obligation(Message):
    learner_id: str
    training_id: str
    status: Literal["missing", "expired"]
    due_at: datetime | None


def unmet_obligations(
    sources: Sources, learners: Iterable[Learner], now: int
) -> Iterator[list[Obligation]]:
    """Each learner's in turn, retired trainings included."""
    ids = sources.state.vocabulary.trainings.ids
    for batch in chunked(learners, _LEARNERS_AT_ONCE):
        eligibility = sources.recommender.eligibility(batch, now)
        for line, learner in enumerate(batch):
            required = eligibility.rules.mandatory.get(learner.project, ())
            lapsed = eligibility.lapsed(line)
            yield [
                Obligation(
                    learner_id=learner.id,
                    training_id=ids[training],
                    status="expired" if training in lapsed else "missing",
                    due_at=to_datetime(lapsed[training]) if training in lapsed else None,
                )
                for training in set(required) - eligibility[line].done()
            ]


def enforced(sources: Sources, unmet: list[Obligation]) -> list[Obligation]:
    """Nobody can be asked to take a retired training."""
    return [one for one in unmet if not sources.state.catalog.training(one.training_id).retired]


def compliance(sources: Sources, now: datetime | None = None) -> Sliced[list[Obligation]]:
    active, found = (learner for _, learner in sources.state.learners.scan() if learner.active), []
    for unmet in unmet_obligations(sources, active, sources.time(now)):
        found += enforced(sources, unmet)
        yield None
    return sorted(found, key=lambda one: (one.learner_id, one.training_id))
