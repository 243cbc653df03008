"""Loading and compiling before a service reports ready, so that no event or request waits."""

import gc
from itertools import islice

import numpy as np

from trainrec_state.counts.definitions import STORED, cells
from trainrec_state.counts.table import Table
from trainrec_state.engine import Engine
from trainrec_state.facts.learner import Learner

_LEARNERS = 20


def warm_up(engine: Engine, now: int) -> None:
    state = engine.state
    for definition in STORED:
        state.counts[definition].row()
    numbers = np.arange(1, 100)
    Table(1).add(cells(numbers, numbers))
    learners = [learner for _, learner in islice(state.learners.scan(), _LEARNERS)]
    for learner in learners or [Learner("")]:
        engine.recommender.path(learner, now)
    # Otherwise each full collection walks all that the imports and the catalogue hold.
    gc.freeze()
