"""JSON replies, and errors as JSON."""

from collections.abc import Mapping

import msgspec
from aiohttp import web
from pydantic import BaseModel

from trainrec_state.messages import Message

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
