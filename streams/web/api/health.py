"""What an orchestrator and Prometheus ask."""

from typing import Literal

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views


class Health(Reply):
    status: Literal["ok"]


async def get_liveness(views: Views, request: web.Request) -> web.Response:
    """Whether the process works. Restart it after a 503."""
    return _health(views.service.not_alive())


async def get_readiness(views: Views, request: web.Request) -> web.Response:
    """Whether answers are up to date."""
    return _health(views.service.not_ready())


async def get_metrics(views: Views, request: web.Request) -> web.Response:
    """Metrics for Prometheus."""
    text = generate_latest(views.service.activity.registry)
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})


def _health(problem: str | None) -> web.Response:
    if problem:
        raise Refusal(503, problem)
    return reply(Health(status="ok"))
