"""Reads one Kafka message or one line of JSON: our events or xAPI statements, alone or listed."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

import msgspec

from streams.admission import MAX_EVENT_BYTES, Rejected, admit, dead_letter
from streams.readers import xapi
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from streams.readers.xapi.replays import Replays
from trainrec_state.messages import Source

NOT_JSON = (msgspec.DecodeError, UnicodeError, RecursionError)
# A long array of smaller items is refused whole, or its dead letters would dwarf it.
_LEAST_EVENT_BYTES = 40
_FEW_ITEMS = 1000
_VOIDED = Skipped("a statement that the LRS has voided")


class _StatementResult(msgspec.Struct):
    """What an LRS returns. Any other object is a single item."""

    statements: list[msgspec.Raw] | None = None


_BATCH: msgspec.json.Decoder[list[msgspec.Raw] | _StatementResult] = msgspec.json.Decoder(
    list[msgspec.Raw] | _StatementResult
)


def read_payload(raw: bytes, source: Source, options: ReadOptions) -> list[Outcome]:
    """Each item that is rejected becomes a dead letter of its own, and the rest are read."""
    return read_json(raw, lambda: source, options)


def read_json(
    raw: bytes, locate: Callable[[], Source], options: ReadOptions, replays: Replays | None = None
) -> list[Outcome]:
    """As `read_payload`, for a caller that would rather not build a `Source` for sound input."""
    if own := _own_event(raw, options):
        return own
    raw = raw.removeprefix(BOM_UTF8)
    try:
        items = batch_items(raw)
    except NOT_JSON:
        items = None  # Admission says what is wrong with it.
    except Rejected as error:
        return [dead_letter(locate(), error, raw)]
    return [
        one
        for item in ([raw] if items is None else map(bytes, items))
        for one in read_item(item, locate, options, replays)
    ]


def batch_items(raw: bytes) -> list[msgspec.Raw] | None:
    """The items of an array or of an LRS's result; None for a single object."""
    batch = _BATCH.decode(raw)
    items = batch if isinstance(batch, list) else batch.statements
    if items and len(items) > max(_FEW_ITEMS, len(raw) // _LEAST_EVENT_BYTES):
        raise Rejected(f"an array of {len(items):,} items that are too small to be events")
    return items


def read_item(
    raw: bytes, locate: Callable[[], Source], options: ReadOptions, replays: Replays | None = None
) -> list[Outcome]:
    if own := _own_event(raw, options):
        return own
    try:
        value = _decoded(raw)
        if "type" not in value and xapi.is_statement(value.get("statement")):
            # Learning Locker exports each statement inside a record of its own.
            if value.get("voided") is True:
                return [_VOIDED]
            value = value["statement"]
        if xapi.is_statement(value):
            reading = xapi.read_statement(value, options)
            if isinstance(reading, Skipped):
                return [reading]
            is_timed = "timestamp" in value or "stored" in value
            return [*map(replays.sift, reading)] if replays and is_timed else [*reading]
        if "type" not in value and (cause := _foreign_format(value)):
            raise Rejected(cause)
        return [options.aliases.apply(admit(raw))]
    except Rejected as error:
        return [dead_letter(locate(), error, raw)]


def _own_event(raw: bytes, options: ReadOptions) -> list[Outcome] | None:
    """Most input is one of our events, which need be decoded only once."""
    try:
        return None if raw.find(b'"verb"') >= 0 else [options.aliases.apply(admit(raw))]
    except Rejected:
        return None


def _decoded(raw: bytes) -> dict[str, Any]:
    """Empty for what is no JSON object. Admission says what is wrong with that."""
    try:
        value = msgspec.json.decode(raw) if len(raw) <= MAX_EVENT_BYTES else None
    except NOT_JSON:
        return {}
    return value if isinstance(value, dict) else {}


def _foreign_format(value: dict[str, Any]) -> str | None:
    metadata = value.get("metadata")
    if isinstance(metadata, dict) and "event_name" in metadata:
        name = "a Canvas Live Event"
    elif "sensor" in value and "data" in value:
        name = "a Caliper envelope"
    else:
        return None
    return f"{name} is not read. Send a trainrec event or an xAPI statement, or export a report."
