"""JSON replies, and errors as JSON."""

from collections.abc import Mapping

import msgspec
from aiohttp import web
from more_itertools import chunked
from pydantic import BaseModel
from pydantic_core import to_json

from streams.web.pacing import paced
from trainrec_state.messages import Message

_ROWS_AT_ONCE = 200
_encode = msgspec.json.Encoder().encode


class Reply(Message):
    """What an operation returns. The OpenAPI description is generated from these."""


class Problem(Reply):
    """Why a request failed."""

    error: str


class Refusal(Exception):
    def __init__(self, status: int, error: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(error)
        self.status = status
        self.headers = headers


def reply(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> web.Response:
    body = value.model_dump_json().encode() if isinstance(value, BaseModel) else _encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


async def long_reply(report: BaseModel) -> web.Response:
    """For a report whose lists can be so long that encoding them at once would stall the stream."""
    long = {
        name: rows for name, rows in report if isinstance(rows, list) and len(rows) > _ROWS_AT_ONCE
    }
    fields = report.model_dump(mode="json", exclude=set(long))
    for name, rows in long.items():
        pieces = paced(chunked(rows, _ROWS_AT_ONCE), is_fair=True)
        encoded = [to_json(some)[1:-1] async for some in pieces]
        fields[name] = msgspec.Raw(b"[%b]" % b",".join(encoded))
    return reply(fields)
