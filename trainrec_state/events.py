"""The events that an LMS publishes."""

from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    model_validator,
)

from trainrec_state.audience import MAX_KEYS, Audience, Key
from trainrec_state.methods import METHODS

MAX_SECONDS_AHEAD = 24 * 3600
# HR systems know of a start or a leaving well before its day.
MAX_DAYS_PLANNED = 366
NO_METHOD = "none"
ARM_METHODS = (NO_METHOD, *METHODS)
PLANNED_TYPES = ("project.changed", "learner.deactivated")
Id = Annotated[str, Field(min_length=1, max_length=1024)]
Text = Annotated[str, Field(max_length=2048)]
Ids = Annotated[list[Id], Field(max_length=2000)]
Fraction = Annotated[float, Field(ge=0, le=1)]
# Anything earlier is an unset date or a number mistaken for one.
Time = Annotated[AwareDatetime, Field(ge=datetime(1971, 1, 1, tzinfo=UTC))]
PlannedTime = Annotated[
    Time, Field(description="RFC 3339 with an offset, or Unix time. From 1971 on.")
]
Days = Annotated[float, Field(ge=0, le=100_000)]
Language = Annotated[str, Field(max_length=100)]
Undated = Annotated[
    bool | None,
    Field(
        description="`at` is only when an export was read. If this held already, nothing changes."
    ),
]
Source = Annotated[Text | None, Field(description="The export that a sync took this from.")]
Effect = Literal["require", "promote", "restrict", "hide"]

TrainingField = Literal[
    "title",
    "description",
    "url",
    "group",
    "level",
    "channel",
    "language",
    "duration_minutes",
    "skills",
    "prerequisites",
    "valid_for_days",
    "course_id",
    "available_from",
    "available_until",
    "retired",
]
ProjectField = Literal["groups", "mandatory"]
ProfileField = Annotated[
    str, Field(pattern=r"^(name|email|language|manager_id|attributes(\..{1,100})?)$")
]


def _known_method(name: str) -> str:
    if name not in ARM_METHODS:
        raise ValueError(f"should be one of {', '.join(ARM_METHODS)}")
    return name


class _Fields(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False, defer_build=True
    )


class BaseEvent(_Fields):
    topic: ClassVar[str]

    at: Time
    id: Text | None = None


class TrainingCompleted(BaseEvent):
    """A learner finished a training. A repeat renews its validity."""

    topic = "completions"
    type: Literal["training.completed"] = "training.completed"
    learner_id: Id
    training_id: Id
    undated: Undated = None


class TrainingStarted(BaseEvent):
    """A learner is enrolled in a training, or under way."""

    topic = "learner-actions"
    type: Literal["training.started"] = "training.started"
    learner_id: Id
    training_id: Id
    undated: Undated = None


class ProjectChanged(BaseEvent):
    """A learner joined `project_id`, left `ended_project_id`, or with neither is on no project."""

    topic = "project-changes"
    type: Literal["project.changed"] = "project.changed"
    learner_id: Id
    project_id: Id | None
    role: Text | None = None
    ended_project_id: Id | None = None
    primary: bool | None = Field(None, description="Joining ends their last primary allocation.")
    undated: Undated = None


class AssessmentResult(BaseEvent):
    """A learner answered a question. Without `passed`, a score of 0.5 or more passes."""

    topic = "assessment-results"
    type: Literal["assessment.result"] = "assessment.result"
    learner_id: Id
    question_id: Id
    score: Fraction
    skills: Ids | None = None
    passed: bool | None = None


class ResourceViewed(BaseEvent):
    """A learner watched or read a fraction of a training."""

    topic = "learner-actions"
    type: Literal["resource.viewed"] = "resource.viewed"
    learner_id: Id
    training_id: Id
    fraction: Fraction


class GoalSet(BaseEvent):
    """A learner aims at a role or at skills. An empty list of skills clears the goal."""

    topic = "learner-actions"
    type: Literal["goal.set"] = "goal.set"
    learner_id: Id
    role: Id | None = None
    skills: Ids | None = None

    @model_validator(mode="after")
    def _names_a_goal(self) -> Self:
        if self.role is None and self.skills is None:
            raise ValueError("give role or skills")
        return self


class TrainingDismissed(BaseEvent):
    """A learner does not want to be offered a training."""

    topic = "learner-actions"
    type: Literal["training.dismissed"] = "training.dismissed"
    learner_id: Id
    training_id: Id


class RecommendationShown(BaseEvent):
    """A learner really saw these trainings recommended."""

    topic = "learner-actions"
    type: Literal["recommendation.shown"] = "recommendation.shown"
    learner_id: Id
    training_ids: Ids
    message_id: Text | None = None
    reasons: Ids | None = Field(None, description="Each entry's `basis.kind`, in the same order.")


class EventRetracted(BaseEvent):
    """Undoes the events with `event_id`, or a learner's completions of a training up to `at`.

    With a `learner_id`, it undoes only that learner's.
    """

    topic = "learner-actions"
    type: Literal["event.retracted"] = "event.retracted"
    event_id: Id | None = None
    learner_id: Id | None = None
    training_id: Id | None = None

    @model_validator(mode="after")
    def _names_a_target(self) -> Self:
        if self.event_id is None and (self.learner_id is None or self.training_id is None):
            raise ValueError("give event_id, or both learner_id and training_id")
        return self


class LearnerUpserted(BaseEvent):
    """Replaces a learner's profile, or only its `fields`, where `attributes.NAME` is one attribute.

    With `fallback`, a value is used only where no other upsert gives one.
    """

    topic = "learner-actions"
    type: Literal["learner.upserted"] = "learner.upserted"
    learner_id: Id
    name: Text | None = None
    email: Annotated[str, Field(max_length=320)] | None = None
    language: Language | None = None
    manager_id: Id | None = None
    attributes: Annotated[dict[Key, Text], Field(max_length=MAX_KEYS)] | None = None
    active: bool | None = Field(None, description="True brings a leaver back.")
    fields: Annotated[list[ProfileField], Field(max_length=100)] | None = None
    fallback: bool | None = None


class LearnerDeactivated(BaseEvent):
    """A leaver: their counts stay, their allocations close, and their messages stop."""

    topic = "learner-actions"
    type: Literal["learner.deactivated"] = "learner.deactivated"
    learner_id: Id
    undated: Undated = None


class LearnerErased(BaseEvent):
    """Removes all of a learner's events up to `at`, whenever they arrive."""

    topic = "learner-actions"
    type: Literal["learner.erased"] = "learner.erased"
    learner_id: Id


class TrainingUpserted(BaseEvent):
    """Replaces a training's catalogue record, or only its `fields`.

    With `fallback`, a value is used only where no other upsert gives one.
    """

    topic = "catalog"
    type: Literal["training.upserted"] = "training.upserted"
    training_id: Id
    title: Text | None = None
    url: Text | None = None
    group: Text | None = None
    level: Text | None = None
    channel: Text | None = None
    duration_minutes: Annotated[float, Field(ge=0)] | None = None
    skills: Ids | None = None
    prerequisites: Ids | None = None
    valid_for_days: Annotated[float, Field(gt=0, le=100_000)] | None = None
    retired: bool | None = None
    description: Annotated[str, Field(max_length=20_000)] | None = None
    language: Language | None = None
    course_id: Id | None = None
    available_from: PlannedTime | None = None
    available_until: PlannedTime | None = None
    fields: Annotated[list[TrainingField], Field(max_length=100)] | None = None
    fallback: bool | None = None
    source: Source = None


class ProjectUpserted(BaseEvent):
    """Replaces a project's groups and mandatory trainings, or only its `fields`."""

    topic = "catalog"
    type: Literal["project.upserted"] = "project.upserted"
    project_id: Id
    groups: Ids | None = None
    mandatory: Ids | None = None
    fields: Annotated[list[ProjectField], Field(max_length=100)] | None = None
    source: Source = None


class QuestionUpserted(BaseEvent):
    """Replaces the skills that a question tests."""

    topic = "catalog"
    type: Literal["question.upserted"] = "question.upserted"
    question_id: Id
    skills: Ids


class RuleUpserted(BaseEvent):
    """Replaces a rule about trainings for an audience. With no `training_ids`, the rule ends."""

    topic = "catalog"
    type: Literal["rule.upserted"] = "rule.upserted"
    rule_id: Id
    effect: Effect
    training_ids: Ids
    audience: Audience | None = None
    starts_at: PlannedTime | None = None
    ends_at: PlannedTime | None = None
    due_at: PlannedTime | None = None
    due_days: Days | None = None
    renew_days: Days | None = None
    source: Source = None


class Arm(_Fields):
    method: Annotated[str, AfterValidator(_known_method)] = Field(
        description="Any method, or `none`, which offers only what is required."
    )
    share: Annotated[float, Field(gt=0, le=1_000_000)]


class ExperimentUpserted(BaseEvent):
    """Replaces an experiment. The first arm is the control. With no `arms`, the experiment ends.

    Shares that add up to less than 1 leave the other learners out. Larger ones are weights.
    """

    topic = "catalog"
    type: Literal["experiment.upserted"] = "experiment.upserted"
    experiment_id: Id
    arms: Annotated[list[Arm], Field(max_length=50)]
    starts_at: PlannedTime
    ends_at: PlannedTime | None = None


Event = (
    TrainingCompleted
    | TrainingStarted
    | ProjectChanged
    | AssessmentResult
    | ResourceViewed
    | GoalSet
    | TrainingDismissed
    | RecommendationShown
    | EventRetracted
    | LearnerUpserted
    | LearnerDeactivated
    | LearnerErased
    | TrainingUpserted
    | ProjectUpserted
    | QuestionUpserted
    | RuleUpserted
    | ExperimentUpserted
)
EVENT_TYPES: tuple[type[Event], ...] = get_args(Event)
# A cache of values would go on holding the ids and names of those who have been erased.
EVENT: TypeAdapter[Event] = TypeAdapter(
    Annotated[Event, Field(discriminator="type")],
    config=ConfigDict(defer_build=True, cache_strings="keys"),
)
