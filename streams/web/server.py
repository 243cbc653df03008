"""Listening, and what every request goes through."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from streams.service import Service
from streams.web import guards
from streams.web.api.statements import VERSION_HEADER, answering_version
from streams.web.api.sync import remove_uploads
from streams.web.inputs import JSON, MAX_SILENT_SECONDS
from streams.web.openapi import description
from streams.web.replies import Problem, Refusal, reply
from streams.web.routes import OPERATIONS, Operation
from streams.web.views import Views
from streams.web.xapi_paths import SPELLINGS, is_xapi
from trainrec_state.errors import NotFound, TrainrecError

log = logging.getLogger(__name__)

DEFAULT_PORT = 8080
# An id has up to 1,024 characters, and percent-encoding can spell one as twelve.
_MAX_URL_BYTES = 40_000
# Past aiohttp's 128, part of a burst of connections stays half open for up to a minute.
_BACKLOG = 1024
_PREPARING_SECONDS = 15
# Of how many people the figures are old, in a reply that was not to wait for them.
_BEHIND = "X-Trainrec-Behind"
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

_VIEWS = web.AppKey("views", Views)

# aiohttp logs a malformed request with its text, which may hold an id. The sender gets a 400.
_protocol_log = logging.getLogger(f"{__name__}.protocol")
_protocol_log.addFilter(
    lambda record: (
        not (
            record.exc_info
            and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError)
        )
    )
)


async def start_web(service: Service, *, expects_readers: bool = True) -> web.AppRunner:
    """Listen until the runner's `cleanup`.

    Where no readers are expected, the pages cost neither time nor memory until one comes.
    """
    config = service.config
    guards.check_exposure(config)
    remove_uploads(service.engine.folder)
    port = DEFAULT_PORT if config.port is None else config.port
    runner = web.AppRunner(
        _application(Views(service), expects_readers),
        access_log=None,
        keepalive_timeout=MAX_SILENT_SECONDS,  # It also ends a wait for headers.
        logger=_protocol_log,
        max_line_size=_MAX_URL_BYTES,
        shutdown_timeout=5,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, config.host, port, backlog=_BACKLOG).start()
    except (OSError, UnicodeError) as error:
        await runner.cleanup()
        code = getattr(error, "errno", None) or 0
        reason = os.strerror(code) if code > 0 else "no such host"
        raise TrainrecError(
            f"cannot listen on {config.host}:{port}: {reason}; choose another --port or --host"
        ) from None
    log.info("listening on %s", address_of(runner))
    return runner


async def console_prepared(runner: web.AppRunner) -> None:
    """Waits a while for that. Sooner, pages show their figures growing, under a banner."""
    with suppress(TimeoutError):
        await asyncio.wait_for(runner.app[_VIEWS].prepared.wait(), _PREPARING_SECONDS)


def address_of(runner: web.AppRunner) -> str:
    """Where a browser on this machine finds the console."""
    host, port = runner.addresses[0][:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _application(views: Views, expects_readers: bool) -> web.Application:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            guards.check_host(request, views.service.config)
            response = await handler(request)
        except Exception as error:
            response = _explain(error, request)
        response.headers.update(guards.HEADERS)
        if is_xapi(request.path):
            response.headers[VERSION_HEADER] = answering_version(request)
        return response

    app = web.Application(middlewares=[guarded])
    app[_VIEWS] = views
    for operation in OPERATIONS:
        # By default aiohttp matches no braces, which an id may hold.
        path = SPELLINGS.get(operation.path) or operation.path.replace("}", ":[^/]+}")
        app.router.add_route(operation.method, path, partial(_operate, views, operation))
    app.router.add_get("/openapi.json", partial(_send, JSON, msgspec.json.encode(description())))
    for path, file in _files_under(files("streams.web") / "static", "/static"):
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else path
            app.router.add_get(path, partial(_send, media_type, file.read_bytes()))
    app.cleanup_ctx.append(partial(_tending, views, expects_readers))
    return app


def _files_under(folder: Traversable, path: str) -> Iterator[tuple[str, Traversable]]:
    for one in folder.iterdir():
        own = f"{path}/{one.name}"
        yield from _files_under(one, own) if one.is_dir() else [(own, one)]


async def _operate(views: Views, operation: Operation, request: web.Request) -> web.Response:
    guards.check_site(request)
    if operation.needs_token:
        guards.check_token(request, views.service.config)
        guards.require(request, operation.right)
    views.forget_erased()
    if request.headers.get("Prefer") != "wait=0":
        return await operation.handler(views, request)
    response = await operation.handler(views.hurried(), request)
    response.headers[_BEHIND] = str(views.reports.roster.behind)
    return response


async def _send(media_type: str, body: bytes, request: web.Request) -> web.Response:
    return web.Response(body=body, content_type=media_type, charset="utf-8")


def _explain(error: Exception, request: web.Request) -> web.Response:
    if isinstance(error, Refusal):
        return reply(Problem(error=str(error)), error.status, error.headers)
    if isinstance(error, TrainrecError):
        return reply(Problem(error=str(error)), 404 if isinstance(error, NotFound) else 503)
    if isinstance(error, web.HTTPException):
        text = f"{error.reason.lower()}; /openapi.json lists the operations"
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        return reply(Problem(error=text), error.status, allowed)
    resource = request.match_info.route.resource
    log.error("%s %s failed", request.method, resource and resource.canonical, exc_info=error)
    return reply(Problem(error="an internal error; the service's log has its place"), 500)


async def _tending(
    views: Views, expects_readers: bool, app: web.Application
) -> AsyncIterator[None]:
    """Have each page ready for its first reader, and forget the erased even if nobody asks."""

    async def forget() -> None:
        while True:
            await asyncio.sleep(1)
            views.forget_erased()

    async def prepare() -> None:
        if not expects_readers:
            await views.is_in_use.wait()
        await asyncio.gather(views.keep_up(), views.finish(views.reports.impact(views.today())))

    tasks = [asyncio.create_task(job) for job in (prepare(), forget())]
    yield
    for task in tasks:
        task.cancel()
    views.close()
