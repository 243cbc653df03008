"""What an orchestrator and Prometheus ask."""

from typing import Literal

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views


class Health(Reply):
    status: Literal["ok"]


class Readiness(Health):
    incidents: list[str] = Field(description="The kinds that are open. The console has the rest.")


async def get_liveness(views: Views, request: web.Request) -> web.Response:
    """Whether the process works. Restart it after a 503."""
    if problem := views.service.not_alive():
        raise Refusal(503, problem)
    return reply(Health(status="ok"))


async def get_readiness(views: Views, request: web.Request) -> web.Response:
    """Whether answers are up to date."""
    incidents = views.service.activity.open_incidents()
    if problem := views.service.not_ready():
        also = f"; open incidents: {', '.join(incidents)}" if incidents else ""
        raise Refusal(503, problem + also)
    return reply(Readiness(status="ok", incidents=incidents))


async def get_metrics(views: Views, request: web.Request) -> web.Response:
    """Metrics for Prometheus."""
    text = generate_latest(views.service.activity.registry)
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})
