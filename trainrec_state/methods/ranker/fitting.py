"""Fitting the network from the state alone."""

import numpy as np
from more_itertools import side_effect

from trainrec_state.counts.rewinding import Past
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.ranker.descent import descend, loss
from trainrec_state.methods.ranker.examples import describe, draw_questions
from trainrec_state.methods.ranker.inputs import InputReader
from trainrec_state.methods.ranker.pool import Pool
from trainrec_state.numeric.arrays import Parameters
from trainrec_state.numeric.rehearsing import rehearsed
from trainrec_state.store.state import State

# With fewer completions than this the fixed blend serves.
LEAST_COMPLETIONS = 1000
_LEAST_EXAMPLES = 100
_FOLDS = 10


def fit(state: State, reader: InputReader, rival: Parameters) -> Parameters | None:
    """New weights, if there is enough to learn from and they validate better than `rival`."""
    random, folds = np.random.default_rng(0), list[int]()
    # A learner's fold never changes, so no model has learned from those it is validated on.
    scanned = side_effect(lambda one: folds.append(one[0][-1] % _FOLDS), state.learners.scan())
    everyone = Histories.of_many(learner for _, learner in scanned)
    if len(everyone.training) < LEAST_COMPLETIONS:
        return None
    past = Past(state.counts, reader.tables, everyone)
    questions = draw_questions(past, random)
    is_held_out = np.array(folds)[questions.owners] == 0
    with Pool.opened() as pool:
        held_out: list[bool] = []
        for found, numbers in rehearsed(describe(past, reader, questions)):
            pool.add(found)
            held_out += is_held_out[numbers].tolist()
        training, validation = np.flatnonzero(np.logical_not(held_out)), np.flatnonzero(held_out)
        if len(training) < _LEAST_EXAMPLES:
            return None
        weights = descend(pool, training, random)
        return weights if loss(weights, pool, validation) < loss(rival, pool, validation) else None
