"""The messages that trainrec sends."""

from enum import StrEnum
from typing import ClassVar, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

LISTS, PATHS, NUDGES = "next-trainings", "learning-paths", "nudges"
LEARNER_TOPICS = LISTS, PATHS, NUDGES
NUDGE_LENGTH = 3


class Cause(StrEnum):
    """Why a message was sent. `backfill` is the import of history, which notifiers can skip."""

    BACKFILL = "backfill"
    COMPLETION = "completion"
    PROGRESS = "progress"
    OFF_PATH = "off_path"
    PATH_FINISHED = "path_finished"
    PROJECT_CHANGE = "project_change"
    ASSESSMENT = "assessment"
    FAILED_ASSESSMENT = "failed_assessment"
    NOT_READY = "not_ready"
    VIEW = "view"
    START = "start"
    PROFILE = "profile"
    GOAL = "goal"
    DISMISSAL = "dismissal"
    RETRACTION = "retraction"
    EXPIRY = "expiry"
    RETIREMENT = "retirement"
    CATALOG_CHANGE = "catalog_change"
    QUERY = "query"
    NUDGE = "nudge"
    FALLING_DUE = "falling_due"


class Message(BaseModel):
    model_config = ConfigDict(defer_build=True, protected_namespaces=())


class Assignment(Message):
    """The arm of an experiment that a learner is in."""

    experiment_id: str
    method: str


class LearnerMessage(Message):
    id: str = Field(description="A hash of the topic, learner, sequence and content.")
    learner_id: str
    sequence: int = Field(ge=0, description="Counts from 1 per learner and topic; 0 if not sent.")
    at: AwareDatetime = Field(description="The time of the event that set this message off.")
    cause: Cause
    model_version: str
    arm: Assignment | None = Field(None, exclude_if=lambda arm: arm is None)


class EntryBasis(Message):
    """The reason as data, from which it is worded anew whenever it is shown."""

    kind: str
    figure: int = 0
    about: str = Field("", description="The training, skill or day that the reason names.")


class Recommendation(Message):
    training_id: str
    title: str = Field(description="The id, where the catalogue has no title.")
    url: str | None
    score: float = Field(description="The method's score; 0 where a rule chose the training.")
    reason: str
    mandatory: bool = Field(description="It is required, or leads to something that is.")
    due_at: AwareDatetime | None = None
    basis: EntryBasis | None = None


class NextTrainings(LearnerMessage):
    """The trainings that a learner should consider next, best first."""

    topic: ClassVar[str] = LISTS
    trainings: list[Recommendation]


class EarlierNudge(Message):
    at: AwareDatetime
    training_ids: list[str]


class Nudge(LearnerMessage):
    """This person is worth disturbing now. A notifier can forward every one."""

    topic: ClassVar[str] = NUDGES
    at: AwareDatetime = Field(description="The time that it was made for.")
    trainings: list[Recommendation] = Field(min_length=1, max_length=NUDGE_LENGTH)
    earlier: list[EarlierNudge] = Field(description="Up to ten before it, the latest first.")


class Goal(Message):
    """What a path leads to. With no role and no skills it serves the project."""

    role: str | None
    skills: list[str]
    project_id: str | None


class PathStep(Message):
    kind: Literal["training", "question"]
    id: str
    title: str
    url: str | None
    reason: str
    mandatory: bool
    due_at: AwareDatetime | None = None
    skills: list[str] | None = Field(None, description="What a question tests.")
    basis: EntryBasis | None = None


class LearningPath(LearnerMessage):
    """The steps that remain of a learner's path, in the order to take them."""

    topic: ClassVar[str] = PATHS
    goal: Goal
    steps: list[PathStep]
    groups: list[str] | None = Field(
        None, description="The project's, when this was made.", exclude_if=lambda own: own is None
    )
    followed: bool = Field(
        False,
        exclude_if=lambda is_set: not is_set,
        description="Its steps are being taken in order.",
    )


class Source(Message):
    """A file and line, or a topic, partition and offset."""

    file: str | None = None
    line: int | None = None
    topic: str | None = None
    partition: int | None = None
    offset: int | None = None

    def __str__(self) -> str:
        if self.topic is not None:
            return f"{self.topic}[{self.partition}]@{self.offset}"
        return f"{self.file}:{self.line}"


class DeadLetter(Message):
    """Input that was rejected, with its place and the reason."""

    topic: ClassVar[str] = "dead-letters"
    source: Source
    error: str
    payload: str = Field(description="The input as text, cut short if it was oversized.")
