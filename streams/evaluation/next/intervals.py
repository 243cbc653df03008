"""95% confidence intervals. One learner's questions count as related, not as separate trials."""

import numpy as np

from streams.evaluation.next.results import Estimate
from trainrec_state.numeric.arrays import Floats, Ints

_Z = 1.96
_RESAMPLES = 100


def mean_share(values: Floats, learners: Ints) -> Estimate:
    """The mean of values between 0 and 1, with Wilson's interval at the effective sample size."""
    mean, variance = float(values.mean()), _variance_of_mean(values, learners)
    size = mean * (1 - mean) / variance if variance > 1e-15 else len(np.unique(learners))
    pull = _Z**2 / size
    centre = (mean + pull / 2) / (1 + pull)
    reach = _Z * np.sqrt(mean * (1 - mean) / size + pull / (4 * size)) / (1 + pull)
    return _estimate(mean, max(centre - reach, 0), min(centre + reach, 1))


def mean_difference(differences: Floats, learners: Ints) -> Estimate:
    mean, reach = float(differences.mean()), _Z * np.sqrt(_variance_of_mean(differences, learners))
    return _estimate(mean, mean - reach, mean + reach)


def coverage(lists: Ints, learners: Ints, trainings: int) -> Estimate:
    """The share of trainings that are on any list.

    A resample can only lose trainings, so the bootstrap gives the width and not the centre.
    """
    _, learner_of = np.unique(learners, return_inverse=True)
    size = int(learner_of.max()) + 1

    def share(shown: Ints) -> float:
        return int(np.count_nonzero(np.bincount(shown.ravel())[1:])) / trainings

    random = np.random.default_rng(0)
    drawn = (np.bincount(random.integers(size, size=size), None, size) for _ in range(_RESAMPLES))
    reach = _Z * float(np.std([share(lists[times[learner_of] > 0]) for times in drawn]))
    value = share(lists)
    return _estimate(value, max(value - reach, 0), min(value + reach, 1))


def _variance_of_mean(values: Floats, learners: Ints) -> float:
    return float((np.bincount(learners, values - values.mean()) ** 2).sum() / len(values) ** 2)


def _estimate(*figures: float) -> Estimate:
    return Estimate(*(round(float(figure), 5) for figure in figures))
