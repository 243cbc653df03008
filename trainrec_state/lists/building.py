"""Next-training lists: a method's candidates and scores, then the business rules."""

import numpy as np

from trainrec_state.lists.fallback import Fallback
from trainrec_state.methods.protocol import Method
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import SCORE_UNITS, Candidates, make_entries

# The rules may strike out or merge candidates, so a method is asked for this many more.
_SPARE_CANDIDATES = 5
_MAX_DISMISSALS_MADE_UP = 200


def build_lists(method: Method, fallback: Fallback, eligibility: Eligibility, length: int) -> Ints:
    dismissed = np.array([len(learner.dismissed) for learner in eligibility.learners], np.int64)
    # Those who dismissed much are asked about apart, which keeps a list the same in any batch.
    depth = np.where(dismissed > _SPARE_CANDIDATES // 2, _MAX_DISMISSALS_MADE_UP, 0)
    entries = eligibility.required(length, is_path=False)
    for more in set(depth.tolist()):
        lines = np.flatnonzero(depth == more)
        chosen, own = eligibility.select(lines), entries[lines]
        ranking = method.rank(chosen.histories, length + _SPARE_CANDIDATES + more)
        scores = np.rint(ranking.scores * np.float64(SCORE_UNITS)).astype(np.int64)
        ranked = make_entries(ranking.trainings, ranking.evidence, ranking.sources, 0, scores)
        chosen.extend(own, Candidates.of_lines(ranked), is_path=False)
        entries[lines] = own
    fallback.fill(eligibility, entries, is_path=False)
    return entries
