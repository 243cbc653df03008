"""The ranker behind the protocol of every method."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.counts.definitions import (
    BEFORE,
    BIGRAM,
    CIRCLE,
    CIRCLE_SIZE,
    INVERSE,
    PAIRS,
    TOGETHER,
)
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.methods.ranker import fitting, network
from trainrec_state.methods.ranker.features import FEATURES
from trainrec_state.methods.ranker.inputs import InputReader, Inputs
from trainrec_state.methods.ranker.kernels import DOUBT
from trainrec_state.methods.ranker.layout import Feature, FeatureLayout
from trainrec_state.methods.ranker.novelty import FEW_TAKERS, KINDS, Novelty
from trainrec_state.methods.ranker.situation import CIRCLES, Situation
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.store.state import State

# A kind of evidence that a candidate lacks never wins, and with none at all it is POPULAR.
_IF_ABSENT = np.where(np.arange(len(Evidence)) == Evidence.POPULAR, -1e30, -2e30).astype(np.float32)
# A learner's best new training of each kind moves up to this place, counted from 0.
_PLACE_OF_THE_NEW = 2
_CHANCE_OF_A_FIT = 0.1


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
        self._novelty = Novelty(state, reader.index)
        if self.parameters and self.parameters["features"].tolist() != self._layout.names:
            self.parameters = None
        self._weights = self.parameters or network.blend_only(
            reader.each_width, reader.shared_width
        )

    def rank(self, learners: Histories, limit: int) -> Ranking:
        trainings, evidence, sources = np.zeros((3, len(learners), limit), np.int32)
        scores, new = np.zeros(trainings.shape), np.zeros((KINDS, 3, len(learners)), np.int32)
        for these, inputs in self._reader.read(learners):
            situation, (run, chances) = inputs.situation, self._run(inputs)
            places = _best(chances, self.state.columns.id_rank.take(situation.candidates), limit)
            chosen = np.arange(len(places))[:, None], places
            here = np.s_[these, : places.shape[1]]
            trainings[here], scores[here] = situation.candidates[chosen], chances[chosen]
            evidence[here] = self._strongest(inputs, run, places)
            sources[here] = self._sources(
                situation, trainings[here], evidence[here], inputs.cited[chosen]
            )
            new[..., these] = self._novelty.best(situation)
        evidence[self._came_right_after(trainings, evidence, sources, learners)] = Evidence.NEXT
        ranking = Ranking(trainings, scores * (trainings != 0), evidence, sources)
        for own in new:
            if own[0].any():
                _make_room(ranking, *own)
        return ranking

    def rank_for(self, learners: Histories, training: int) -> Ranking:
        """One training for each learner, with its chance. While few have taken it, fit counts."""
        evidence, sources = np.zeros((2, len(learners), 1), np.int32)
        scores, trainings = np.zeros(evidence.shape), np.full(evidence.shape, training, np.int32)
        for these, inputs in self._reader.read(learners, training):
            situation, (run, chances) = inputs.situation, self._run(inputs)
            places = (situation.candidates == training).argmax(axis=1)[:, None]
            lines = np.arange(len(places))
            chosen = lines[:, None], places
            scores[these], evidence[these] = chances[chosen], self._strongest(inputs, run, places)
            sources[these] = self._sources(
                situation, trainings[these], evidence[these], inputs.cited[chosen]
            )
            if (trust := situation.index.popularity[training] / FEW_TAKERS) < 1:
                fit, _, source = self._novelty.by_content(situation, lines, trainings[0])
                by_content = _CHANCE_OF_A_FIT * (fit + _CHANCE_OF_A_FIT * scores[these])
                scores[these] = trust * scores[these] + (1 - trust) * by_content
                kind = np.where(source, Evidence.SIMILAR, Evidence.PROJECT_GROUP)
                evidence[these] = np.where(fit, kind, evidence[these])
                sources[these] = np.where(fit, source, sources[these])
        return Ranking(trainings, scores, evidence, sources)

    def newly_published(self, learners: Histories) -> Ints:
        published, _ = self._novelty.best(self._reader.situation(learners))
        trainings: Ints = published[0]
        return trainings

    def leads_to(self, training: int) -> Floats:
        """Roughly how much having taken each training lately speaks for this one."""
        index, counts = self._reader.index, self.state.counts
        index.follow()
        others = np.arange(len(index.popularity))
        before = counts[TOGETHER].get(others, training)[:, BEFORE] / 3
        before += counts[PAIRS].get(others, training)[:, INVERSE]
        leads: Floats = before / (index.popularity + DOUBT)
        return leads + index.kinship(training) if index.popularity[training] < FEW_TAKERS else leads

    def fit(self) -> Parameters | None:
        weights = fitting.fit(self.state, self._reader, self._weights)
        if weights is None:
            return self.parameters
        return weights | {"features": np.array(self._layout.names)}

    def _run(self, inputs: Inputs) -> tuple[network.Pass, Floats]:
        run = network.forward(self._weights, inputs.each, inputs.shared)
        return run, network.softmax(run.logits, inputs.situation.candidates != 0)

    def _sources(self, situation: Situation, trainings: Ints, evidence: Ints, cited: Ints) -> Ints:
        """The recent training that each entry's evidence is about, or the circle."""
        is_cited = (evidence == Evidence.TOGETHER) & (cited != 0)
        sources = np.where(is_cited, cited, situation.recent[:, :1])
        group, counts = situation.columns.group, self.state.counts
        for kind in (Evidence.SAME_GROUP, Evidence.SIMILAR, Evidence.CIRCLE):
            lines, places = np.nonzero(evidence == kind)
            if not len(lines):
                continue
            own, among = trainings[lines, places][:, None], situation.recent[lines]
            if kind is Evidence.SAME_GROUP:
                strength = group[among] == group[own]
            elif kind is Evidence.SIMILAR:
                strength = situation.index.texts.likeness(own, np.ones((2, 1), np.float32), among)[
                    :, 0
                ]
            else:
                among = situation.context[lines][:, CIRCLES]
                taken = counts[CIRCLE].get(own.repeat(len(CIRCLES)), among.ravel())
                shares = (
                    taken * (taken >= CIRCLE.least) / (1 + counts[CIRCLE_SIZE].get(among.ravel()))
                )
                strength = shares.reshape(among.shape)
            sources[lines, places] = among[np.arange(len(lines)), strength.argmax(axis=1)]
        return sources

    def _strongest(self, inputs: Inputs, run: network.Pass, places: Ints) -> Ints:
        """Of the kinds of evidence that a candidate has, the one that adds most to its logit.

        A feature adds its input times the logit's slope, and its part of what the blend adds.
        """
        layout, slopes = self._layout, network.slopes(self._weights, run, places)
        each = network.at_places(inputs.each, places)
        by_blend = slopes[:, :, :1] * np.exp(-each[:, :, :1])
        blend = layout.blend[inputs.situation.blend, None]
        blended = (network.unsquashed(each) * blend) @ layout.evidence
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


def _make_room(ranking: Ranking, trainings: Ints, evidence: Ints, sources: Ints) -> None:
    """Move each learner's new training up to its place, with the chance of what stood there."""
    limit = ranking.trainings.shape[1]
    lines = np.flatnonzero(trainings)
    held, places = ranking.trainings[lines], np.arange(limit)
    is_it = held == trainings[lines, None]
    was = np.where(is_it.any(axis=1), is_it.argmax(axis=1), limit)[:, None]
    goes_to = np.minimum(was, np.minimum(_PLACE_OF_THE_NEW, (held != 0).sum(axis=1, keepdims=True)))
    total = ranking.scores[lines].sum(axis=1, keepdims=True)
    taken_from = places - ((goes_to < places) & (places <= was))
    for field, own in zip(
        vars(ranking).values(), (trainings, None, evidence, sources), strict=True
    ):
        moved = np.take_along_axis(field[lines], taken_from, axis=1)
        field[lines] = (
            moved if own is None else np.where(places == goes_to, own[lines, None], moved)
        )
    ranking.scores[lines] *= total / np.maximum(ranking.scores[lines].sum(1, keepdims=True), 1e-30)
