"""Tastes from the leading singular vectors of who took what, as it stood at a time."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from trainrec_state.counts.definitions import MIN_CROWD
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.ranker.tastes import UNIT, WIDTH, Tastes
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

_MOST_TRAININGS = 16_384
_SPARE_AXES = 8
_FIRST_ROUNDS, _LATER_ROUNDS = 4, 2
_LEARNERS_AT_ONCE = 16_384


class Factoriser:
    """Subspace iteration on XᵀX, which is never formed. Each call starts from the last one's axes.

    X[learner, training] = (their trainings + 3)^-0.5 (its takers + 10)^-0.3, if they took it.
    """

    def __init__(self, state: State, everyone: Histories) -> None:
        self._everyone, self._names = everyone, state.vocabulary.trainings
        takers = np.bincount(everyone.training, minlength=len(self._names))
        # In this order, sums do not depend on how a worker happened to number the trainings.
        chosen = np.lexsort((state.columns.id_rank, -takers))[:_MOST_TRAININGS]
        chosen = chosen[takers[chosen] >= MIN_CROWD]
        self._ids = [self._names.ids[one] for one in chosen.tolist()]
        self._column: Ints = np.full(len(takers), -1, np.int32)
        self._column[chosen] = np.arange(len(chosen))
        shape = len(chosen), WIDTH + _SPARE_AXES
        self._axes: Floats = np.random.default_rng(0).standard_normal(shape, np.float32)
        self._rounds = _FIRST_ROUNDS

    def before(self, time: int) -> Tastes:
        parts, takers = list(self._taken(time)), np.zeros(len(self._ids), np.float32)
        for part in parts:
            takers += np.bincount(part.indices, minlength=len(takers))
        scale = ((takers + 10) ** -0.3 * (takers >= MIN_CROWD))[:, None]

        def product(axes: Floats) -> Floats:
            scaled = scale * axes
            result: Floats = scale * sum(part.T @ (part @ scaled) for part in parts)
            return result

        for _ in range(self._rounds):
            self._axes = np.linalg.qr(product(self._axes)).Q
        self._rounds = _LATER_ROUNDS
        variances, turns = np.linalg.eigh(self._axes.T @ product(self._axes))
        found = self._axes @ (turns * np.sqrt(variances.clip(0)))[:, -WIDTH:] * (scale > 0)
        found *= UNIT / (np.linalg.norm(found, axis=1, keepdims=True) + 1e-4)
        vectors = np.pad(np.rint(found).astype(np.int8), ((0, 0), (0, WIDTH - found.shape[1])))
        return Tastes(self._names, self._ids.copy, vectors)

    def _taken(self, time: int) -> Iterator[csr_array]:
        """X for some learners at a time, without the trainings' scales."""
        for some in self._everyone.batches(_LEARNERS_AT_ONCE):
            owners, steps = some.steps()
            columns = self._column[some.training[steps]]
            counted = (columns >= 0) & (some.at[steps] < time)
            lengths = np.bincount(owners[counted], minlength=len(some))
            weights = np.repeat((lengths + 3).astype(np.float32) ** -0.5, lengths)
            starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
            yield csr_array((weights, columns[counted], starts), (len(some), len(self._ids)))
