"""Which steps of a path lead to the learner's goal."""

from collections.abc import Sequence

from trainrec_state.store.sent import Step

_FOR_A_GOAL = ("goal", "peer_path")


def leads_to_goal(steps: Sequence[Step]) -> bool:
    """Of a learner who has a goal."""
    return any(step.basis and step.basis.kind in _FOR_A_GOAL for step in steps)


def chosen_trainings(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.kind == "training" and not step.mandatory]
