"""Listening, and what every request goes through."""

import logging
import os
import time

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from streams.live import Service
from streams.web import guards
from streams.web.replies import Problem, Refusal, reply
from trainrec_state.errors import TrainrecError, UnknownLearner

log = logging.getLogger(__name__)

DEFAULT_PORT = 8080


async def start_web(service: Service) -> web.AppRunner:
    """Listen until the runner's `cleanup`."""
    config = service.config
    guards.check_exposure(config)
    port = DEFAULT_PORT if config.port is None else config.port
    runner = web.AppRunner(_application(service), access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.TCPSite(runner, config.host, port).start()
    except OSError as error:
        await runner.cleanup()
        reason = os.strerror(error.errno) if (error.errno or 0) > 0 else error.strerror  # type: ignore[arg-type]
        raise TrainrecError(
            f"cannot listen on {config.host}:{port}: {reason}; choose another --port or --host"
        ) from None
    log.info("listening on %s", address_of(runner))
    return runner


def address_of(runner: web.AppRunner) -> str:
    host, port = runner.addresses[0][:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _application(service: Service) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guards.check_host(request, service.config)
            if request.path not in ("/healthz", "/readyz"):
                guards.check_site(request)
                guards.check_token(request, service.config)
            return await handler(request)
        except Refusal as refusal:
            return reply(Problem(str(refusal)), refusal.status, refusal.headers)
        except UnknownLearner as error:
            return reply(Problem(str(error)), 404)

    async def health(request: web.Request) -> web.Response:
        problem = service.not_alive() if request.path == "/healthz" else service.not_ready()
        return reply(Problem(problem), 503) if problem else reply({"status": "ok"})

    async def metrics(_: web.Request) -> web.Response:
        text = generate_latest(service.activity.registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def advice(request: web.Request) -> web.Response:
        engine, now = service.engine, time.time_ns() // 1000
        learner = engine.learner(request.match_info["learner_id"])
        if request.match_info["what"] == "path":
            return reply(engine.advisor.path(learner, now))
        return reply(engine.advisor.lists([learner], now, None, None)[0])

    app = web.Application(middlewares=[guarded])
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", health)
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/api/learners/{learner_id:[^/]+}/{what:next-trainings|path}", advice)
    return app
