"""Next-training lists: a method's candidates and scores, then the business rules."""

import numpy as np

from trainrec_state.arrays import Ints
from trainrec_state.fallback import Fallback
from trainrec_state.methods.protocol import Method
from trainrec_state.rules.picks import SCORE_UNITS, Candidates, make_picks
from trainrec_state.rules.standings import Standings

# The rules may strike out or merge candidates, so a method is asked for this many more.
_SPARE_CANDIDATES = 5
_MAX_DISMISSALS_MADE_UP = 200


def pick_lists(method: Method, fallback: Fallback, standings: Standings, length: int) -> Ints:
    dismissed = np.array([len(learner.dismissed) for learner in standings.learners], np.int64)
    # Those who dismissed much are asked about apart, which keeps a list the same in any batch.
    depth = np.where(dismissed > _SPARE_CANDIDATES // 2, _MAX_DISMISSALS_MADE_UP, 0)
    picks = standings.required(length, is_path=False)
    for more in set(depth.tolist()):
        lines = np.flatnonzero(depth == more)
        chosen, own = standings.select(lines), picks[lines]
        ranking = method.rank(chosen.histories, length + _SPARE_CANDIDATES + more)
        scores = np.rint(ranking.scores * np.float64(SCORE_UNITS)).astype(np.int64)
        ranked = make_picks(ranking.trainings, ranking.evidence, ranking.sources, 0, scores)
        chosen.extend(own, Candidates.of_lines(ranked), is_path=False)
        picks[lines] = own
    fallback.fill(standings, picks, is_path=False)
    return picks
