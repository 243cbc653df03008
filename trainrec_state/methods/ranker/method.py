"""The ranker behind the protocol of every method."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, PAIRS, TOGETHER
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.methods.ranker import fitting, network
from trainrec_state.methods.ranker.features import FEATURES
from trainrec_state.methods.ranker.inputs import InputReader, Inputs
from trainrec_state.methods.ranker.layout import Feature, FeatureLayout
from trainrec_state.methods.ranker.situation import Situation
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.store.state import State

# A kind of evidence that a candidate lacks never wins, and with none at all it is POPULAR.
_IF_ABSENT = np.where(np.arange(len(Evidence)) == Evidence.POPULAR, -1e30, -2e30).astype(np.float32)


class Ranker(Method):
    """P(b is next) = softmax over a shortlist of log blend(b) + network(features of b).

    The features are read from the live counts at every call. Only the network is fitted.
    """

    def __init__(
        self, name: str, state: State, model: Model, features: Sequence[Feature] = FEATURES
    ) -> None:
        super().__init__(name, state, model)
        self._layout = FeatureLayout(features)
        self._reader = reader = InputReader(state, self._layout)
        if self.parameters and self.parameters["features"].tolist() != self._layout.names:
            self.parameters = None
        self._weights = self.parameters or network.blend_only(
            reader.each_width, reader.shared_width
        )

    def rank(self, learners: Histories, limit: int) -> Ranking:
        trainings, evidence, sources = np.zeros((3, len(learners), limit), np.int32)
        scores = np.zeros(trainings.shape)
        done = 0
        for inputs in self._reader.read(learners):
            candidates = inputs.situation.candidates
            run = network.forward(self._weights, inputs.each, inputs.shared)
            chances = network.softmax(run.logits, candidates != 0)
            places = _best(chances, self.state.columns.id_rank.take(candidates), limit)
            lines = np.arange(len(places))[:, None]
            here = np.s_[done : done + len(places), : places.shape[1]]
            trainings[here], scores[here] = candidates[lines, places], chances[lines, places]
            evidence[here] = self._strongest(inputs, run, places)
            cited = inputs.cited[lines, places]
            sources[here] = _sources(inputs.situation, trainings[here], evidence[here], cited)
            done += len(places)
        evidence[self._came_right_after(trainings, evidence, sources, learners)] = Evidence.NEXT
        return Ranking(trainings, scores * (trainings != 0), evidence, sources)

    def fit(self) -> Parameters | None:
        weights = fitting.fit(self.state, self._reader, self._weights)
        if weights is None:
            return self.parameters
        return weights | {"features": np.array(self._layout.names)}

    def _strongest(self, inputs: Inputs, run: network.Pass, places: Ints) -> Ints:
        """Of the kinds of evidence that a candidate has, the one that adds most to its logit.

        A feature adds its input times the logit's slope, and its part of what the blend adds.
        """
        layout, slopes = self._layout, network.slopes(self._weights, run, places)
        each = network.at_places(inputs.each, places)
        by_blend = slopes[:, :, :1] * np.exp(-each[:, :, :1])
        blended = network.unsquashed(each) @ (layout.blend[:, None] * layout.evidence)
        added = (slopes * each) @ layout.evidence + by_blend * blended
        strongest: Ints = np.where(each @ layout.evidence > 0, added, _IF_ABSENT).argmax(axis=2)
        return strongest

    def _came_right_after(
        self, trainings: Ints, evidence: Ints, sources: Ints, learners: Histories
    ) -> tuple[Ints, Ints]:
        """Where the last training is cited, and most who took both took them back to back."""
        counts, last = self.state.counts, learners.last()[:, None]
        lines, places = np.nonzero((evidence == Evidence.TOGETHER) & (sources == last))
        pairs = trainings[lines, places], sources[lines, places]
        both = counts[TOGETHER].get(*pairs).sum(axis=1)
        most = 2 * counts[PAIRS].get(*pairs)[:, BIGRAM] > both
        return lines[most], places[most]


def _best(chances: Floats, id_rank: Ints, limit: int) -> Ints:
    """The places of each line's best candidates. Padding, whose `id_rank` is 0, comes last."""
    # The bits of floats that are 0 or more sort as the floats do.
    keys = id_rank - (chances.view(np.int32).astype(np.int64) << 32)
    return np.argsort(np.where(id_rank, keys, 1 << 32), axis=1)[:, :limit]


def _sources(situation: Situation, trainings: Ints, evidence: Ints, cited: Ints) -> Ints:
    sources = np.where(evidence == Evidence.TOGETHER, cited, situation.recent[:, :1])
    grouped = np.nonzero(evidence == Evidence.SAME_GROUP)
    recent, group = situation.recent[grouped[0]], situation.columns.group
    latest = (group[recent] == group[trainings[grouped], None]).argmax(axis=1)
    sources[grouped] = recent[np.arange(len(recent)), latest]
    return sources
