"""Fitting the next model from the state alone."""

from threadpoolctl import threadpool_limits

from trainrec_state.knowledge import Knowledge
from trainrec_state.mdp.solving import solve
from trainrec_state.methods import make_method
from trainrec_state.methods.replaceable import find_replaceable
from trainrec_state.model import Model
from trainrec_state.paths.assessed import fit_ability
from trainrec_state.settings import Settings


def fit_model(knowledge: Knowledge, in_service: Model, settings: Settings) -> Model:
    # With one thread a fit leaves the stream a core, and its sums are the same on every machine.
    with threadpool_limits(1):
        # Ability comes first, so that its memory is free again before the count tables load.
        ability = fit_ability(knowledge)
        parts = {"ability": ability} if ability else {}
        parts["mdp"] = solve(knowledge, settings.discount)
        parts["replaceable"] = find_replaceable(knowledge)
        if fitted := make_method(settings.method, knowledge, in_service).fit():
            parts[settings.method] = fitted
    return Model(parts)
