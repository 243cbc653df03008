"""Turns a statement into events: who, when and under which id."""

import re
from datetime import UTC, datetime
from hashlib import blake2b

import msgspec

from streams.admission import Rejected, admit
from streams.readers.dates import read_time
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Skipped
from streams.readers.xapi.meaning import Meaning, meanings_of
from streams.readers.xapi.statements import UUID, Statement, parse
from trainrec_state.events import Event

_BARE_SCHEME = re.compile(r"[a-z][a-z0-9+.-]{0,30}:/*", re.IGNORECASE)
_GROUP = Skipped("the actor is a group")
_ANONYMOUS = Skipped("the actor is anonymous")
_NOT_AN_ACTIVITY = Skipped("the object is not an activity")


def read_statement(statement: object, options: ReadOptions) -> list[Event] | Skipped:
    """Read one decoded statement, with aliases applied, or raise `Rejected`."""
    parsed = parse(statement)
    meanings = [_void(parsed)] if parsed.verb.word == "voided" else _learner_events(parsed, options)
    if isinstance(meanings[0], Skipped):
        return meanings[0]
    written_at = parsed.timestamp or parsed.stored
    common: dict[str, object] = {"at": _time(written_at, options)}
    if parsed.id:
        common["id"] = _statement_id(parsed.id)
    elif not written_at:
        # Read again, it would get another time and count twice.
        common["id"] = _content_id(parsed)
    return [options.aliases.apply(admit(one | common)) for one in meanings if isinstance(one, dict)]


def _void(statement: Statement) -> Meaning:
    """The actor is whoever voids, often an administrator, and is no part of the event."""
    if statement.object.object_type != "StatementRef":
        raise Rejected("object: a voiding statement's object must be a StatementRef")
    return {"type": "event.retracted", "event_id": _statement_id(statement.object.id)}


def _learner_events(statement: Statement, options: ReadOptions) -> list[Meaning]:
    if statement.actor.object_type == "Group":
        return [_GROUP]
    if statement.actor.is_anonymous:
        return [_ANONYMOUS]
    learner_id = statement.actor.learner_id
    # Open edX calls a problem with several parts a GroupActivity.
    if statement.object.object_type not in ("Activity", "GroupActivity"):
        return [_NOT_AN_ACTIVITY]
    if not statement.object.id:
        raise Rejected("object: an activity needs an id")
    if _BARE_SCHEME.fullmatch(statement.object.id.strip()):
        raise Rejected(
            f"object: the id {statement.object.id!r} names nothing. Set one in the course."
        )
    own_ids = options.aliases.trainings
    meanings = meanings_of(statement, lambda one: options.is_training(own_ids.get(one, one)))
    return [m if isinstance(m, Skipped) else m | {"learner_id": learner_id} for m in meanings]


def _time(text: str | None, options: ReadOptions) -> datetime:
    def is_day_first() -> bool:
        if options.day_first is None:
            raise Rejected(f"{text!r} should be in ISO 8601, as in 2024-03-23T14:30:00Z")
        return options.day_first

    if not text:  # An LRS would give it the time of arrival.
        return options.imported_at or datetime.now(UTC)
    try:
        return read_time(options.timezone, is_day_first, text.strip())
    except Rejected as error:
        raise Rejected(f"timestamp: {error}") from None


def _statement_id(text: str) -> str:
    return text.lower() if UUID.fullmatch(text) else text


def _content_id(statement: Statement) -> str:
    try:
        content = msgspec.json.encode(statement, order="sorted")
    except (UnicodeError, RecursionError) as error:
        raise Rejected(f"not an xAPI statement: {error}") from None
    return blake2b(content, digest_size=16).hexdigest()
