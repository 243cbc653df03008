"""What a token may do."""

from aiohttp import web

from streams.web.guards import RIGHTS, Right
from streams.web.replies import Reply, reply
from streams.web.views import Views


class Access(Reply):
    rights: list[Right]


async def get_access(views: Views, request: web.Request) -> web.Response:
    """Whether the token only reads, or may also send events and manage the service."""
    return reply(Access(rights=request[RIGHTS]))
