"""A company whose people learn in bursts, and a few of them far more than the rest."""

from dataclasses import dataclass

import numpy as np

from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.reports.impact.cohort import People
from trainrec_state.rules.experiments import Run

_EARLIER_WEEKS = 26
_WEEK = 7 * DAY


@dataclass(frozen=True)
class Company:
    """`lift` is the share by which the last arm's learners come back more often."""

    learners: int
    weeks: int
    visits_a_week: float = 0.1
    lift: float = 0.0

    def simulate(self, run: Run, seed: int) -> tuple[People, float]:
        """Their completions, and the true lift in completions per learner."""
        rng, size = np.random.default_rng(seed), self.learners
        ids = [f"L{number}" for number in range(size)]
        starts = run.start + _WEEK * np.arange(-_EARLIER_WEEKS, self.weeks)
        hired = np.where(rng.random(size) < 0.1, rng.choice(starts, size), starts[0])
        left = np.where(rng.random(size) < 0.1, rng.choice(starts, size), NEVER)
        rates = (
            self._rates(rng, len(starts)) * (starts >= hired[:, None]) * (starts < left[:, None])
        )
        # Some take one course on a visit, and some a whole series.
        appetite = 1 + rng.gamma(0.7, 2, size)
        expected = rates[:, _EARLIER_WEEKS:].sum(axis=1) * appetite
        is_treated = np.array([run.arm_of(one) == len(run.arms) - 1 for one in ids])
        rates[is_treated, _EARLIER_WEEKS:] *= 1 + self.lift
        visitors, weeks = np.divmod(_repeated(rng.poisson(rates).ravel()), len(starts))
        began = starts[weeks] + rng.integers(_WEEK, size=len(weeks))
        visits = _repeated(rng.geometric(1 / appetite[visitors]))
        people = People(ids, hired, left, visitors[visits], began[visits])
        return people, self.lift * float(expected[left > run.start].mean())

    def _rates(self, rng: np.random.Generator, weeks: int) -> Floats:
        """A lasting keenness, a mood that fades over a month, and company-wide campaigns."""
        keenness = rng.lognormal(0, 1.4, self.learners) * (rng.random(self.learners) < 0.7)
        mood = rng.normal(size=(self.learners, weeks))
        for week in range(1, weeks):
            mood[:, week] = 0.8 * mood[:, week - 1] + 0.6 * mood[:, week]
        rates: Floats = keenness[:, None] * np.exp(mood) * np.where(rng.random(weeks) < 0.1, 4, 1)
        return rates * self.visits_a_week / float(rates.mean())


def _repeated(counts: Ints) -> Ints:
    return np.repeat(np.arange(len(counts)), counts)
