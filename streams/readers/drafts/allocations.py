"""The rows of a table of allocations."""

from collections.abc import Sequence
from datetime import datetime

from streams.admission import is_too_far_ahead
from streams.readers.drafts.table import MICROSECOND, BadDrafts, Drafter, Drafts, Fields, OpenTable
from streams.readers.outcomes import Skipped

_DISTANT_END = Skipped("an allocation's end more than a year ahead")


def allocations(_table: OpenTable) -> Drafter:
    return _start_and_end


def _start_and_end(values: Fields, _cells: Sequence[str]) -> Drafts:
    started_at, ended_at = values.get("started_at"), values.get("ended_at")
    project_id = values.get("project_id")
    common = {"type": "project.changed", "learner_id": values.get("learner_id", "")}
    start = common | {"project_id": project_id}
    if started_at:
        start["at"] = started_at
    if "role" in values:
        start["role"] = values["role"]
    if ended_at is None or project_id is None:
        return [start]
    end = common | {"at": ended_at, "project_id": None, "ended_project_id": project_id}
    if isinstance(started_at, datetime) and isinstance(ended_at, datetime):
        if ended_at < started_at:
            raise BadDrafts("the allocation ends before it starts", [start, end])
        if is_too_far_ahead(ended_at):
            return [start, _DISTANT_END]
        if ended_at == started_at:
            # At one instant an end sorts first, and would close nothing.
            end["at"] = ended_at + MICROSECOND
    return [start, end]
