"""Ranking by the value of where a training leads (paper, §10)."""

from typing import ClassVar

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, PAIRS
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.blend import WeightedCount, blend
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.models.mdp import FACTORS, Values
from trainrec_state.models.model import Model
from trainrec_state.store.state import State


class GeneralMdp(Method):
    """score(j) = p(last, j) × V(j), with p from the live counts and V from the model.

    If `b` and `c` each follow `a` half the time, and V(b) = 10 and V(c) = 4, a learner whose last
    training is `a` gets `b` with score 5, then `c` with score 2.
    """

    factors: ClassVar[tuple[str, ...]] = ("general",)
    lookback: ClassVar[int] = 1

    def __init__(self, name: str, state: State, model: Model) -> None:
        super().__init__(name, state, model)
        self._values = np.zeros((len(FACTORS), 0))

    def rank(self, learners: Histories, limit: int) -> Ranking:
        pairs, columns = self.state.counts[PAIRS], self.state.columns
        if self._values.shape[1] != len(columns.group):
            known = Values.of(self.model.parts.get("mdp"), self.state.vocabulary.trainings)
            everything = np.arange(len(columns.group))
            self._values = np.array(
                [known.value(factor, everything) for factor in range(len(FACTORS))], np.float64
            )
        recent = [learners.last(back) for back in range(1, self.lookback + 1)]
        terms = [
            WeightedCount(pairs, np.eye(pairs.width)[column].tolist(), state, values=values)
            for state in recent
            for (factor, column), values in zip(FACTORS.items(), self._values, strict=True)
            if factor in self.factors
        ]
        trainings, scores = blend(terms, learners, columns, limit)
        # The source is the recent training that led here most often.
        counts = np.array([pairs.get(trainings, state) for state in recent])
        led = counts[..., [FACTORS[factor] for factor in self.factors]].sum(axis=3).argmax(axis=0)
        adjacent = np.choose(led, counts[..., BIGRAM]) > 0
        evidence = np.where(adjacent, Evidence.NEXT, Evidence.SAME_GROUP)
        return Ranking(trainings, scores, evidence, np.choose(led, [s[:, None] for s in recent]))


class ProjectMdp(GeneralMdp):
    """The MDP of the transitions made within one project."""

    factors = ("project",)


class GroupMdp(GeneralMdp):
    """The MDP of each history's trainings in one group."""

    factors = ("group",)


class MdpEnsemble(GeneralMdp):
    """The sum of the three MDPs' scores from each of the last two trainings (§10.4)."""

    factors = tuple(FACTORS)
    lookback = 2
