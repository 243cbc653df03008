"""What happens to one learner in the demo. The events are staged; the answers are the engine's."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from trainrec_state.engine import Engine
from trainrec_state.reports.projects import ProjectReport
from trainrec_state.reports.slices import finish

_CANDIDATES = 100
_ALL = 10_000


class Scene(NamedTuple):
    """`event` lacks only its learner and time."""

    caption: str
    event: dict[str, object]


def choose_learner(engine: Engine) -> str:
    """Someone a few trainings into a project, whose list is not just what the rules demand."""
    members = (one for project in _projects(engine) for one in project.members)
    settled = (one.learner_id for one in members if 3 <= one.completions <= 8)
    aimless = (one for one in settled if engine.reports.learner(one).goal is None)
    return max(
        islice(aimless, _CANDIDATES),
        key=lambda one: sum("took this next" in x.reason for x in engine.recommend(one).trainings),
    )


def introduce(engine: Engine, learner_id: str) -> str:
    learner = engine.reports.learner(learner_id)
    latest = engine.reports.training(_completed(engine, learner_id)[0])
    project = finish(engine.reports.project(learner.project_id or ""))
    return (
        f"{learner_id}, {learner.role} on {_describe(project)}, has finished "
        f"{learner.completions} trainings, lately “{latest.title}”"
    )


def scenes(engine: Engine, learner_id: str) -> Iterator[Scene]:
    """Each scene is made from the state that the one before it left."""
    step = next(step for step in engine.path(learner_id).steps if step.kind == "training")
    finished: dict[str, object] = {"type": "training.completed", "training_id": step.id}
    yield Scene(f"They finish “{step.title}”", finished)

    done = {*_completed(engine, learner_id)}
    old = finish(engine.reports.project(engine.reports.learner(learner_id).project_id or ""))
    new = max(_projects(engine), key=lambda other: _appeal(other, old, done))
    move = {"project_id": new.project_id, "ended_project_id": old.project_id}
    yield Scene(f"They move to {_describe(new)}", {"type": "project.changed", **move})

    # The skill with most trainings, of those that neither the learner nor their project has.
    catalog = engine.reports.catalog
    familiar = {catalog.training(one).group for one in done} | _groups(new)
    skills = [one.skills[0] for one in catalog.trainings.values() if one.group not in familiar]
    skill = max(sorted(set(skills)), key=skills.count)
    yield Scene(f"They set a goal: {skill}", {"type": "goal.set", "skills": [skill]})

    checks = [step.id for step in engine.path(learner_id).steps if step.kind == "question"]
    checks += sorted(name for name, one in catalog.questions.items() if skill in one.skills)
    yield Scene(
        f"They fail {checks[0]}, a check on {', '.join(catalog.questions[checks[0]].skills)}",
        {"type": "assessment.result", "question_id": checks[0], "score": 0},
    )


def _projects(engine: Engine) -> Iterator[ProjectReport]:
    """The largest first."""
    for found in finish(engine.reports.find_projects()).projects:
        yield finish(engine.reports.project(found.project_id))


def _completed(engine: Engine, learner_id: str) -> list[str]:
    """The latest first."""
    events = finish(engine.reports.history(learner_id, _ALL)).events
    return [event.training_id for event in events if event.type == "training.completed"]


def _groups(project: ProjectReport) -> set[str]:
    return {cover.group for cover in project.groups}


def _describe(project: ProjectReport) -> str:
    return f"project {project.project_id} ({', '.join(sorted(_groups(project)))})"


def _appeal(other: ProjectReport, own: ProjectReport, done: set[str]) -> tuple[bool, bool]:
    """A move shows most if it brings other groups and one mandatory training."""
    owed = {one.training_id for one in other.mandatory} - done
    return _groups(other).isdisjoint(_groups(own)), len(owed) == 1
