"""Parameters that borrow strength: each is its starting value plus the effects of its groups."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from trainrec_state.numeric.arrays import Floats, Ints

# A group's name, the standard deviation of its effect, and the member's weight in it.
Membership = tuple[Hashable, float, float]
_MOMENTUM = 0.5
_MAX_STEP = 1.0


class Pooled:
    """Gaussian effects, moved towards their most probable values by Newton steps.

    `own` is the standard deviation of the effect that each value shares with no other.
    """

    def __init__(
        self, start: Floats, own: Floats, groups: Iterable[Sequence[Membership]], rate: float = 1.0
    ) -> None:
        self._columns: dict[Hashable, int] = {}
        columns, scales, ends = [], [], [0]
        for memberships in groups:
            for name, deviation, weight in memberships:
                columns.append(self._columns.setdefault(name, len(self._columns)))
                scales.append(deviation * weight)
            ends.append(len(columns))
        shape = (len(start), len(self._columns))
        self._design = sparse.csr_array((np.array(scales), np.array(columns, int), ends), shape)
        self._transposed = self._design.T.tocsr()
        self._squared = self._transposed.power(2)
        self._own_variance, self._rate = own * own, rate
        self._start = start
        self._effects: Floats = np.zeros(len(self._columns))
        self._velocity = np.zeros(len(start))
        self.values = start.copy()

    def effect(self, name: Hashable, deviation: float) -> float:
        column = self._columns.get(name)
        return 0.0 if column is None else deviation * float(self._effects[column])

    def shift(self, change: Floats) -> None:
        """Move the starting values, and the values with them."""
        self._start, self.values = self._start + change, self.values + change

    def recentre(self, kinds: Ints, weights: Floats, count: int) -> Floats:
        """Move what the values of each kind have in common into their start, and return it."""
        away = np.bincount(kinds, weights * (self.values - self._start), count)
        common: Floats = away / (np.bincount(kinds, weights * weights, count) + 1)
        self._start = self._start + weights * common[kinds]
        return common

    def step(self, gradient: Floats, curvature: Floats) -> None:
        best, self._effects = self.solve(gradient, curvature)
        move = np.clip(self._rate * (best - self.values), -_MAX_STEP, _MAX_STEP)
        # Momentum only while a value keeps its direction, so that nothing oscillates.
        self._velocity = move + _MOMENTUM * self._velocity * (move * self._velocity > 0)
        self.values = self.values + self._velocity

    def solve(self, gradient: Floats, curvature: Floats) -> tuple[Floats, Floats]:
        """The best values and group effects, were the log likelihood this parabola."""
        pull = gradient + curvature * (self.values - self._start)
        kept = 1 / (1 + curvature * self._own_variance)
        effects = self._effects
        if len(effects):
            weights = curvature * kept

            # Written out, the system would have a cell for each two groups that share a member.
            def times(vector: Floats) -> Floats:
                product: Floats = self._transposed @ (weights * (self._design @ vector)) + vector
                return product

            system = LinearOperator((len(effects), len(effects)), times, dtype=np.float64)
            scaling = sparse.diags_array(1 / (self._squared @ weights + 1))
            target = self._transposed @ (pull * kept)
            effects = cg(system, target, effects, rtol=1e-3, maxiter=60, M=scaling)[0]
        shared = self._design @ effects
        own = (pull - curvature * shared) * kept * self._own_variance
        return self._start + shared + own, effects
