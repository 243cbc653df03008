"""An experiment's arms at one time, and what it would take to tell them apart."""

from math import ceil, inf, sqrt
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import DAY, NEVER, to_datetime
from trainrec_state.reports.impact.cohort import Cohort
from trainrec_state.reports.impact.intervals import Difference, boundary, difference, residuals
from trainrec_state.reports.impact.results import Point
from trainrec_state.rules.experiments import Run

MAX_WEEKS = 104
# A lift that is this many errors past the boundary is found four times in five.
_POWER = 0.84


class Needs(NamedTuple):
    """Learners in all arms together; or more weeks with these, if `MAX_WEEKS` would do."""

    learners: int
    weeks: int | None


class Measurement:
    """Of the completions before `until`, which is after the start."""

    def __init__(self, run: Run, cohort: Cohort, until: int) -> None:
        self._run, self._cohort, self._until = run, cohort, until
        self._days = (until - run.start) / DAY
        self._planned = inf if run.planned_end == NEVER else (run.planned_end - run.start) / DAY
        self._is_in = (cohort.arms < len(run.arms)) & (cohort.came_at < until)
        self._arms, self._counts = cohort.arms[self._is_in], cohort.completions(until)[self._is_in]
        self._covariates = cohort.covariates(until)[self._is_in]
        self._left = (
            residuals(self._counts, self._covariates) if self._is_in.any() else self._counts
        )

    @property
    def completions(self) -> float:
        return float(self._counts.sum())

    def points(self, at: int) -> list[Point]:
        return [self._point(arm, at) for arm in range(len(self._run.arms))]

    def needs(self, arm: int, share: float) -> Needs | None:
        """To show a lift that is this share of the control's completions.

        Part of the variance comes from lasting differences between people. That part grows as
        fast as the lift does, so waiting does not help against it.
        """
        lift = share * self._point(0, self._until).completions_per_learner
        if not (lift and (self._arms == arm).any()):
            return None
        found, halfway = self._difference(arm), (self._run.start + self._until) // 2
        early = residuals(self._cohort.completions(halfway)[self._is_in], self._covariates)
        lasting = 4 * np.mean(early * (self._left - early)) / max(np.var(self._left), 1e-12)
        lasting = float(np.clip(lasting, 0, 1))

        def shortfall(days: float) -> float:
            error = found.error * sqrt(lasting + (1 - lasting) * self._days / days)
            return (self._boundary(days) + _POWER) * error / lift

        is_ahead = self._until < self._run.end and self._days < self._planned < inf
        last_day = self._planned if is_ahead else self._days
        weeks = (n for n in range(1, MAX_WEEKS + 1) if shortfall(self._days + 7 * n) <= 1)
        by_plan = (
            ceil((last_day - self._days) / 7) if is_ahead and shortfall(last_day) <= 1 else None
        )
        soonest = min(filter(None, (next(weeks, None), by_plan)), default=None)
        return Needs(ceil(len(self._arms) * shortfall(last_day) ** 2), soonest)

    def _point(self, arm: int, at: int) -> Point:
        own = self._counts[self._arms == arm]
        lift = low = high = None if arm else 0.0
        if arm and len(own) and (self._arms == 0).any():
            found = self._difference(arm)
            margin = found.margin(self._boundary(self._days))
            lift, low, high = found.lift, found.lift - margin, found.lift + margin
        mean = float(own.mean()) if len(own) else 0.0
        return Point(
            at=to_datetime(at),
            learners=len(own),
            completions_per_learner=mean,
            lift=lift,
            low=low,
            high=high,
        )

    def _difference(self, arm: int) -> Difference:
        return difference(self._left, self._counts > 0, self._arms == arm, self._arms == 0)

    def _boundary(self, days: float) -> float:
        return boundary(days, self._planned, max(len(self._run.arms) - 1, 1))
