"""Reads one Kafka message or one line of JSON: our events or xAPI statements, alone or listed."""

from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress

import msgspec

from streams.admission import MAX_EVENT_BYTES, Rejected, admit, dead_letter
from streams.readers import xapi
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from trainrec_state.messages import Source

NOT_JSON = (msgspec.DecodeError, UnicodeError, RecursionError)


class _StatementResult(msgspec.Struct):
    """What an LRS returns. Any other object is a single item."""

    statements: list[msgspec.Raw] | None = None


_BATCH: msgspec.json.Decoder[list[msgspec.Raw] | _StatementResult] = msgspec.json.Decoder(
    list[msgspec.Raw] | _StatementResult
)


def read_payload(raw: bytes, source: Source, options: ReadOptions) -> list[Outcome]:
    """Each item that is rejected becomes a dead letter of its own, and the rest are read."""
    return read_json(raw, lambda: source, options)


def read_json(raw: bytes, locate: Callable[[], Source], options: ReadOptions) -> list[Outcome]:
    """As `read_payload`, for a caller that would rather not build a `Source` for sound input."""
    if raw.find(b'"verb"') < 0:  # Most likely one of our events, which need be decoded only once.
        try:
            return [options.aliases.apply(admit(raw))]
        except Rejected:
            pass
    raw = raw.removeprefix(BOM_UTF8)
    with suppress(*NOT_JSON):  # Admission says what is wrong with it.
        if (items := batch_items(raw)) is not None:
            return [one for item in items for one in read_item(bytes(item), locate, options)]
    return read_item(raw, locate, options)


def batch_items(raw: bytes) -> list[msgspec.Raw] | None:
    """The items of an array or of an LRS's result; None for a single object."""
    batch = _BATCH.decode(raw)
    return batch if isinstance(batch, list) else batch.statements


def read_item(raw: bytes, locate: Callable[[], Source], options: ReadOptions) -> list[Outcome]:
    try:
        if statement := _as_statement(raw):
            reading = xapi.read_statement(statement, options)
            return [reading] if isinstance(reading, Skipped) else [*reading]
        return [options.aliases.apply(admit(raw))]
    except Rejected as error:
        return [dead_letter(locate(), error, raw)]


def _as_statement(raw: bytes) -> object:
    try:
        value = msgspec.json.decode(raw) if len(raw) <= MAX_EVENT_BYTES else None
    except NOT_JSON:
        return None
    return value if xapi.is_statement(value) else None
