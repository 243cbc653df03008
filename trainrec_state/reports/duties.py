"""What is required of learners, and which of it they lack or are about to lose."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import NEVER, to_datetime
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import BASIS, TRAINING, RuleBasis
from trainrec_state.rules.obligations import DETAIL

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
    owners, duties = eligibility.obligations.duties.flat()
    statuses = [_STATUSES.get(basis, "missing") for basis in duties[:, BASIS].tolist()]
    courses, ids = duties[:, TRAINING].tolist(), eligibility.rules.ids
    lines = eligibility.choose_versions(duties.reshape(-1, 1, DETAIL + 1), owners)
    offered = zip(lines[:, 0].tolist(), courses, strict=True)
    names = (
        catalog.some_training(eligibility.offers.ids[line] or ids[one]) for line, one in offered
    )
    owed = map(Owed, courses, names, statuses, duties[:, DETAIL].tolist())
    for count in np.bincount(owners, minlength=len(eligibility)).tolist():
        yield tuple(islice(owed, count))
