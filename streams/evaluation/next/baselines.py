"""The standard recommenders of the paper's §7, for comparison only. They are never served."""

import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from trainrec_state.errors import TrainrecError
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

NEIGHBOURS = 50
FACTORS = 32
TOPICS = 20
ROUNDS = 100
_PROFILE_KEYWORDS = 10


class Baseline(Method):
    """Fitted once on everyone's histories, and asked only about those same histories."""

    def __init__(self, state: State) -> None:
        super().__init__("", state, Model())
        everyone = state.histories()
        self._everyone = everyone.select(everyone.lengths > 0)
        self._row_of = {own.tobytes(): row for row, own in enumerate(_each(self._everyone))}

    def rank(self, learners: Histories, limit: int) -> Ranking:
        columns = self.state.columns
        trainings = np.zeros((len(learners), limit), np.int32)
        scores = np.zeros(trainings.shape)
        rows = [self._row_of[own.tobytes()] for own in _each(learners)]
        for line, (own, every) in enumerate(zip(_each(learners), self._scores(rows), strict=True)):
            every[own] = 0
            offered = np.flatnonzero((every > 0) & columns.available)
            if len(offered) > limit:
                offered = offered[every[offered] >= np.partition(every[offered], -limit)[-limit]]
            best = offered[np.lexsort((columns.id_rank[offered], -every[offered]))[:limit]]
            trainings[line, : len(best)], scores[line, : len(best)] = best, every[best]
        return Ranking.of(trainings, scores, Evidence.POPULAR, learners.last())

    @abstractmethod
    def _scores(self, rows: list[int]) -> Iterable[Floats]:
        """For each of these learners, a score for every training; 0 for one not to offer."""

    def _matrix(self) -> "csr_matrix[np.float32]":
        """A row of ones for each learner."""
        owners, steps = self._everyone.steps()
        shape = len(self._everyone), len(self.state.columns.group)
        ones = np.ones(len(steps), np.float32)
        return csr_matrix((ones, (owners, self._everyone.training[steps])), shape)


class NearestNeighbours(Baseline):
    """What the most similar learners, by cosine, have taken most."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._took = self._matrix()
        self._unit = self._took.copy()
        self._unit.data /= np.sqrt(np.repeat(self._everyone.lengths, self._everyone.lengths))
        self._takers = self._unit.T.tocsr()

    def _scores(self, rows: list[int]) -> Iterable[Floats]:
        from sparse_dot_topn import sp_matmul_topn

        # One more, since a learner is their own nearest neighbour.
        nearest = sp_matmul_topn(self._unit[rows], self._takers, NEIGHBOURS + 1)
        nearest.data[:] = 1
        return (votes.toarray()[0] for votes in nearest @ self._took)


class BayesianRanking(Baseline):
    """BPR matrix factorisation (Rendle et al.)."""

    def __init__(self, state: State) -> None:
        from implicit.cpu.bpr import BayesianPersonalizedRanking

        super().__init__(state)
        with threadpool_limits(1):
            self._fitted = BayesianPersonalizedRanking(
                FACTORS, learning_rate=0.05, iterations=ROUNDS, num_threads=1, random_state=0
            )
            self._fitted.fit(self._matrix(), show_progress=False)

    def _scores(self, rows: list[int]) -> Iterable[Floats]:
        fitted = self._fitted
        return (np.exp(fitted.item_factors @ fitted.user_factors[row]) for row in rows)


class TopicModel(Baseline):
    """LDA with a learner as the document: score(c) = Σ P(topic | learner) × P(c | topic).

    With `bigrams`, the words are pairs of trainings, and c is read as the pair (last, c). With
    `keywords`, the commonest words of the learner's titles join the document, and each topic is
    also weighted by the product of their probabilities in it.
    """

    def __init__(self, state: State, *, bigrams: bool, keywords: bool) -> None:
        from tomotopy import LDAModel

        super().__init__(state)
        self._bigrams = bigrams
        ids = state.vocabulary.trainings.ids
        titles = [state.catalog.training(key).title if keywords else "" for key in ids]
        title_words = [re.findall(r"\w{2,}", title.casefold()) for title in titles]
        fitted = LDAModel(k=TOPICS, seed=1)
        self._profiles = []
        documented = []
        for row, own in enumerate(_each(self._everyone)):
            trainings = own.tolist()
            used = Counter(word for training in trainings for word in title_words[training])
            self._profiles.append([word for word, _ in used.most_common(_PROFILE_KEYWORDS)])
            # A training's word holds a ">", which no keyword does. Its context is 0 if unused.
            pairs = pairwise(trainings) if bigrams else ((0, training) for training in trainings)
            words = [f"{context}>{training}" for context, training in pairs] + self._profiles[-1]
            if words:
                fitted.add_doc(words)
                documented.append(row)
        self._mixtures = np.full((len(self._everyone), TOPICS), 1 / TOPICS)
        self._following: dict[int, tuple[Ints, Floats]] = {}
        self._log_keywords: dict[str, Floats] = {}
        if documented:
            fitted.train(ROUNDS, workers=1)
            self._mixtures[documented] = [document.get_topic_dist() for document in fitted.docs]
            topics = np.array([fitted.get_topic_word_dist(topic) for topic in range(TOPICS)], float)
            self._read_topics(list(fitted.used_vocabs), topics.T)

    def _read_topics(self, words: list[str], chances: Floats) -> None:
        """Make each topic one distribution over trainings and another over keywords."""
        is_training = np.array([">" in word for word in words])
        for kind in (is_training, ~is_training):
            chances[kind] /= chances[kind].sum(axis=0)
        by_context = defaultdict(list)
        for line, word in enumerate(words):
            if is_training[line]:
                context, training = map(int, word.split(">"))
                by_context[context].append((training, line))
            else:
                self._log_keywords[word] = np.log(chances[line])
        for context, found in by_context.items():
            trainings, lines = np.array(found).T
            self._following[context] = trainings, chances[lines]

    def _scores(self, rows: list[int]) -> Iterable[Floats]:
        contexts = self._everyone.select(np.array(rows, int)).last() * self._bigrams
        for row, context in zip(rows, contexts.tolist(), strict=True):
            scores = np.zeros(len(self.state.columns.group))
            if context in self._following:
                evidence = sum(self._log_keywords[word] for word in self._profiles[row])
                trainings, chances = self._following[context]
                scores[trainings] = chances @ softmax(np.log(self._mixtures[row]) + evidence)
            yield scores


BASELINES: dict[str, Callable[[State], Baseline]] = {
    "nearest-neighbours": NearestNeighbours,
    "bpr": BayesianRanking,
    "lda": partial(TopicModel, bigrams=False, keywords=False),
    "bigram-topics": partial(TopicModel, bigrams=True, keywords=False),
    "cars": partial(TopicModel, bigrams=False, keywords=True),
    "csrs": partial(TopicModel, bigrams=True, keywords=True),
}


def require_libraries() -> None:
    if not all(map(find_spec, ("implicit", "sparse_dot_topn", "tomotopy"))):
        raise TrainrecError(
            "the baselines are missing; in the checkout, pip install '.[baselines]'"
        )


def _each(histories: Histories) -> Iterable[Ints]:
    bounds = zip(histories.starts.tolist(), histories.ends.tolist(), strict=True)
    return (histories.training[start:end] for start, end in bounds)
