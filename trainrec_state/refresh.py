"""Fitting the next model from the state alone."""

import gc
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from trainrec_state.facts.histories import Histories
from trainrec_state.methods import make_method
from trainrec_state.methods.replaceable import find_replaceable
from trainrec_state.models.assessed import fit_ability
from trainrec_state.models.mdp.solving import solve
from trainrec_state.models.model import ARMS, Model
from trainrec_state.numeric.memory import release_freed
from trainrec_state.rules.experiments import Experiments
from trainrec_state.settings import Settings
from trainrec_state.store.erasures import erasure_mark
from trainrec_state.store.state import State


def fit_model(state: State, in_service: Model, settings: Settings) -> Model:
    mark = erasure_mark(state)
    if in_service.erasure_mark != mark:
        in_service = Model()  # It may have learned from the erased, so none of it may be kept.
    # With one thread a fit leaves the stream a core, and its sums are the same on every machine.
    with threadpool_limits(1):
        # The methods need the most memory, so they come before anything has left gaps in it.
        parts, arms = {}, Experiments(state.catalog).methods(state.clock) - {settings.method}
        for name in (settings.method, *sorted(arms)):
            if fitted := make_method(name, state, in_service).fit():
                parts[name] = fitted
        _tidy()
        parts["mdp"] = solve(state, settings.discount)
        if state.database.read_only:  # A writer would only have to load them again.
            state.counts.unload()
        _tidy()
        if ability := fit_ability(state):
            parts["ability"] = ability
        _tidy()
        parts["replaceable"] = find_replaceable(state)
        if arms:
            parts[ARMS] = {name: np.zeros(0) for name in arms}
        for name in arms:  # Compiled here, its kernels need only be loaded beside the stream.
            some = Histories.of(one for _, one in islice(state.learners.scan(), 20))
            make_method(name, state, Model(parts)).rank(some, settings.list_length)
    return Model(parts, mark)


def _tidy() -> None:
    gc.collect()
    release_freed()
