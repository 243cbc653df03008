"""What the report of an experiment holds."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from trainrec_state.messages import Message

Verdict = Literal["control", "more", "fewer", "alike", "too_early", "unsettled"]
Status = Literal["planned", "running", "ended", "cancelled"]


class Point(Message):
    """An arm as it stood at one time."""

    at: datetime
    learners: int = Field(description="Everyone who was assigned, active or not.")
    completions_per_learner: float = Field(description="Courses completed for the first time.")
    lift: float | None = Field(description="Over the control, adjusted for earlier activity.")
    low: float | None = Field(description="The 95% interval holds however often it is read.")
    high: float | None


class ArmResult(Point):
    experiment_id: str
    method: str
    share: float
    verdict: Verdict
    sentence: str = ""
    learners_needed: int | None = Field(None, description="In all arms together.")
    weeks_needed: int | None = Field(None, description="More weeks, with these learners.")
    series: list[Point] = Field(description="By day at first, then by weeks. The last is now.")


class ExperimentResult(Message):
    experiment_id: str
    status: Status
    starts_at: datetime
    ends_at: datetime | None
    sentence: str
    notes: list[str]
    arms: list[ArmResult] = Field(description="The control first.")
