"""What is required of learners, and which of it they lack or are about to lose."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec
import numpy as np

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import NEVER, to_datetime
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import RuleBasis, make_entries

Status = Literal["missing", "expired", "due_soon"]
_STATUSES: dict[int, Status] = {RuleBasis.RENEWAL: "expired", RuleBasis.RENEW_BY: "due_soon"}


class Owed(msgspec.Struct, frozen=True, gc=False):
    """A duty as a report tells it. `training_id` is the one of the course that they are offered."""

    course: int
    training_id: str
    status: Status
    due_at: int

    @property
    def due(self) -> datetime | None:
        return None if self.due_at == NEVER else to_datetime(self.due_at)


def owed_by(eligibility: Eligibility, catalog: Catalog) -> Iterator[tuple[Owed, ...]]:
    """Each learner's in turn, the most pressing first."""
    everyone = eligibility.obligations
    duties = [(line, one.course) for line, own in enumerate(everyone) for one in own.duties]
    owners, courses = np.array(duties, np.int64).reshape(-1, 2).T
    offered = eligibility.choose_versions(owners, make_entries(courses, 0, 0, 1))
    names = map(catalog.some_training, offered)
    for own in everyone:
        yield tuple(
            Owed(one.course, next(names), _STATUSES.get(one.basis, "missing"), one.due_at)
            for one in own.duties
        )
