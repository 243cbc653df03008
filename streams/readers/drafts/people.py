"""The rows of an HR export."""

from collections.abc import Sequence
from datetime import datetime

from streams.admission import is_too_far_ahead
from streams.readers.drafts.table import EARLIEST, Drafter, Drafts, Fields, OpenTable, present
from streams.readers.outcomes import Skipped
from streams.readers.statuses import is_out_of_use

_PROFILE = ("name", "email", "language", "manager_id")
_MAX_NAMED_STATUSES = 10
_DISTANT_LEAVING = Skipped("a leaving date more than a year ahead")


def people(table: OpenTable) -> Drafter:
    layout = table.layout
    columns = set(layout.columns)
    if columns & {"first_name", "last_name"}:
        columns.add("name")
    project_field = "project_id" if "project_id" in columns else "department"
    # A role belongs to an allocation, so without one only an attribute can hold it.
    as_attributes: list[str] = [field for field in ("department", "nudges") if field in columns]
    as_attributes += ["role"] if "role" in columns and project_field not in columns else []
    fields = [field for field in _PROFILE if field in columns]
    fields += [f"attributes.{key}" for key in dict.fromkeys([*as_attributes, *layout.attributes])]
    unknown_statuses: set[str] = set()

    def has_left(status: str | None) -> bool | None:
        if status is None:
            return None
        verdict = is_out_of_use(status, layout.heading("status"))
        is_new = verdict is None and status not in unknown_statuses
        if is_new and len(unknown_statuses) < _MAX_NAMED_STATUSES:
            unknown_statuses.add(status)
            table.notice(f"the status {status[:40]!r} is not taken to mean that a person has left.")
        return verdict

    def draft(values: Fields, _cells: Sequence[str]) -> Drafts:
        if name := full_name(values):
            values["name"] = name
        if project_field in values:
            values["project_id"] = values[project_field]
        person = {"learner_id": values.get("learner_id", "")}
        now = table.stamp()
        profile = {"type": "learner.upserted", "at": now, **person, **present(values, _PROFILE)}
        if attributes := present(values, as_attributes) | attributes_of(values):
            profile["attributes"] = attributes
        employment = _employment(values, has_left(values.get("status")), now)
        others = (one if isinstance(one, Skipped) else one | person for one in employment)
        if values.get("has_left") is False and columns & {"status", "left_at"}:
            profile["active"] = True
        # After an erasure a profile is kept only once a new start has brought the person back.
        return [*others, profile | {"fields": fields}]

    return draft


def full_name(values: Fields) -> str:
    parts = present(values, ("first_name", "last_name")).values()
    return " ".join(parts) if len(parts) == 2 else values.get("name") or " ".join(parts)


def attributes_of(values: Fields) -> dict[str, str]:
    prefix = "attributes."
    return {key[len(prefix) :]: value for key, value in values.items() if key.startswith(prefix)}


def _employment(values: Fields, status_says_left: bool | None, now: datetime) -> Drafts:
    """Also notes in `values` whether the person `has_left` by now."""
    started_at, left_at = values.get("started_at", now), values.get("left_at")
    # Before the first day that an event may have lie long careers, and the stand-ins for no date.
    if isinstance(started_at, datetime):
        started_at = max(started_at, EARLIEST)
    if isinstance(left_at, datetime) and left_at < EARLIEST:
        left_at = None
    start = {"type": "project.changed", "at": started_at, **present(values, ("project_id", "role"))}
    start["primary"] = True
    starts: Drafts = [start] if "project_id" in values and "started_at" in values else []
    if isinstance(started_at, str) or isinstance(left_at, str):  # The row is to be rejected.
        return [*starts, *([{"type": "learner.deactivated", "at": left_at}] if left_at else [])]

    notes: Drafts = []
    if left_at and is_too_far_ahead(left_at):
        notes = [] if left_at.year == 9999 else [_DISTANT_LEAVING]
        left_at = None
    is_rehired = left_at and "started_at" in values and left_at < started_at
    # HR systems keep the old leaving date of someone who came back.
    if is_rehired or (left_at and left_at <= now and status_says_left is False):
        left_at = None
    if status_says_left and not left_at and started_at <= now:
        left_at = now
    values["has_left"] = bool(left_at and left_at <= now)
    # The hire date says nothing of when they came to this project, so tonight's word counts too.
    if "project_id" in values and started_at <= now and not values["has_left"]:
        starts.append(start | {"at": now, "undated": True})
    if not left_at:
        return starts + notes
    leaving = {"type": "learner.deactivated", "at": left_at}
    # An earlier night's export may have said, after that date, that they were still here.
    leavings = [leaving] if left_at != now else []
    leavings += [leaving | {"at": now, "undated": True}] if values["has_left"] else []
    # Joining a project makes a learner active again.
    return [*(starts if started_at < left_at else ()), *leavings]
