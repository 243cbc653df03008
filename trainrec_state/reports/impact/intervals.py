"""A difference between arms, with an interval that may be read at any time.

Over time the difference moves like a Brownian motion, or less freely, since a learner who is
active in one week tends to be so in the next. So it is held to a boundary that such a motion ever
crosses only 5% of the time:

- With no planned end, Robbins's normal mixture: sqrt((1 + r/t) log((1 + t/r) / a^2)) errors.
- With one at T, 4% goes to a level line, z(1 - a/4) sqrt(T/t) errors by the reflection principle,
  which is narrowest at the end. The mixture has the other 1%, for early and for late readings.

>>> [round(boundary(days, inf), 2) for days in (7, 28, 365)]
[3.32, 3.04, 3.26]
>>> [round(boundary(days, 56), 2) for days in (7, 28, 56, 70)]
[4.01, 3.29, 2.33, 3.58]
"""

from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from trainrec_state.numeric.arrays import Flags, Floats

ALPHA = 0.05
_PLANNED_SHARE = 0.8
# This `r` makes the mixture narrowest after about a month.
_MIXTURE_DAYS = 4
_LEARNERS_PER_COVARIATE = 20
# About where the boundaries lie.
_TAIL = 0.001


class Difference(NamedTuple):
    """`freedom` is the degrees of freedom of `error`."""

    lift: float
    error: float
    freedom: int

    def margin(self, errors: float) -> float:
        """As many errors as a normal boundary asks for, and more where the error is uncertain."""
        return float(stdtrit(self.freedom, _TAIL) / ndtri(_TAIL)) * errors * self.error


def boundary(days: float, planned_days: float, comparisons: int = 1) -> float:
    """How many standard errors a difference must reach after so many days."""
    alpha = ALPHA / comparisons
    if planned_days == inf:
        return _mixture(days, alpha)
    level = -float(ndtri(alpha * _PLANNED_SHARE / 4)) * sqrt(planned_days / days)
    return min(level if days <= planned_days else inf, _mixture(days, alpha * (1 - _PLANNED_SHARE)))


def residuals(outcomes: Floats, covariates: Floats) -> Floats:
    """What earlier activity leaves unexplained. The fit is blind to the arms, so it favours none.

    Few learners support only the first few covariates.
    """
    used = covariates[:, : len(outcomes) // _LEARNERS_PER_COVARIATE]
    used, centred = used - used.mean(axis=0), outcomes - outcomes.mean(axis=0)
    left: Floats = centred - used @ np.linalg.pinv(used.T @ used, hermitian=True) @ (
        used.T @ centred
    )
    return left


def difference(left: Floats, is_active: Flags, treated: Flags, control: Flags) -> Difference:
    """Between the arms' residuals. Only learners who completed something tell of the spread.

    A few people do most of the learning. A small arm that has none of them looks too steady by its
    own variance, and one that has several by the pooled one, so the larger error counts.
    """
    own, others, both = left[treated], left[control], treated | control
    apart = own.var() / max(len(own) - 1, 1) + others.var() / max(len(others) - 1, 1)
    # Even where nobody differs, one more completion could have come.
    spread = max(left[both].var(ddof=1), 1 / (len(own) + len(others)))
    pooled = spread * (1 / len(own) + 1 / len(others))
    freedom = min(int(is_active[both].sum()), len(own), len(others)) - 1
    return Difference(float(own.mean() - others.mean()), sqrt(max(apart, pooled)), max(freedom, 3))


def _mixture(days: float, alpha: float) -> float:
    return sqrt((1 + _MIXTURE_DAYS / days) * log((1 + days / _MIXTURE_DAYS) / alpha**2))
