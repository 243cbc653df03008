"""Rewards and value iteration. A state is a training; p(i, j) is j's share of what follows i."""

from collections.abc import Callable

import msgspec
import numpy as np
from scipy.sparse import csr_array

from trainrec_state.counts.definitions import MIN_CROWD, PAIRS, POPULARITY, SAME_PROJECT
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.tagging import STAGES
from trainrec_state.models.mdp import FACTORS
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.store.state import State

EPSILON = 0.2
MAX_ROUNDS = 2000


def solve(state: State, discount: float) -> Parameters:
    cells = state.counts[PAIRS].cells()
    cells = cells[cells[:, 3:][:, list(FACTORS.values())].any(axis=1)]
    # Numbering the states by id makes the result the same whatever order they arrived in.
    id_rank = state.columns.id_rank
    ranks = np.unique(np.concatenate([[0], id_rank[cells[:, 0]], id_rank[cells[:, 2]]]))
    state_of = np.searchsorted(ranks, id_rank)
    source, target = state_of[cells[:, 0]], state_of[cells[:, 2]]
    order = np.argsort(source * len(ranks) + target)
    cells, source, target = cells[order], source[order], target[order]

    def moves(counts: Ints, out_of: Ints | Floats, least: int) -> "csr_array[np.float64]":
        taken = counts >= least
        shares = counts[taken] / out_of[source[taken]]
        return csr_array((shares, (source[taken], target[taken])), (len(ranks), len(ranks)))

    by_rank = np.argsort(id_rank)[ranks]
    takers = np.maximum(state.counts[POPULARITY].get(by_rank)[:, 0], 1)
    values, onward = [], []
    for column in FACTORS.values():
        counts = cells[:, 3 + column]
        reward = np.bincount(target, rewards(cells, counts, state.columns), len(ranks)) * 1.0
        leaving = np.maximum(np.bincount(source, counts, len(ranks)), 1)
        values.append(expected_values(moves(counts, leaving, 1), reward, discount))
        # For paths, a reward is that of one arrival, or the values would only repeat popularity.
        # People may stop, and a step that few have made leads nowhere.
        reward = np.maximum(reward / np.maximum(np.bincount(target, counts, len(ranks)), 1), 1)
        onward.append(optimal_values(moves(counts, takers, MIN_CROWD), reward, discount))

    ids = [state.vocabulary.trainings.ids[number] for number in by_rank]
    return {
        "ids": np.frombuffer(msgspec.json.encode(ids), np.uint8),
        "values": np.array(values, np.float32),
        "onward": np.max(onward, axis=0).astype(np.float32),
    }


def rewards(cells: Ints, counts: Ints, columns: CatalogColumns) -> Ints:
    """What each pair's transitions earn its second training, by the five rules of §10.1."""
    first, second = cells[:, 0], cells[:, 2]
    same_group = (columns.group[first] == columns.group[second]) & (columns.group[first] != 0)
    same_channel = (columns.channel[first] == columns.channel[second]) & (
        columns.channel[first] != 0
    )
    step_up = (columns.stage[first] == STAGES["basic"]) & (
        columns.stage[second] == STAGES["advanced"]
    )
    same_project = np.minimum(cells[:, 3 + SAME_PROJECT], counts)
    earned: Ints = counts * (1 + 2 * same_group + step_up + same_channel) + 3 * same_project
    return earned


def expected_values(moves: "csr_array[np.float64]", reward: Floats, discount: float) -> Floats:
    """Equation 5: V(i) = r(i) + γ Σ p(i, j) V(j)."""
    return _iterate(lambda values: moves @ values, reward, discount)


def optimal_values(moves: "csr_array[np.float64]", reward: Floats, discount: float) -> Floats:
    """Equation 4: V(i) = r(i) + γ max p(i, j) V(j)."""
    leads_on = np.flatnonzero(np.diff(moves.indptr))

    def best(values: Floats) -> Floats:
        result = np.zeros(len(values))
        terms = moves.data * values[moves.indices]
        result[leads_on] = np.maximum.reduceat(terms, moves.indptr[leads_on])
        return result

    return _iterate(best, reward, discount)


def _iterate(future: Callable[[Floats], Floats], reward: Floats, discount: float) -> Floats:
    values = reward
    for _ in range(MAX_ROUNDS):
        values, previous = reward + discount * future(values), values
        if np.abs(values - previous).max() <= EPSILON:
            break
    return values
