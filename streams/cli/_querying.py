"""What the commands that read a state share."""

from datetime import UTC, datetime

from streams.cli._display import show_numbered
from trainrec_state.engine import Engine
from trainrec_state.messages import LearningPath, NextTrainings
from trainrec_state.store.metadata import LIVE


def query_time(engine: Engine, as_of: datetime | None) -> int:
    """The wall clock for a state that is served live, and otherwise its latest event's time."""
    return engine.now(as_of or (datetime.now(UTC) if engine.get(LIVE) else None))


def show_list(found: NextTrainings) -> None:
    rows = [(entry.title, entry.training_id, entry.reason) for entry in found.trainings]
    show_numbered(f"Next trainings for {found.learner_id}", rows, "Nothing is left to offer.")


def show_path(found: LearningPath) -> None:
    goal = found.goal
    aim = goal.role or ", ".join(goal.skills) or (goal.project_id and f"project {goal.project_id}")
    heading = f"Learning path for {found.learner_id}" + (f", towards {aim}" if aim else "")
    rows = [(step.title, step.id, step.reason) for step in found.steps]
    show_numbered(heading, rows, "Nothing is left to offer.")
