"""Whom ability concerns. Nothing here loads the ability model for a company without assessments."""

from collections import Counter
from collections.abc import Iterator

from trainrec_state.facts.fact import Fact
from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Parameters
from trainrec_state.store.state import State

# The fit reads a bounded sample. These come first in it, so that a rare role has a profile too.
_HOLDERS_PER_ROLE = 30
_HOLDERS = 3_000


def has_adaptive_path(learner: Learner) -> bool:
    return bool(learner.answers or learner.goal)


def assessed_histories(state: State) -> Iterator[list[Fact]]:
    """In an order that is fixed and as good as random."""
    return (state.facts(learner) for _, learner in state.learners.scan() if learner.answers)


def fit_ability(state: State) -> Parameters:
    """Empty unless someone has answered a question or aims at a role."""
    everyone = state.learners.scan
    if not any(one.answers or (one.goal and one.goal.object_id) for _, one in everyone()):
        return {}
    from trainrec_state.models.ability.fitting import fit

    seen: Counter[int] = Counter()
    candidates = []
    for _, learner in everyone():
        if learner.role and seen[learner.role] < _HOLDERS_PER_ROLE:
            seen[learner.role] += 1
            candidates.append((seen[learner.role], learner))
    candidates.sort(key=lambda candidate: candidate[0])
    holders = {learner.id: learner for _, learner in candidates[:_HOLDERS]}

    def histories() -> Iterator[list[Fact]]:
        yield from map(state.facts, holders.values())
        for _, learner in everyone():
            if learner.answers and learner.id not in holders:
                yield state.facts(learner)

    return fit(histories(), state.catalog)
