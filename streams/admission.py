"""The checks that every event passes on its way in, from a file, from Kafka or over HTTP."""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from trainrec_state.events import EVENT, MAX_DAYS_PLANNED, PLANNED_TYPES, AssessmentResult, Event
from trainrec_state.events import MAX_SECONDS_AHEAD as MAX_SECONDS_AHEAD
from trainrec_state.messages import DeadLetter, Source

MAX_EVENT_BYTES = 256 * 1024
# With all their texts at the longest, these fit. So does an answer with a few skills.
_ALWAYS_SMALL = frozenset(("training.completed", "resource.viewed", "project.changed"))
_FEW_SKILLS = 20
# The year is quicker to read than the time, and settles most of an import.
_STARTED_IN = time.gmtime().tm_year
_OVERSIZED_EXCERPT = 1024
# JSON can spell one byte as six, and a dead letter must fit Kafka's default limit of 1 MB.
_MAX_PAYLOAD = 128 * 1024


class Rejected(ValueError):
    """Why one event cannot be applied."""


def admit(raw: bytes | Mapping[str, Any]) -> Event:
    """Validate one event, given as JSON or as its fields, or raise `Rejected`."""
    try:
        if not isinstance(raw, bytes):
            event: Event = EVENT.validator.validate_python(raw)
        else:
            event = EVENT.validator.validate_json(within_size(raw))
    except ValidationError as error:
        raise Rejected(_describe(error)) from None
    fields = event.__dict__  # A model's attributes are several times slower to read.
    at, kind = fields["at"], fields["type"]
    if at.year >= _STARTED_IN and at.timestamp() > time.time() + MAX_SECONDS_AHEAD:
        if kind not in PLANNED_TYPES:
            raise Rejected(f"at: {at.isoformat()} is more than 24 hours in the future")
        if is_too_far_ahead(at):
            raise Rejected(f"at: {at.isoformat()} is more than a year in the future")
    return event if kind in _ALWAYS_SMALL else still_within_size(event)


def still_within_size(event: Event) -> Event:
    """Numbers spelled out and aliases replaced can make an event far larger than it came.

    A journal record is at most twice this size, so it fits Kafka's default limit of 1 MB.
    """
    if type(event) is not AssessmentResult or len(event.skills or ()) > _FEW_SKILLS:
        within_size(encode_event(event), "event, written out in full,")
    return event


def encode_event(event: Event) -> bytes:
    return event.__pydantic_serializer__.to_json(event, exclude_unset=True)


def within_size(raw: bytes, what: str = "event") -> bytes:
    if len(raw) > MAX_EVENT_BYTES:
        raise Rejected(f"the {what} is larger than the limit of {MAX_EVENT_BYTES:,} bytes")
    return raw


def is_too_far_ahead(planned: datetime) -> bool:
    return planned.timestamp() > time.time() + MAX_DAYS_PLANNED * 86_400


def dead_letter(source: Source, error: object, payload: bytes | str) -> DeadLetter:
    if len(payload) > _MAX_PAYLOAD:
        payload = payload[:_OVERSIZED_EXCERPT]
    text = payload.decode(errors="replace") if isinstance(payload, bytes) else payload
    return DeadLetter(source=source, error=str(error)[:1024], payload=text)


def _describe(error: ValidationError) -> str:
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:5]:
        # The first part of a location is the event's type.
        field = ".".join(map(str, problem["loc"][1:]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "union_tag_not_found":
            field, message = "type", "Field required"
        elif problem["type"] == "union_tag_invalid":
            field, message = "type", f"should be one of {problem['ctx']['expected_tags']}"
        problems.append(f"{field}: {message}" if field else message)
    return "; ".join(problems)
