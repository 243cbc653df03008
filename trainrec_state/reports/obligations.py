"""Who lacks, or is about to lose, a training that is required of them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

import numpy as np
from more_itertools import chunked
from pydantic import Field

from trainrec_state.audience import Audience
from trainrec_state.facts.fact import NEVER, to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.messages import Message
from trainrec_state.reports.slices import Sliced
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.audiences import allowed_by, member_since
from trainrec_state.rules.entries import RuleBasis, make_entries
from trainrec_state.rules.problems import catalog_problems

_LEARNERS_AT_ONCE = 200
Status = Literal["missing", "expired", "due_soon"]
_STATUSES: dict[int, Status] = {RuleBasis.RENEWAL: "expired", RuleBasis.RENEW_BY: "due_soon"}


class Obligation(Message):
    learner_id: str
    training_id: str = Field(description="Of a course, the training that the learner is offered.")
    status: Status
    due_at: datetime | None
    name: str | None
    email: str | None
    manager_id: str | None
    title: str


def unmet_obligations(
    sources: Sources, learners: Iterable[Learner], now: int
) -> Iterator[list[Obligation]]:
    """Each learner's in turn, the most pressing first."""
    catalog = sources.state.catalog
    for batch in chunked(learners, _LEARNERS_AT_ONCE):
        eligibility = sources.recommender.eligibility(batch, now)
        owed = [
            (line, one.course)
            for line, own in enumerate(eligibility.obligations)
            for one in own.duties
        ]
        owners, courses = np.array(owed, np.int64).reshape(-1, 2).T
        offered = iter(eligibility.choose_versions(owners, make_entries(courses, 0, 0, 1)))
        for learner, own in zip(batch, eligibility.obligations, strict=True):
            profile = learner.mentioned | learner.stated
            yield [
                Obligation(
                    learner_id=learner.id,
                    training_id=(name := catalog.some_training(next(offered))),
                    status=_STATUSES.get(duty.basis, "missing"),
                    due_at=None if duty.due_at == NEVER else to_datetime(duty.due_at),
                    name=profile.get("name"),
                    email=profile.get("email"),
                    manager_id=profile.get("manager_id"),
                    title=catalog.title(name),
                )
                for duty in own.duties
            ]


def compliance(
    sources: Sources, now: datetime | None = None, audience: Audience | None = None
) -> Sliced[list[Obligation]]:
    time, allowed, found = sources.time(now), allowed_by(audience or {}), []
    for batch in chunked(sources.state.active_learners(time), _LEARNERS_AT_ONCE):
        # An id with nothing but retractions is nobody: it has no first event.
        chosen = [one for one in batch if one.first_at and member_since(allowed, one) is not None]
        for unmet in unmet_obligations(sources, chosen, time):
            found += unmet
        yield None
    return sorted(found, key=lambda one: (one.learner_id, one.training_id))


def problems(sources: Sources) -> Sliced[list[str]]:
    rules = sources.recommender.rules
    ongoing = [not one.ends_at or one.ends_at > sources.state.clock for one in rules.terms.rules]
    unmatched = sum(is_ongoing << place for place, is_ongoing in enumerate(ongoing))
    for learner in sources.state.active_learners(sources.state.clock):
        if not unmatched:
            break
        unmatched &= ~rules.terms.audiences.of(learner)
        yield None
    return catalog_problems(sources.state, rules, unmatched)
