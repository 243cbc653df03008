"""What an operator can choose about the engine."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from trainrec_state.facts.fact import DAY, SECOND
from trainrec_state.methods import DEFAULT_METHOD
from trainrec_state.methods import METHODS as METHODS

MAX_LIST_LENGTH = 100


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: str = DEFAULT_METHOD
    list_length: int = Field(5, ge=1, le=MAX_LIST_LENGTH)
    path_length: int = Field(6, ge=0, le=50, description="Trainings in a path; 0 turns paths off.")
    planner: Literal["gain", "sarlr"] = "gain"
    discount: float = Field(0.9, ge=0, lt=1)
    keyphrases: Path | None = None
    backfill_days: float = Field(7, ge=0, le=36_500)
    nudge_days: float = Field(7, ge=0, le=365, description="Between nudges; 0 turns them off.")

    @property
    def nudge_period(self) -> int:
        return max(round(self.nudge_days * DAY), SECOND) if self.nudge_days else 0

    @field_validator("method")
    @classmethod
    def _is_known(cls, method: str) -> str:
        if method not in METHODS:
            raise ValueError(f"should be one of {', '.join(METHODS)}")
        return method
