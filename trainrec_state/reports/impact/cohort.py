"""Everyone whom an experiment assigned, and when they completed what."""

from dataclasses import dataclass, field

import numpy as np
from more_itertools import chunked

from trainrec_state.facts.fact import DAY, NEVER, Kind
from trainrec_state.facts.learner import STEP, Learner
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.reports.impact.results import Point
from trainrec_state.reports.slices import Sliced
from trainrec_state.rules.experiments import Run
from trainrec_state.store.state import State

# Earlier activity is counted over each of these, the most telling first.
_EARLIER = 91 * DAY, 21 * DAY, 364 * DAY
_LEARNERS_AT_ONCE = 200


@dataclass
class People:
    """`owners` and `times` have a place for each first completion."""

    ids: list[str]
    came_at: Ints
    left_at: Ints
    owners: Ints
    times: Ints
    cohorts: "dict[Run, Cohort]" = field(default_factory=dict)


def everyone(state: State) -> Sliced[People]:
    ids, came_at, left_at, steps = [], [], [], []
    for batch in chunked(state.learners.scan(), _LEARNERS_AT_ONCE):
        for _, learner in batch:
            if learner.first_at:
                ids.append(learner.id)
                came_at.append(learner.first_at)
                left_at.append(NEVER if learner.active else _left_at(state, learner))
                steps.append(learner.steps)
        yield None
    lengths = np.fromiter(map(len, steps), np.int64, len(steps)) // STEP.itemsize
    owners, times = np.repeat(np.arange(len(ids)), lengths), np.frombuffer(b"".join(steps), STEP)
    first_seen = np.array(came_at, np.int64)
    np.minimum.at(first_seen, owners, times["at"])  # A rehire was here before.
    return People(ids, first_seen, np.array(left_at, np.int64), owners, times["at"].copy())


def _left_at(state: State, learner: Learner) -> int:
    if learner.latest and learner.latest.kind is Kind.DEACTIVATED and not learner.latest.undated:
        return learner.latest.at
    facts = state.facts(learner)
    return next((one.at for one in reversed(facts) if one.kind is Kind.DEACTIVATED), 0)


@dataclass
class Cohort:
    """Those who had left before the start are in no arm. Whoever leaves later stays in theirs."""

    start: int
    arms: Ints
    came_at: Ints
    earlier: Floats
    owners: Ints
    times: Ints
    # Each arm at times that have passed, since a page asks again every few seconds.
    past: dict[int, list[Point]] = field(default_factory=dict)

    def completions(self, until: int) -> Floats:
        counted = np.bincount(self.owners[self.times < until], minlength=len(self.arms))
        return counted.astype(np.float64)

    def covariates(self, until: int) -> Floats:
        """Nothing here can depend on the arm: earlier activity, and how long they have been in."""
        share = np.clip((until - self.came_at) / (until - self.start), 0, 1)
        return np.column_stack((self.earlier, share, self.came_at >= self.start))


def cohort_of(people: People, run: Run) -> Sliced[Cohort]:
    if run in people.cohorts:
        return people.cohorts[run]
    found: list[int] = []
    for ids in chunked(people.ids, 5 * _LEARNERS_AT_ONCE):
        found += map(run.arm_of, ids)
        yield None
    arms = np.where(people.left_at > run.start, np.array(found, np.int64), len(run.arms))
    ago = run.first_start - people.times
    counts = []
    for span in _EARLIER:
        counts.append(np.bincount(people.owners[(ago > 0) & (ago <= span)], minlength=len(arms)))
        yield None
    earlier = np.column_stack((*counts, *np.sqrt(counts))).astype(np.float64)
    during = (people.times >= run.start) & (people.times < run.end)
    owners, times = people.owners[during], people.times[during]
    people.cohorts[run] = Cohort(run.start, arms, people.came_at, earlier, owners, times)
    return people.cohorts[run]
