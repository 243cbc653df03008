import numpy as np

from trainrec_state.counts.definitions import (
    BIGRAM,
    IN_GROUP,
    INVERSE,
    PAIRS,
    PROJECT_PAIRS,
    SKIPPED,
    TOGETHER,
)
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.blend import WeightedCount, blend
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.numeric.arrays import Floats, Ints, Parameters

COUNTS = ("bigram", "skipped", "inverse", "in-group", "co-occurrence", "in-project")
_EVIDENCE = np.array(
    [Evidence.NEXT, *[Evidence.TOGETHER] * 2, Evidence.SAME_GROUP, Evidence.TOGETHER, Evidence.TEAM]
)
# Co-occurrence counts run far higher than the others.
_UNFITTED = np.array([1.0, 0.3, 0.3, 0.3, 0.03, 1.0])
_GRID = (0.0, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
_FOLDS = 5
_VALIDATION_LEARNERS = 6000
_QUESTIONS_EACH = 3
_FEWEST_QUESTIONS = 200
_CANDIDATES = 30


class VTrain(Method):
    """A weighted average of six counts of the pair (last training, candidate) (paper, §6).

    score(b) = Σ weight(c) × c(last, b) over the bigram, skipped, inverse, in-group, co-occurrence
    and in-project counts. After the history `a b c`, a learner whose last training is `a` gets
    `b` for its bigram and co-occurrence, then `c` for its skipped count and co-occurrence.
    """

    def rank(self, learners: Histories, limit: int) -> Ranking:
        weights = self.parameters["weights"] if self.parameters else _UNFITTED / _UNFITTED.sum()
        trainings, scores = self._top(learners, limit, weights)
        evidence = _EVIDENCE[(self._counts(learners, trainings) * weights).argmax(axis=2)]
        sources = np.broadcast_to(learners.last()[:, None], trainings.shape)
        return Ranking(trainings, scores, evidence, sources)

    def fit(self) -> Parameters | None:
        """Search a grid, one weight at a time, for the best ranks of held-out completions."""
        everyone = self.state.histories()
        eligible = np.flatnonzero(everyone.lengths >= 2)
        fold_size = max(1, min(-(-len(eligible) // _FOLDS), _VALIDATION_LEARNERS))
        folds = [
            self._leads(everyone.select(eligible[start : start + fold_size]))
            for start in range(0, min(len(eligible), _VALIDATION_LEARNERS), fold_size)
        ]
        if sum(map(len, folds)) < _FEWEST_QUESTIONS:
            return None
        leads = np.concatenate(folds)
        weights = _UNFITTED.copy()
        for count in [*range(1, len(COUNTS))] * 2:
            # The weight in hand comes first, so it stays where the data cannot tell.
            trials = np.tile(weights, (1 + len(_GRID), 1))
            trials[1:, count] = _GRID
            weights = max(trials, key=lambda trial: _gain(leads @ trial))
        return {"weights": weights / weights.sum()}

    def _top(self, learners: Histories, limit: int, weights: Floats) -> tuple[Ints, Floats]:
        counts, last = self.state.counts, learners.last()
        terms = [
            WeightedCount(counts[PAIRS], weights[:4].tolist(), last),
            WeightedCount(counts[TOGETHER], [weights[4]] * 2, last),
            WeightedCount(counts[PROJECT_PAIRS], [weights[5]], learners.current_project, last),
        ]
        return blend(terms, learners, self.state.columns, limit)

    def _counts(self, learners: Histories, trainings: Ints) -> Ints:
        counts, last = self.state.counts, learners.last()
        parts = (
            counts[PAIRS].get(trainings, last)[..., [BIGRAM, SKIPPED, INVERSE, IN_GROUP]],
            counts[TOGETHER].get(trainings, last).sum(axis=2, keepdims=True),
            counts[PROJECT_PAIRS].get(trainings, learners.current_project, last),
        )
        return np.concatenate(parts, axis=2)

    def _leads(self, fold: Histories) -> Floats:
        """For the fold's last completions: how far each rival's counts exceed the answer's."""
        owners, steps = fold.steps(np.maximum(1, fold.lengths - _QUESTIONS_EACH))
        asked, answers = fold.before(owners, steps), fold.training[steps, None]
        with self.state.counts.without(fold):
            rivals, _ = self._top(asked, _CANDIDATES, _UNFITTED)
            own = self._counts(asked, answers)
            leads = self._counts(asked, rivals) - own
        leads[rivals == answers] = -1
        return leads[own.any(axis=(1, 2))].astype(np.float64)


def _gain(leads: Floats) -> float:
    """The NDCG at 10 of the answers, where a tie costs half a place."""
    ahead = (leads > 0).sum(axis=1) + (leads == 0).sum(axis=1) / 2
    return float(((ahead < 10) / np.log2(2 + ahead)).sum())
