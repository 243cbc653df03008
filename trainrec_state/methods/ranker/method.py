"""The ranker behind the protocol of every method."""

from collections.abc import Collection

import numpy as np

from trainrec_state.arrays import Floats, Ints, Parameters
from trainrec_state.histories import Histories
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.methods.ranker import fitting, network
from trainrec_state.methods.ranker.inputs import InputReader, Inputs
from trainrec_state.model import Model


class Ranker(Method):
    """P(b is next) = softmax over a shortlist of log blend(b) + network(features of b).

    The features are read from the live counts at every call. Only the network is fitted.
    """

    def __init__(
        self, name: str, knowledge: Knowledge, model: Model, left_out: Collection[str] = ()
    ) -> None:
        super().__init__(name, knowledge, model)
        self._reader = InputReader(knowledge, left_out)
        self._weights: Parameters | None = None

    def rank(self, learners: Histories, limit: int) -> Ranking:
        shape = len(learners), limit
        trainings, evidence, sources = np.zeros((3, *shape), np.int32)
        scores = np.zeros(shape)
        done = 0
        for inputs in self._reader.read(learners):
            weights = self._weights_for(inputs)
            run = network.forward(weights, inputs.each, inputs.shared)
            present = inputs.trainings != 0
            chances = network.softmax(run.logits, present) * present
            places = _best(chances, self.knowledge.traits.id_rank[inputs.trainings], limit)
            lines = np.arange(len(places))[:, None]
            here = np.s_[done : done + len(places), : places.shape[1]]
            trainings[here], scores[here] = inputs.trainings[lines, places], chances[lines, places]
            evidence[here] = _strongest(inputs, places, network.slopes(weights, run, places))
            sources[here] = inputs.description.sources(places, evidence[here])
            done += len(places)
        return Ranking(trainings, scores, evidence, sources)

    def fit(self) -> Parameters | None:
        layout = next(self._reader.read(Histories.of([Learner("")])))
        in_service = self._weights_for(layout)
        weights = fitting.fit(self.knowledge, self._reader, in_service)
        if weights is not None:
            return weights | {"features": np.array(layout.names())}
        return self.parameters if in_service is self.parameters else None

    def _weights_for(self, inputs: Inputs) -> Parameters:
        if self._weights is None:
            fitted = self.parameters
            if fitted is None or fitted["features"].tolist() != inputs.names():
                fitted = network.blend_only(inputs.each.shape[1], inputs.shared.shape[1])
            self._weights = fitted
        return self._weights


def _best(chances: Floats, id_rank: Ints, limit: int) -> Ints:
    """The places of each line's best candidates. Padding, whose `id_rank` is 0, comes last."""
    # The bits of floats that are 0 or more sort as the floats do.
    keys = (chances.view(np.int32).astype(np.int64) << 32) - id_rank
    return np.argsort(np.where(id_rank, -keys, 1 << 32), axis=1)[:, :limit]


def _strongest(inputs: Inputs, places: Ints, slopes: Floats) -> Ints:
    """The kind of evidence that adds most to each logit, of those that the candidate has.

    A feature adds its value times the logit's slope, and its part of what the blend adds.
    """
    lines = np.arange(len(places))[:, None]
    raw = inputs.raw[lines, :, places]
    added = slopes * inputs.each[lines, :, places]
    added += raw * inputs.blend_weights * (slopes[:, :, :1] / inputs.blend[lines, places, None])
    kinds = [-1, *(-1 if f.evidence is None else f.evidence for f in inputs.description.each)]
    belongs = (np.array(kinds)[:, None] == np.arange(len(Evidence))).astype(np.float32)
    totals = np.where(raw @ belongs > 0, added @ belongs, -np.inf)
    totals[:, :, Evidence.POPULAR] = np.maximum(totals[:, :, Evidence.POPULAR], -1e30)
    strongest: Ints = totals.argmax(axis=2)
    return strongest
