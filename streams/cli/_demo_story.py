"""What happens to one learner in the demo. The events are staged; the answers are the engine's."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainrec_state.counts.definitions import TEAM_SIZE
from trainrec_state.engine import Engine
from trainrec_state.facts.learner import Learner

_CANDIDATES = 100


class Scene(NamedTuple):
    """`event` lacks only its learner and time."""

    caption: str
    event: dict[str, object]


def choose_learner(engine: Engine) -> Learner:
    """Someone a few trainings into a project, whose list is not just what the rules demand."""
    everyone = (learner for batch in engine.state.learner_batches() for learner in batch)
    settled = [
        learner
        for learner in everyone
        if learner.project and learner.goal is None and 3 <= len(learner.trainings()) <= 8
    ][:_CANDIDATES]
    lists = engine.recommender.lists(settled, engine.now(), None, None)
    figures = [sum("took this next" in entry.reason for entry in one.trainings) for one in lists]
    return settled[figures.index(max(figures))]


def introduce(engine: Engine, learner: Learner) -> str:
    vocabulary, catalog = engine.state.vocabulary, engine.state.catalog
    trainings = learner.trainings()
    latest = catalog.title(vocabulary.trainings.ids[trainings[-1]])
    return (
        f"{learner.id}, {vocabulary.roles.ids[learner.role]} on "
        f"{_describe(engine, vocabulary.projects.ids[learner.project])}, has finished "
        f"{len(trainings)} trainings, lately “{latest}”"
    )


def scenes(engine: Engine, learner_id: str) -> Iterator[Scene]:
    """Each scene is made from the state that the one before it left."""
    catalog = engine.state.catalog
    step = next(step for step in engine.path(learner_id).steps if step.kind == "training")
    finish: dict[str, object] = {"type": "training.completed", "training_id": step.id}
    yield Scene(f"They finish “{step.title}”", finish)

    learner = engine.learner(learner_id)
    old_project, new_project = _projects(engine, learner)
    yield Scene(
        f"They move to {_describe(engine, new_project)}",
        {"type": "project.changed", "project_id": new_project, "ended_project_id": old_project},
    )

    skill = _new_skill(engine, learner, new_project)
    yield Scene(f"They set a goal: {skill}", {"type": "goal.set", "skills": [skill]})

    checks = [step.id for step in engine.path(learner_id).steps if step.kind == "question"]
    checks += sorted(name for name, one in catalog.questions.items() if skill in one.skills)
    yield Scene(
        f"They fail {checks[0]}, a check on {', '.join(catalog.questions[checks[0]].skills)}",
        {"type": "assessment.result", "question_id": checks[0], "score": 0},
    )


def _describe(engine: Engine, project_id: str) -> str:
    return f"project {project_id} ({', '.join(engine.state.catalog.project(project_id).groups)})"


def _projects(engine: Engine, learner: Learner) -> tuple[str, str]:
    """The learner's project, and the largest with other groups and a mandatory training."""
    state = engine.state
    names, catalog = state.vocabulary.projects.ids, state.catalog
    own = catalog.project(names[learner.project])
    done = {state.vocabulary.trainings.ids[number] for number in learner.trainings()}
    sizes = state.counts[TEAM_SIZE].get(np.arange(len(names)))[:, 0].tolist()

    def appeal(number: int) -> tuple[bool, bool, int]:
        other = catalog.project(names[number])
        is_different = set(other.groups).isdisjoint(own.groups)
        return is_different, len(set(other.mandatory) - done) == 1, sizes[number]

    return names[learner.project], names[max(range(1, len(names)), key=appeal)]


def _new_skill(engine: Engine, learner: Learner, project_id: str) -> str:
    """The skill with most trainings, of those that neither the learner nor their project has."""
    catalog, ids = engine.state.catalog, engine.state.vocabulary.trainings.ids
    familiar = {catalog.training(ids[number]).group for number in learner.trainings()}
    familiar.update(catalog.project(project_id).groups)
    skills = [one.skills[0] for one in catalog.trainings.values() if one.group not in familiar]
    return max(sorted(set(skills)), key=skills.count)
