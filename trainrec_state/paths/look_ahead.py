"""Paths that follow the MDPs' optimal policy, within the business rules."""

from collections.abc import Callable, Mapping

import numpy as np

from trainrec_state.lists.fallback import Fallback
from trainrec_state.models.mdp import Values
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.eligibility import Eligibility, Policy
from trainrec_state.rules.entries import BASIS, SOURCE, TRAINING, Candidates, RuleBasis
from trainrec_state.store.state import State

# A learner whom nothing suits gets the path as it stands after this many tries.
_MAX_TRIES = 16


class LookAhead:
    def __init__(self, state: State, model: Model) -> None:
        values = Values.of(model.parts.get("mdp"), state.vocabulary.trainings)
        self._successors = values.successors.astype(np.int64)
        self._worth = values.worth.astype(np.float32)

    def extend(
        self,
        eligibility: Eligibility,
        heads: Ints,
        listed: Ints,
        fallback: Fallback,
        suits: Mapping[int, Callable[[int], bool]],
    ) -> Ints:
        """Go on from the paths' heads. A learner in `suits` is led only to what suits them."""
        paths = self._follow(
            eligibility, heads, listed, fallback, np.zeros((len(heads), 0), np.int64)
        )
        passed_over: dict[int, list[int]] = {line: [] for line in suits}
        for _ in range(_MAX_TRIES):
            lines = np.array(list(passed_over), np.int64)
            added = paths[lines] * (heads[lines, :, :1] == 0)
            is_on_the_way = added[..., BASIS] == RuleBasis.PREREQUISITE
            aims = np.where(is_on_the_way, added[..., SOURCE], added[..., TRAINING])
            for line, own in zip(lines.tolist(), aims.tolist(), strict=True):
                if unsuited := [aim for aim in set(own) if aim and not suits[line](aim)]:
                    passed_over[line] += unsuited
                else:
                    del passed_over[line]
            if not passed_over:
                break
            lines = np.array(list(passed_over), np.int64)
            width = max(map(len, passed_over.values()))
            skipped = np.array([own + [0] * (width - len(own)) for own in passed_over.values()])
            chosen = eligibility.select(lines)
            paths[lines] = self._follow(chosen, heads[lines], listed[lines], fallback, skipped)
        return paths

    def _follow(
        self,
        eligibility: Eligibility,
        heads: Ints,
        listed: Ints,
        fallback: Fallback,
        passed_over: Ints,
    ) -> Ints:
        """Where the policy has no step, a path goes on from the learner's list."""
        # After a move, the last training belongs to other work: start from the project's needs.
        stayed = ~eligibility.histories.changed_project()
        states = (eligibility.histories.last() * stayed).astype(np.int64)
        policy = Policy(self._successors, self._worth, states, passed_over)
        paths = heads.copy()
        eligibility.extend(paths, Candidates.of_lines(listed * stayed[:, None, None]), True, policy)
        fallback.fill(eligibility, paths, True, policy)
        return paths
