"""The ranker behind the protocol of every method."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, INVERSE, PAIRS
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.methods.ranker import network
from trainrec_state.methods.ranker.features import FEATURES, READINGS
from trainrec_state.methods.ranker.inputs import InputReader, Inputs
from trainrec_state.methods.ranker.kernels import CANDIDATES, DOUBT
from trainrec_state.methods.ranker.layout import Feature, FeatureLayout
from trainrec_state.methods.ranker.novelty import FEW_TAKERS, KINDS, Novelty
from trainrec_state.methods.ranker.tastes import Tastes
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.store.state import State

# A learner's best new training of each kind moves up to this place, counted from 0.
_PLACE_OF_THE_NEW = 2
_CHANCE_OF_A_FIT = 0.1


class Ranker(Method):
    """P(b is next) = softmax over a shortlist of log blend(b) + network(features of b).

    The features are read from the live counts at every call. Only the networks and the tastes are
    fitted.
    """

    def __init__(
        self, name: str, state: State, model: Model, features: Sequence[Feature] = FEATURES
    ) -> None:
        super().__init__(name, state, model)
        self._layout = FeatureLayout(features, READINGS)
        self._reader = reader = InputReader(state, self._layout)
        self.tables = reader.tables
        self._novelty = Novelty(state, reader.index)
        if self.parameters and self.parameters["features"].tolist() != self._layout.names:
            self.parameters = None
        self._tastes = Tastes.of(state.vocabulary.trainings, self.parameters)
        self._weights = self.parameters or network.blend_only(
            reader.each_width, reader.shared_width
        )

    def rank(self, learners: Histories, limit: int) -> Ranking:
        """Past the shortlist come the trainings with the next most votes, which score 0."""
        ranking, reader = _unexplained(len(learners), limit), self._reader
        new = np.zeros((KINDS, 3, len(learners)), np.int32)
        for lines, situation in reader.situations(learners):
            shortlists = reader.shortlists(situation, limit)
            ranking.trainings[lines, CANDIDATES:] = shortlists.voted[:, CANDIDATES:limit]
            for inputs in reader.describe(shortlists, self._tastes):
                chances = self._chances(inputs)
                places = _best(chances, self.state.columns.id_rank.take(inputs.candidates), limit)
                _fill(ranking, lines[inputs.lines], inputs, chances, places)
            new[..., lines] = self._novelty.best(situation)
        for own in new:
            if own[0].any():
                _make_room(ranking, *own)
        return ranking

    def rank_for(self, learners: Histories, training: int) -> Ranking:
        """One training for each learner, with its chance. While few have taken it, fit counts."""
        ranking, reader = _unexplained(len(learners), 1), self._reader
        _, scores, evidence, sources = vars(ranking).values()
        for lines, situation in reader.situations(learners):
            shortlists = reader.shortlists(situation)
            shortlists.voted[~(shortlists.voted == training).any(axis=1), -1] = training
            for inputs in reader.describe(shortlists, self._tastes):
                places = (inputs.candidates == training).argmax(axis=1)[:, None]
                _fill(ranking, lines[inputs.lines], inputs, self._chances(inputs), places)
            if (trust := situation.index.popularity[training] / FEW_TAKERS) < 1:
                fit, _, source = self._novelty.by_content(situation, np.array([training]))
                by_content = _CHANCE_OF_A_FIT * (fit + _CHANCE_OF_A_FIT * scores[lines])
                scores[lines] = trust * scores[lines] + (1 - trust) * by_content
                kind = np.where(source, Evidence.SIMILAR, Evidence.PROJECT_GROUP)
                evidence[lines] = np.where(fit, kind, evidence[lines])
                sources[lines] = np.where(fit, source, sources[lines])
        return ranking

    def newly_published(self, learners: Histories) -> Ints:
        trainings = np.zeros(len(learners), np.int32)
        for lines, situation in self._reader.situations(learners):
            trainings[lines] = self._novelty.best(situation)[0, 0]
        return trainings

    def leads_to(self, training: int) -> Floats:
        """Roughly how much having taken each training lately speaks for this one."""
        index = self._reader.index
        index.follow()
        pairs = self.state.counts[PAIRS].spread(len(index.popularity), training)
        leads: Floats = (pairs[INVERSE] + pairs[BIGRAM] / 3) / (index.popularity + DOUBT)
        if index.popularity[training] < FEW_TAKERS:
            leads += index.kinship((training,))[0][:, 0]
        return leads

    def succeed(self, last: Self) -> None:
        self._reader, self._novelty = last._reader, last._novelty

    def fit(self) -> Parameters | None:
        from trainrec_state.methods.ranker import fitting  # A query need not wait for it.

        fitted = fitting.fit(self.state, self._layout, self._weights)
        if fitted is None:
            return self.parameters
        weights, tastes = fitted
        if weights is self._weights and self.parameters is None:
            return None
        return weights | tastes.parameters() | {"features": np.array(self._layout.names)}

    def _chances(self, inputs: Inputs) -> Floats:
        present = inputs.candidates != 0
        chances = network.chances(self._weights, inputs.each, inputs.shared, present)
        return np.where(present, chances, 0)


def _unexplained(size: int, limit: int) -> Ranking:
    trainings, sources = np.zeros((2, size, limit), np.int32)
    evidence = np.full((size, limit), Evidence.POPULAR, np.int32)
    return Ranking(trainings, np.zeros((size, limit)), evidence, sources)


def _fill(ranking: Ranking, lines: Ints, inputs: Inputs, chances: Floats, places: Ints) -> None:
    """Begin these lines with the candidates at these places."""
    here, chosen = (
        np.s_[lines, : places.shape[1]],
        CANDIDATES * np.arange(len(lines))[:, None] + places,
    )
    ranking.trainings[here] = inputs.candidates.take(chosen)
    ranking.scores[here] = chances.take(chosen)
    ranking.evidence[here], ranking.sources[here] = inputs.evidence(places)


def _best(chances: Floats, id_rank: Ints, limit: int) -> Ints:
    """The places of each line's best candidates. Padding, whose `id_rank` is 0, comes last."""
    # The bits of floats that are 0 or more sort as the floats do.
    keys = (id_rank << 5 | np.arange(CANDIDATES)) - (chances.view(np.int32).astype(np.int64) << 32)
    keys[id_rank == 0] += 1 << 32
    keys.sort()
    places: Ints = keys[:, :limit] & 31
    return places


def _make_room(ranking: Ranking, trainings: Ints, evidence: Ints, sources: Ints) -> None:
    """Move each learner's new training up to its place, with the chance of what stood there."""
    limit = ranking.trainings.shape[1]
    lines = np.flatnonzero(trainings)
    held, places = ranking.trainings[lines], np.arange(limit)
    is_it = held == trainings[lines, None]
    was = np.where(is_it.any(axis=1), is_it.argmax(axis=1), limit)[:, None]
    goes_to = np.minimum(was, np.minimum(_PLACE_OF_THE_NEW, (held != 0).sum(axis=1, keepdims=True)))
    total = ranking.scores[lines].sum(axis=1, keepdims=True)
    taken_from = (limit * lines)[:, None] + places - ((goes_to < places) & (places <= was))
    is_shown = goes_to[:, 0] < limit
    shown = lines[is_shown], goes_to[is_shown, 0]
    for field, own in zip(
        vars(ranking).values(), (trainings, None, evidence, sources), strict=True
    ):
        field[lines] = field.take(taken_from)
        if own is not None:
            field[shown] = own[shown[0]]
    ranking.scores[lines] *= total / np.maximum(ranking.scores[lines].sum(1, keepdims=True), 1e-30)
