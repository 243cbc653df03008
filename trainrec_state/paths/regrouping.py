"""What a change of a project's groups means for the paths that were planned before it."""

from collections.abc import Sequence

from trainrec_state.facts.learner import Learner
from trainrec_state.paths.goal_steps import chosen_trainings, leads_to_goal
from trainrec_state.store.sent import LastMessage, Step
from trainrec_state.store.state import State

# Each path's message carries these, so a project with very many names only its first.
_MAX_GROUPS = 20


def project_groups(state: State, learner: Learner) -> tuple[str, ...]:
    """Those that have trainings."""
    project = state.catalog.project(state.vocabulary.projects.ids[learner.project])
    known = state.columns.groups.numbers
    return tuple([group for group in project.groups if group in known][:_MAX_GROUPS])


def groups_served(state: State, steps: Sequence[Step]) -> tuple[str, ...]:
    """The last group with a step for the project's sake. It keeps one when only time has passed."""
    own = (step for step in steps if step.basis and step.basis.kind == "project_group")
    return tuple([state.catalog.training(step.id).group for step in own][-1:])


def new_groups(state: State, learner: Learner, sent: LastMessage | None) -> tuple[str, ...] | None:
    """None while the path holds. Otherwise the groups gained that it lacks, which are none if it
    only has steps in a group that the project has lost."""
    if (
        sent is None
        or sent.groups is None
        or sent.groups == (now := project_groups(state, learner))
    ):
        return None
    if learner.goal and leads_to_goal(sent.steps):
        return None
    held = {state.catalog.training(step.id).group for step in chosen_trainings(sent.steps)}
    gained = tuple(group for group in now if group not in sent.groups and group not in held)
    return gained if gained or held.intersection(sent.groups).difference(now) else None
