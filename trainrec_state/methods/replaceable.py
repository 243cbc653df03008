"""Pairs of trainings that people take in place of each other (next-training paper, §8).

Two trainings are replaceable if they are in one group, the trainings taken before and after them
are alike, and no more people take both than chance would explain. Two with no group need similar
titles instead, and where a title is missing too, half the divergence.
"""

from difflib import SequenceMatcher
from typing import TYPE_CHECKING

import numpy as np

from trainrec_state.counts.definitions import AFTER, BEFORE, POPULARITY, TOGETHER
from trainrec_state.facts.histories import Histories
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Floats, Ints, Parameters
from trainrec_state.store.state import State

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The paper's h0: the mean Jensen-Shannon divergence, in bits, of the pasts and of the futures.
MAX_DIVERGENCE = 0.25
MIN_COMPLETIONS = 20
_CHI_SQUARED_AT_5_PERCENT = 3.841
_MOST_TRAININGS = 2000
_MOST_PAIRS, _PAIRS_AT_ONCE = 2000, 200
_BUCKETS = 256
_TITLE_LENGTH = 80


class Replacements:
    """Answers "what can replace this training?" from a model."""

    def __init__(self, model: Model) -> None:
        self._by_training: dict[str, dict[str, float]] = {}
        if part := model.parts.get("replaceable"):
            for (a, b), divergence in zip(
                part["pairs"].tolist(), part["divergence"].tolist(), strict=True
            ):
                self._by_training.setdefault(a, {})[b] = divergence
                self._by_training.setdefault(b, {})[a] = divergence

    def __len__(self) -> int:
        """The number of pairs."""
        return sum(map(len, self._by_training.values())) // 2

    def of(self, training_id: str) -> dict[str, float]:
        """The ids that can replace a training, most alike first, each with its divergence."""
        return dict(self._by_training.get(training_id, {}))


def find_replaceable(state: State) -> Parameters:
    """The model's part, from the most completed trainings."""
    columns = state.columns
    _, _, trainings, completions = state.counts[POPULARITY].row().T
    chosen = np.lexsort((columns.id_rank[trainings], -completions))[:_MOST_TRAININGS]
    trainings = trainings[chosen[completions[chosen] >= MIN_COMPLETIONS]]
    pairs, divergence = np.zeros((0, 2), np.int32), np.zeros(0)
    if len(trainings) > 1:
        histories = state.histories()
        contexts, together = _contexts(state, histories, trainings)
        taken = completions[chosen[: len(trainings)]].astype(np.float64)
        learners = int(np.count_nonzero(histories.lengths))
        lines = _shortlist(contexts, columns.group[trainings])
        # `together` sees only a window of each history, so it rules pairs out but never in.
        lines = lines[~_attract(together[*lines.T], taken[lines], learners)][:_MOST_PAIRS]
        limits = np.array([_limit(state, *pair) for pair in trainings[lines].tolist()])
        lines, limits = lines[limits > 0], limits[limits > 0]
        parts = np.array_split(lines, 1 + len(lines) // _PAIRS_AT_ONCE)
        sides = [
            np.concatenate([_divergence(rows[some[:, 0]], rows[some[:, 1]]) for some in parts])
            for rows in contexts
        ]
        divergence = np.mean(sides, axis=0).round(6)
        lines, divergence = lines[divergence < limits], divergence[divergence < limits]
        apart = ~_attract(_took_both(histories, trainings[lines]), taken[lines], learners)
        pairs, divergence = trainings[lines[apart]], divergence[apart]
    order = np.argsort(divergence, kind="stable")
    ids = state.vocabulary.trainings.ids
    named = np.array([ids[number] for number in pairs[order].ravel()], np.str_)
    return {"pairs": named.reshape(-1, 2), "divergence": divergence[order]}


def _limit(state: State, a: int, b: int) -> float:
    """The divergence below which two trainings of one group, or of none, are alike."""
    if state.columns.group[a]:
        return MAX_DIVERGENCE
    ids = state.vocabulary.trainings.ids
    first, second = (
        state.catalog.training(ids[number]).title[:_TITLE_LENGTH].casefold() for number in (a, b)
    )
    if not first or not second:
        return MAX_DIVERGENCE / 2
    return MAX_DIVERGENCE if SequenceMatcher(None, first, second).ratio() >= 0.5 else 0.0


def _contexts(
    state: State, histories: Histories, trainings: Ints
) -> tuple[list["csr_array"], Ints]:
    """The distributions of what is taken before and after each, and how often two meet."""
    from scipy.sparse import csr_array

    id_rank, table = state.columns.id_rank, state.counts.recount(TOGETHER, histories)
    line_of = np.full(len(id_rank), len(trainings))
    line_of[trainings] = np.arange(len(trainings))
    together = np.zeros((len(trainings), len(trainings) + 1), np.int32)
    sides: dict[int, list[tuple[Ints, Ints]]] = {BEFORE: [], AFTER: []}
    for line, training in enumerate(trainings):
        cells = table.row(training)[:, 2:]
        # Columns are in order of id, so that sums do not depend on the order in which events came.
        cells = cells[np.argsort(id_rank[cells[:, 0]])]
        together[line, line_of[cells[:, 0]]] = cells[:, 1 + BEFORE] + cells[:, 1 + AFTER]
        for side, rows in sides.items():
            seen = cells[:, 1 + side] != 0
            rows.append((id_rank[cells[seen, 0]], cells[seen, 1 + side]))
    del table  # It is the largest thing here.
    contexts = []
    for rows in sides.values():
        shares = np.concatenate([counts / counts.sum() for _, counts in rows])
        columns = np.concatenate([own for own, _ in rows])
        ends = np.cumsum([0, *(len(own) for own, _ in rows)], dtype=np.int32)
        contexts.append(csr_array((shares, columns, ends), (len(rows), len(id_rank))))
    return contexts, together


def _shortlist(contexts: list["csr_array"], groups: Ints) -> Ints:
    """The pairs of one group that may be alike, likeliest first.

    The squared Hellinger distance is at most the divergence in bits, and merging columns only
    lowers it, so one small matrix product rules out most pairs and loses none.
    """
    roots = []
    for rows in contexts:
        lines = np.repeat(np.arange(len(groups)), np.diff(rows.indptr))
        merged = np.bincount(
            lines * _BUCKETS + rows.indices % _BUCKETS, rows.data, len(groups) * _BUCKETS
        )
        roots.append(np.sqrt(merged).reshape(len(groups), _BUCKETS))
    joined = np.hstack(roots)
    distance = joined @ joined.T
    distance /= -2
    distance += 1
    a, b = np.nonzero(np.triu((distance < MAX_DIVERGENCE) & (groups[:, None] == groups), 1))
    return np.column_stack([a, b])[np.argsort(distance[a, b].round(6), kind="stable")]


def _divergence(p: "csr_array", q: "csr_array") -> Floats:
    """The Jensen-Shannon divergence of each pair of rows, in bits."""

    def entropy(rows: "csr_array") -> Floats:
        lines = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        return np.bincount(lines, -rows.data * np.log2(rows.data), rows.shape[0])  # type: ignore[return-value]

    return entropy((p + q) * 0.5) - (entropy(p) + entropy(q)) / 2


def _attract(both: Ints, taken: Floats, learners: int) -> Flags:
    """Whether the χ² test finds that more people take both than chance would explain."""
    a, b = taken.T
    excess = both * float(learners) - a * b
    spread = a * b * (learners - a) * (learners - b)
    significant: Flags = learners * excess**2 > _CHI_SQUARED_AT_5_PERCENT * spread
    return np.where(excess > 0, significant, False)


def _took_both(histories: Histories, pairs: Ints) -> Ints:
    from scipy.sparse import csr_array

    steps = np.flatnonzero(np.isin(histories.training, pairs))
    places = histories.training[steps], np.searchsorted(histories.ends, steps, "right")
    shape = int(pairs.max(initial=0)) + 1, len(histories)
    took = csr_array((np.ones(len(places[0]), np.int32), places), shape)
    return np.asarray(took[pairs[:, 0]].multiply(took[pairs[:, 1]]).sum(axis=1))
