"""Whom ability concerns. Nothing here loads the ability model for a company without assessments."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from trainrec_state.facts.learner import Learner
from trainrec_state.numeric.arrays import Parameters
from trainrec_state.store.state import State

# The fit reads a bounded sample. These come first in it, so that a rare role has a profile too.
_HOLDERS_PER_ROLE = 30
_HOLDERS = 3_000


def has_adaptive_path(learner: Learner) -> bool:
    return bool(learner.answers or learner.goal)


def assessed_learners(state: State) -> Iterator[Learner]:
    """In an order that is fixed and as good as random."""
    return (learner for _, learner in state.learners.scan() if learner.answers)


def fit_ability(state: State) -> Parameters:
    """Empty unless someone has answered a question or aims at a role."""
    seen: Counter[int] = Counter()
    candidates, is_needed = [], False
    for _, learner in state.learners.scan():
        is_needed = is_needed or bool(learner.answers or (learner.goal and learner.goal.object_id))
        if learner.role and seen[learner.role] < _HOLDERS_PER_ROLE:
            seen[learner.role] += 1
            candidates.append((seen[learner.role], learner))
    if not is_needed:
        return {}
    from trainrec_state.models.ability.fitting import fit
    from trainrec_state.models.ability.items import Items

    candidates.sort(key=lambda candidate: candidate[0])
    holders = {learner.id: learner for _, learner in candidates[:_HOLDERS]}
    others = (learner for learner in assessed_learners(state) if learner.id not in holders)
    return fit(chain(holders.values(), others), Items(state.catalog, state.vocabulary))
