"""Next-training lists: what the rules put first, a method's candidates, then the fallbacks."""

import numpy as np

from trainrec_state.lists.fallback import Fallback
from trainrec_state.methods.protocol import Method
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import SCORE_UNITS, TRAINING, Candidates, RuleBasis, make_entries

# The rules may strike out or merge candidates, so a method is asked for more than fit; and again
# for many more, where those were not enough.
_SPARE_CANDIDATES = 5, 200
_GOAL_STEPS = 2


def build_lists(
    method: Method,
    fallback: Fallback,
    eligibility: Eligibility,
    length: int,
    best: Ints | None = None,
) -> Ints:
    """What a learner has tired of comes only where there is nothing else.

    `best` is filled with the method's first candidates, from which paths are made.
    """
    entries = eligibility.required(length, is_path=False)
    fresh = eligibility.giving_way()
    _fill(method, fallback, fresh, entries, best)
    if fresh is not eligibility:
        _fill(method, fallback, eligibility, entries)
    return entries


def put_goals_first(eligibility: Eligibility, entries: Ints, courses: Ints) -> Ints:
    """The same lists, with the first of each one's `courses` behind what the rules put first."""
    steps = Candidates.of_lines(make_entries(courses, RuleBasis.GOAL))
    shaped = eligibility.required(entries.shape[1], is_path=False)
    eligibility.giving_way().extend(shaped, steps, False, _GOAL_STEPS)
    eligibility.extend(shaped, Candidates.of_lines(entries), is_path=False)
    return shaped


def _fill(
    method: Method,
    fallback: Fallback,
    eligibility: Eligibility,
    entries: Ints,
    best: Ints | None = None,
) -> None:
    length, kept = entries.shape[1], 0 if best is None else best.shape[1]
    lines = np.flatnonzero(entries[:, -1, TRAINING] == 0)
    for spare in _SPARE_CANDIDATES:
        if not len(lines):
            break
        chosen, own = eligibility.select(lines), entries[lines]
        ranking = method.rank(chosen.histories, max(length + spare, kept))
        scores = np.rint(ranking.scores * np.float64(SCORE_UNITS)).astype(np.int64)
        ranked = make_entries(ranking.trainings, ranking.evidence, ranking.sources, 0, scores)
        if best is not None:
            best[lines, : ranked.shape[1]] = ranked[:, :kept]
        chosen.extend(own, Candidates.of_lines(ranked), is_path=False)
        entries[lines] = own
        lines = lines[(own[:, -1, TRAINING] == 0) & ranking.trainings[:, length:].any(axis=1)]
    fallback.fill(eligibility, entries)
