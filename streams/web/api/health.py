"""What an orchestrator, Prometheus and an open console ask."""

from datetime import datetime
from typing import Literal

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from streams.web.replies import Refusal, Reply, reply
from streams.web.views import Views
from trainrec_state.store.metadata import IMPORT_ZONE


class Health(Reply):
    status: Literal["ok"]


class Readiness(Health):
    incidents: list[str] = Field(description="The kinds that are open. The console has the rest.")


class Status(Reply):
    now: datetime = Field(description="By the service's clock.")
    not_ready: str | None = Field(description="Why answers may be out of date.")
    timezone: str | None = Field(description="The last that an import was given.")


async def get_status(views: Views, request: web.Request) -> web.Response:
    """What the console shows on every page."""
    not_ready, zone = views.service.not_ready(), views.engine.get(IMPORT_ZONE)
    return reply(Status(now=views.today(), not_ready=not_ready, timezone=zone))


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
