"""A path that follows the MDPs' optimal policy, within the business rules."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from trainrec_state.fallback import Fallback
from trainrec_state.knowledge import Knowledge
from trainrec_state.mdp import Values
from trainrec_state.methods.protocol import Evidence
from trainrec_state.model import Model
from trainrec_state.rules import Pick, Standing

# A step in one of the project's groups counts as this many times its worth.
_PROJECT_PREFERENCE = 3.0


class LookAhead:
    def __init__(self, knowledge: Knowledge, model: Model) -> None:
        self._knowledge = knowledge
        self._values = Values.of(model.parts.get("mdp"), knowledge.vocabulary.trainings)
        self._successors: dict[int, list[int]] = {}

    def plan(
        self,
        standing: Standing,
        listed: Sequence[Pick],
        fallback: Fallback,
        length: int,
        picks: dict[int, Pick],
        suits: Callable[[int], bool] | None = None,
    ) -> list[Pick]:
        """Extend `picks`. Where the policy has no step, go on from the learner's list."""
        learner = standing.learner
        project = learner.project
        groups = fallback.groups(project)
        state, last_project = learner.last_step()
        others: Iterator[Pick] = chain(listed, fallback.candidates(project))
        if project and project != last_project:
            # The last training belongs to other work, so start from what this project needs.
            state, others = 0, fallback.candidates(project)
        if suits:
            others = (pick for pick in others if suits(pick[0]))
        while len(picks) < length:
            steps = self._next_steps(state, groups)
            for training in filter(suits, steps) if suits else steps:
                if training not in standing.done and standing.lead_to(
                    picks, (training, 0.0, Evidence.NEXT, state, False)
                ):
                    break
            else:
                training = next((pick[0] for pick in others if standing.lead_to(picks, pick)), 0)
                if not training:
                    break
            state = training
        return list(picks.values())[:length]

    def _next_steps(self, state: int, groups: set[int]) -> list[int]:
        successors = self._successors.get(state)
        if successors is None:
            known = self._values.successors[state : state + 1].ravel().tolist()
            successors = self._successors[state] = [training for training in known if training]
        if not groups or not successors:
            return successors
        group_of = self._knowledge.traits.group[successors].tolist()
        worth = self._values.worth[state][self._values.successors[state] != 0].tolist()
        preferred = [
            -value * _PROJECT_PREFERENCE if group in groups else -value
            for value, group in zip(worth, group_of, strict=True)
        ]
        return [successors[place] for place in sorted(range(len(worth)), key=preferred.__getitem__)]
