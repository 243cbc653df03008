"""The best trainings by a weighted sum over rows of several tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainrec_state.counts.kernels import CAPACITY, START, find_row, offer
from trainrec_state.counts.table import Table
from trainrec_state.facts.columns import CatalogColumns
from trainrec_state.facts.histories import Histories
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import kernel

# Terms are padded to this many, so that the kernel has one signature.
_MAX_TERMS = 6
_NO_VALUES = np.zeros(0)


@dataclass(frozen=True)
class WeightedCount:
    """One row of a table for each learner. A training scores the weighted sum of its counters.

    With `values`, it scores its share of the row's total, times its value.
    """

    table: Table
    weights: Sequence[float]
    first: Ints
    second: Ints | int = 0
    values: Floats | None = None


def blend(
    terms: Sequence[WeightedCount], learners: Histories, columns: CatalogColumns, limit: int
) -> tuple[Ints, Floats]:
    """As `Table.top`, for the sum of the terms."""
    size = len(learners)
    contexts = np.zeros((len(terms), 2, size), np.int32)
    weights = np.zeros((len(terms), max(term.table.width for term in terms)))
    for index, term in enumerate(terms):
        contexts[index, 0], contexts[index, 1] = term.first, term.second
        weights[index, : len(term.weights)] = term.weights
    padded = [*terms, *[terms[0]] * (_MAX_TERMS - len(terms))]
    items, scores = np.zeros((size, limit), np.int32), np.zeros((size, limit))
    _blend(
        tuple(term.table.rows for term in padded),
        tuple(term.table.arena for term in padded),
        tuple(_NO_VALUES if term.values is None else term.values for term in padded),
        contexts,
        weights,
        # Learners who read the same rows come one after another, and share the sum.
        np.lexsort(contexts.reshape(2 * len(terms), size)[::-1]),
        (learners.starts, learners.ends, learners.training),
        (columns.available, columns.id_rank),
        items,
        scores,
    )
    return items, scores


@kernel
def _blend(
    all_rows: tuple[Ints, ...],
    arenas: tuple[Ints, ...],
    all_values: tuple[Floats, ...],
    contexts: Ints,
    weights: Floats,
    order: Ints,
    completed: tuple[Ints, Ints, Ints],
    columns: tuple[Flags, Ints],
    items: Ints,
    scores: Floats,
) -> None:
    starts, ends, trainings = completed
    available, id_rank = columns
    sums = np.zeros(len(available), np.float64)
    done_by = np.zeros(len(available), np.int32)
    touched = np.zeros(len(available), np.int32)
    count, previous = 0, -1
    for query in order:
        same = previous >= 0
        for term in range(len(contexts)):
            for part in range(2):
                same = same and contexts[term, part, query] == contexts[term, part, previous]
        previous = query
        if not same:
            for place in range(count):
                sums[touched[place]] = 0.0
            count = 0
        for term in range(0 if same else len(contexts)):
            rows, arena, values = all_rows[term], arenas[term], all_values[term]
            line = find_row(rows, contexts[term, 0, query], contexts[term, 1, query])
            begin, end = rows[line, START], rows[line, START] + rows[line, CAPACITY]
            total = 0.0
            for cell in range(begin, end if len(values) else begin):
                for column in range(1, arena.shape[1]):
                    total += weights[term, column - 1] * arena[cell, column]
            for cell in range(begin, end):
                item, score = arena[cell, 0], 0.0
                for column in range(1, arena.shape[1]):
                    score += weights[term, column - 1] * arena[cell, column]
                if len(values):
                    score *= values[item] / total
                if score > 0:
                    if sums[item] == 0:
                        touched[count] = item
                        count += 1
                    sums[item] += score
        for step in range(starts[query], ends[query]):
            done_by[trainings[step]] = query + 1
        best_items, best_scores = items[query], scores[query]
        for place in range(count):
            item = touched[place]
            if sums[item] >= best_scores[-1] and available[item] and done_by[item] != query + 1:
                offer(best_items, best_scores, id_rank, item, sums[item])
