"""Fitting the network from the state alone."""

import numpy as np
from more_itertools import side_effect

from trainrec_state.counts.rewinding import Past
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.ranker.descent import descend, loss
from trainrec_state.methods.ranker.examples import describe, draw_questions
from trainrec_state.methods.ranker.factorising import Factoriser
from trainrec_state.methods.ranker.inputs import InputReader
from trainrec_state.methods.ranker.layout import FeatureLayout
from trainrec_state.methods.ranker.pool import Pool
from trainrec_state.methods.ranker.tastes import Tastes
from trainrec_state.numeric.arrays import Parameters
from trainrec_state.numeric.memory import release_freed
from trainrec_state.numeric.rehearsing import rehearsed
from trainrec_state.store.state import State

# With fewer completions than this the fixed blend serves.
LEAST_COMPLETIONS = 1000
_LEAST_EXAMPLES = 100
_FOLDS = 10
# Most rows change from one stage to the next, so keeping many leaders would only take memory.
_KEPT_LEADERS = 1 << 18


def fit(state: State, layout: FeatureLayout, rival: Parameters) -> tuple[Parameters, Tastes] | None:
    """New weights, or `rival` if it validates better, and new tastes. None with too little data."""
    random, folds = np.random.default_rng(0), list[int]()
    # A learner's fold never changes, so no model has learned from those it is validated on.
    scanned = side_effect(lambda one: folds.append(one[0][-1] % _FOLDS), state.learners.scan())
    everyone = Histories.of_many(learner for _, learner in scanned)
    if len(everyone.training) < LEAST_COMPLETIONS:
        return None
    reader = InputReader(state, layout, _KEPT_LEADERS)
    past = Past(state.counts, reader.tables, everyone)
    questions, factoriser = draw_questions(past, random), Factoriser(state, everyone)
    release_freed()  # The count tables load next, and are too large for the gaps in the heap.
    with Pool.opened() as pool:
        pieces = []
        for found, own in rehearsed(describe(past, reader, factoriser, questions)):
            pool.add(found)
            pieces.append(own)
        numbers = np.concatenate(pieces)
        is_held_out = np.array(folds)[questions.owners[numbers]] == 0
        training, validation = np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
        if len(training) < _LEAST_EXAMPLES:
            return None
        weights = descend(pool, training, questions.emphases(numbers[training], everyone), random)
        best = min(rival, weights, key=lambda one: loss(one, pool, validation))
    return best, factoriser.before(int(past.times[-1]) + 1)
