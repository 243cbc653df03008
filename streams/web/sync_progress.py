"""How far a service's sync has come."""

from typing import Literal

from pydantic import Field

from streams.web.replies import Reply


class SyncProgress(Reply):
    stage: Literal["idle", "uploading", "comparing", "applying", "recommending"] = "idle"
    done: int = Field(0, description="The events that have been applied.")
    total: int = 0
