"""The writing half of an LRS's statement resource, so that an LMS or an LRS can forward to it."""

import re
import uuid
from codecs import BOM_UTF8

import msgspec
from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from streams.admission import Rejected, dead_letter, within_size
from streams.readers import Skipped, xapi
from streams.readers.payloads import NOT_JSON
from streams.web.api.events import Posted, document_items, live_reading, within_limit
from streams.web.inputs import JSON, Input, next_in_time, read_body, read_limited
from streams.web.pacing import paced
from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.messages import Source

VERSION_HEADER = "X-Experience-API-Version"
REJECTED_HEADER = "X-Trainrec-Rejected"
WITH_ATTACHMENTS = "multipart/mixed"
_VERSIONS = ("1.0.3", "2.0.0")
_PLACES_NAMED = 100


class About(Reply):
    version: list[str]


class StatementQuery(Input):
    statementId: str | None = None


async def get_about(views: Views, request: web.Request) -> web.Response:
    """The versions of xAPI that are understood."""
    return reply(About(version=list(_VERSIONS)))


async def post_statements(views: Views, request: web.Request) -> web.Response:
    """Forward one xAPI statement or an array. The reply holds their ids, in order.

    Unlike an LRS, this keeps the sound statements of a batch that holds bad ones. The header
    `X-Trainrec-Rejected` then lists the places of the first 100 bad ones.
    """
    items = await document_items(views, request, await _body(request))
    ids, posted = await _take(views, request, within_limit(items))
    places = ",".join(str(letter.source.line) for letter in posted.letters[:_PLACES_NAMED])
    return reply(ids, headers={REJECTED_HEADER: places} if places else None)


async def put_statement(views: Views, request: web.Request) -> web.Response:
    """Forward one xAPI statement, under the id in `statementId` or in the statement."""
    body = await _body(request)
    await _take(views, request, [(1, body)], request.query.get("statementId"))
    return web.Response(status=204)


def answering_version(request: web.Request) -> str:
    return _VERSIONS[request.headers.get(VERSION_HEADER, "").startswith("2")]


async def _body(request: web.Request) -> bytes:
    # The standard requires the header, but not every forwarder sends it.
    if not re.fullmatch(r"[12]\.0(\.\d+)?", request.headers.get(VERSION_HEADER, "1.0")):
        raise Refusal(400, f"{VERSION_HEADER} should be {' or '.join(_VERSIONS)}")
    if request.content_type != WITH_ATTACHMENTS:
        return (await read_body(request, [JSON, WITH_ATTACHMENTS])).removeprefix(BOM_UTF8)
    try:
        first = await next_in_time((await request.multipart()).next)
        if isinstance(first, BodyPartReader):
            return await read_limited(first.read_chunk)
    except (ValueError, AssertionError, HttpProcessingError):
        pass
    raise Refusal(400, "the first part of a multipart body should hold the statements")


async def _take(
    views: Views, request: web.Request, items: list[tuple[int, bytes]], put_id: str | None = None
) -> tuple[list[str], Posted]:
    ids, posted, options = [], Posted(), live_reading(views)
    async for place, raw in paced(items):
        statement: dict[str, object] = {}
        try:
            statement = _decode(raw)
            statement["id"] = _identify(statement, raw, put_id)
            reading = xapi.read_statement(statement, options)
            posted.add([reading] if isinstance(reading, Skipped) else reading)
        except Rejected as error:
            source = Source(file=f"{request.method} {request.path}", line=place)
            posted.add([dead_letter(source, error, raw)])
        own_id = statement.get("id")
        ids.append(own_id if isinstance(own_id, str) else str(uuid.uuid4()))
    await posted.submit(views)
    if posted.is_all_rejected:
        raise Refusal(400, f"statement 1: {posted.letters[0].error}")
    return ids, posted


def _decode(raw: bytes) -> dict[str, object]:
    try:
        return msgspec.json.decode(within_size(raw, "statement"), type=dict[str, object])
    except NOT_JSON as error:
        raise Rejected(f"not an xAPI statement: {error}") from None


def _identify(statement: dict[str, object], raw: bytes, put_id: str | None) -> object:
    if own_id := statement.get("id"):
        if put_id and str(own_id).lower() != put_id.lower():
            raise Rejected("id: differs from statementId")
        return own_id
    if put_id:
        return put_id
    # With a time of its own, the same text again is a retry, and must not count twice.
    if statement.get("timestamp") or statement.get("stored"):
        return str(uuid.uuid5(uuid.NAMESPACE_OID, raw.strip().decode()))
    return str(uuid.uuid4())
