"""Reading a request's query and body, within limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from typing import Annotated, TypeVar

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WithJsonSchema

from streams.web.replies import Refusal
from trainrec_state.audience import Audience, parse_audience
from trainrec_state.errors import TrainrecError

MAX_BODY_BYTES = 4 * 1024**2
MAX_ITEMS = 50_000
# A sender may be silent this long, and take ten times as long over a whole body.
MAX_SILENT_SECONDS = 30
JSON = "application/json"


class Input(BaseModel):
    model_config = ConfigDict(
        coerce_numbers_to_str=True, str_strip_whitespace=True, extra="forbid", defer_build=True
    )


def _read_audience(text: str) -> object:
    try:
        return msgspec.json.decode(text) if text.startswith("{") else parse_audience(text)
    except (TrainrecError, RecursionError) as error:
        raise ValueError(str(error)) from None


_AUDIENCE = "As in `country=FR|BE; role=Driver`, or as JSON where a value holds `=`, `|` or `;`."
AudienceText = Annotated[
    Audience,
    BeforeValidator(_read_audience),
    WithJsonSchema({"type": "string", "description": _AUDIENCE}),
]
Given = TypeVar("Given", bound=Input)
Piece = TypeVar("Piece")


def read_query(request: web.Request, model: type[Given]) -> Given:
    try:
        return model.model_validate(dict(request.query))
    except ValidationError as error:
        raise invalid_input(error) from None


async def read_fields(request: web.Request, model: type[Given]) -> Given:
    try:
        return model.model_validate_json(await read_body(request, [JSON]))
    except ValidationError as error:
        raise invalid_input(error) from None


async def read_body(request: web.Request, media_types: Collection[str]) -> bytes:
    """None of the types is one that a form on another site can send."""
    if request.content_type not in media_types:
        raise Refusal(415, f"the Content-Type should be {' or '.join(media_types)}")
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise _too_large()
    return await read_limited(request.content.readany)


async def read_limited(read: Callable[[], Awaitable[bytes]]) -> bytes:
    """Chunks arrive decompressed, so the limit holds for what they grow to."""
    body = bytearray()
    try:
        async with _within(10 * MAX_SILENT_SECONDS):
            while chunk := await next_in_time(read):
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise _too_large()
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise Refusal(400, "the body is cut short, or not encoded as its headers say") from None
    return bytes(body)


async def next_in_time(read: Callable[[], Awaitable[Piece]]) -> Piece:
    async with _within(MAX_SILENT_SECONDS):
        return await read()


@asynccontextmanager
async def _within(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Refusal(408, "the body came too slowly; send it again, in parts if need be") from None


def _too_large() -> Refusal:
    return Refusal(413, f"a body may have {MAX_BODY_BYTES:,} bytes at most; send it in parts")


def invalid_input(error: ValidationError) -> Refusal:
    problems = [
        ": ".join([*(str(part)[:80] for part in problem["loc"]), problem["msg"]]).replace(
            "Value error, ", ""
        )
        for problem in error.errors(include_url=False, include_input=False)[:5]
    ]
    return Refusal(400, "; ".join(problems))
