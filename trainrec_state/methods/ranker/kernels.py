"""The compiled loops that read the count tables for many learners at once.

A probe is one row of one table for each learner. `tables[probe]` numbers the table, and
`keys[:, probe, learner]` are the row's first and second key.
"""

import numpy as np

from trainrec_state.arrays import Flags, Floats, Ints
from trainrec_state.compiled import kernel
from trainrec_state.counts.kernels import CAPACITY, START, VERSION, find_cell, find_row, offer

# A row with few counts is trusted less: its shares are taken of this much more than its total.
DOUBT = 3.0


@kernel
def _score(arena: Ints, cell: int, mix: Floats) -> float:
    score = 0.0
    for column in range(1, arena.shape[1]):
        score += mix[column - 1] * arena[cell, column]
    return score


@kernel
def _renew(
    rows: Ints, arena: Ints, line: int, mix: Floats, id_rank: Ints, items: Ints, scores: Floats
) -> float:
    """Replace a list by the best cells of a row, and return the sum of the row's scores."""
    # The worst of the former leaders is a bar that spares the scan most insertions.
    bar = np.inf
    for place in range(len(items)):
        if bar > 0:
            bar = min(bar, _score(arena, find_cell(rows, arena, line, items[place]), mix))
        items[place], scores[place] = 0, 0.0
    bar = max(bar, 1e-9)
    total = 0.0
    for cell in range(rows[line, START], rows[line, START] + rows[line, CAPACITY]):
        score = _score(arena, cell, mix)
        total += score
        if score >= bar:
            offer(items, scores, id_rank, arena[cell, 0], score)
            bar = max(bar, scores[-1])
    return total


@kernel
def nominate(
    all_rows: tuple[Ints, ...],
    arenas: tuple[Ints, ...],
    mixes: Floats,
    depths: Ints,
    cache: tuple[Ints, Ints, Floats, Floats],
    tables: Ints,
    keys: Ints,
    weights: Floats,
    listed: tuple[Ints, Floats],
    completed: tuple[Ints, Ints, Ints],
    available: Flags,
    id_rank: Ints,
    out: tuple[Ints, Floats, Floats],
) -> None:
    """Each learner's candidates and their votes, and what is left of each probe's total.

    A probe shares out its weight among the leaders of its row, over what the learner has not
    completed. `listed` trainings come with their votes.
    """
    tags, leaders, leader_scores, totals = cache
    starts, ends, trainings = completed
    listed_items, listed_votes = listed
    candidates, candidate_votes, open_totals = out
    votes = np.zeros(len(available), np.float64)
    voted = np.zeros(len(tables) * leaders.shape[2] + listed_items.shape[1] + 1, np.int32)
    for learner in range(len(starts)):
        for step in range(starts[learner], ends[learner]):
            votes[trainings[step]] = -np.inf
        count = 0
        for probe in range(len(tables)):
            if weights[probe, learner] == 0:
                continue
            table, first, second = tables[probe], keys[0, probe, learner], keys[1, probe, learner]
            rows = all_rows[table]
            line = find_row(rows, first, second)
            if rows[line, CAPACITY] == 0:
                continue
            slot, depth = line & (tags.shape[1] - 1), depths[table]
            items, scores = leaders[table, slot, :depth], leader_scores[table, slot, :depth]
            tag = tags[table, slot]
            if tag[0] != first or tag[1] != second or tag[2] != rows[line, VERSION]:
                tag[0], tag[1], tag[2] = first, second, rows[line, VERSION]
                totals[table, slot] = _renew(
                    rows, arenas[table], line, mixes[table], id_rank, items, scores
                )
            total = totals[table, slot]
            for place in range(depth):
                total -= scores[place] * (votes[items[place]] < 0)
            open_totals[probe, learner] = total
            share = weights[probe, learner] / (total + DOUBT)
            for place in range(depth):
                item = items[place]
                if item == 0:
                    break
                voted[count] = item
                count += votes[item] == 0
                votes[item] += share * scores[place]
        for place in range(listed_items.shape[1]):
            item = listed_items[learner, place]
            if item:
                voted[count] = item
                count += votes[item] == 0
                votes[item] += listed_votes[learner, place]
        best, best_votes = candidates[learner], candidate_votes[learner]
        for place in range(count):
            item = voted[place]
            if votes[item] >= best_votes[-1] and available[item]:
                offer(best, best_votes, id_rank, item, votes[item])
            votes[item] = 0
        for step in range(starts[learner], ends[learner]):
            votes[trainings[step]] = 0


@kernel
def read_counts(rows: Ints, arena: Ints, keys: Ints, candidates: Ints, out: Floats) -> None:
    """Fill `out[learner, row, counter, candidate]`, which starts as zeros, from one table."""
    cells = np.zeros(candidates.shape[1], np.int64)
    for learner in range(len(candidates)):
        for row in range(keys.shape[2]):
            line = find_row(rows, keys[0, learner, row], keys[1, learner, row])
            if rows[line, CAPACITY] == 0:
                continue
            for place in range(len(cells)):
                cells[place] = find_cell(rows, arena, line, candidates[learner, place])
            for counter in range(out.shape[2]):
                for place in range(len(cells)):
                    out[learner, row, counter, place] = arena[cells[place], 1 + counter]


@kernel
def read_popularity(
    cells: Ints, group: Ints, id_rank: Ints, popularity: Floats, items: Ints, scores: Floats
) -> None:
    """Spread one row's counts out by training, and list the leaders of each group."""
    for cell in range(len(cells)):
        item, count = cells[cell, 0], float(cells[cell, 1])
        popularity[item] = count
        if count > 0 and group[item] and count >= scores[group[item], -1]:
            offer(items[group[item]], scores[group[item]], id_rank, item, count)
