"""Every kind of fact, declared once. A new event type is a model in events.py and a line here."""

from enum import Enum
from typing import Literal, NamedTuple, Self

import msgspec

from trainrec_state import events
from trainrec_state.facts.details import (
    Experiment,
    Move,
    ProfileUpsert,
    Project,
    Question,
    Rule,
    Shown,
    Training,
)
from trainrec_state.messages import Cause


class Declaration(NamedTuple):
    """`number` is stored, and means nothing else. The texts name fields of the event.

    Where an event type has several kinds, it is the one that `needs` most of the fields given.
    """

    number: int
    event: type[events.BaseEvent]
    object_field: str = ""
    cause: Cause = Cause.CATALOG_CHANGE
    # A marker names no learner, and is no part of the catalogue.
    subject: Literal["learner", "catalog", "marker"] = "learner"
    needs: tuple[str, ...] = ()
    value_field: str = ""
    has_skills: bool = False
    details: type[msgspec.Struct] | None = None
    keeps_id: bool = True
    # After an erasure, only such a fact brings the learner back.
    revives: bool = False
    # Among the facts of one instant, a lower turn comes first.
    turn: int = 0


def _record(
    number: int, event: type[events.BaseEvent], key: str, details: type[msgspec.Struct]
) -> Declaration:
    return Declaration(number, event, key, subject="catalog", details=details, keeps_id=False)


_MOVE = Declaration(0, events.ProjectChanged, "ended_project_id", Cause.PROJECT_CHANGE, turn=-2)
_UNDO = Declaration(9, events.EventRetracted, "event_id", Cause.RETRACTION, keeps_id=False)


class Kind(Enum):
    LEFT = _MOVE
    DEACTIVATED = Declaration(1, events.LearnerDeactivated, "", Cause.PROJECT_CHANGE, turn=-2)
    JOINED = _MOVE._replace(
        number=2,
        object_field="project_id",
        needs=("project_id",),
        details=Move,
        turn=-1,
        revives=True,
    )
    GOAL = Declaration(3, events.GoalSet, "role", Cause.GOAL, has_skills=True, revives=True)
    VIEWED = Declaration(
        4, events.ResourceViewed, "training_id", Cause.VIEW, value_field="fraction", revives=True
    )
    COMPLETED = Declaration(
        5, events.TrainingCompleted, "training_id", Cause.COMPLETION, revives=True
    )
    ANSWERED = Declaration(
        6,
        events.AssessmentResult,
        "question_id",
        Cause.ASSESSMENT,
        value_field="score",
        has_skills=True,
        revives=True,
    )
    DISMISSED = Declaration(7, events.TrainingDismissed, "training_id", Cause.DISMISSAL)
    STARTED = Declaration(15, events.TrainingStarted, "training_id", Cause.START, revives=True)
    PROFILE = Declaration(16, events.LearnerUpserted, "", Cause.PROFILE, details=ProfileUpsert)
    SHOWN = Declaration(18, events.RecommendationShown, "", Cause.BACKFILL, details=Shown, turn=-3)
    UNCOMPLETED = _UNDO._replace(number=8, object_field="training_id", keeps_id=True)
    RETRACTED = _UNDO._replace(subject="marker", needs=("event_id",))
    RETRACTED_OWN = _UNDO._replace(number=14, needs=("event_id", "learner_id"))
    ERASED = Declaration(10, events.LearnerErased, "", Cause.RETRACTION, "marker", keeps_id=False)
    TRAINING = _record(11, events.TrainingUpserted, "training_id", Training)
    PROJECT = _record(12, events.ProjectUpserted, "project_id", Project)
    QUESTION = _record(13, events.QuestionUpserted, "question_id", Question)
    RULE = _record(17, events.RuleUpserted, "rule_id", Rule)
    EXPERIMENT = _record(19, events.ExperimentUpserted, "experiment_id", Experiment)

    declared: Declaration

    def __new__(cls, number: int, *others: object) -> Self:
        kind = object.__new__(cls)
        kind._value_, kind.declared = number, Declaration._make((number, *others))
        return kind

    def __lt__(self, other: Self) -> bool:
        return (self.declared.turn, self.value) < (other.declared.turn, other.value)

    __hash__ = object.__hash__  # Enum's own is written in Python, and facts are hashed often.
