"""Who may ask: the tokens, and the checks that keep other sites' pages out."""

import base64
import hmac
from ipaddress import ip_address
from typing import Literal, get_args

from aiohttp import web

from streams.config import Config
from streams.web.replies import Refusal
from streams.web.xapi_paths import is_xapi
from trainrec_state.errors import TrainrecError

Right = Literal["read", "send", "manage"]
ALL_RIGHTS: tuple[Right, ...] = get_args(Right)
RIGHTS = web.RequestKey("rights", tuple)
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Server": "trainrec",
    "X-Content-Type-Options": "nosniff",
}


def check_exposure(config: Config) -> None:
    if config.token is None and not _is_loopback(config.host):
        raise TrainrecError(
            f"other machines could reach {config.host}, so it needs a token: set TRAINREC_TOKEN "
            "to a secret of 16 characters or more"
        )


def check_host(request: web.Request, config: Config) -> None:
    """A site can point its own name at 127.0.0.1. With a token that gains it nothing."""
    if config.token is not None:
        return
    host = request.headers.get("Host", "localhost")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not _is_loopback(name):
        raise Refusal(403, "without a token, the Host header must be localhost or 127.0.0.1")


def check_site(request: web.Request) -> None:
    """Browsers say where a request comes from; older ones only in `Origin`."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site is not None:
        is_own = site in ("same-origin", "none")
    else:
        is_own = origin is None or origin.partition("://")[2] == request.headers.get("Host")
    if not is_own:
        raise Refusal(403, "pages on other sites may not use this API")


def check_token(request: web.Request, config: Config) -> None:
    """Note what the request may do."""
    request[RIGHTS] = ALL_RIGHTS
    if config.token is None:
        return
    given = _given_token(request)
    tokens = (
        (config.token, ALL_RIGHTS),
        (config.read_token, ("read",)),
        (config.send_token, ("send",)),
    )
    for token, rights in tokens:
        if token and hmac.compare_digest(given, token.get_secret_value().encode()):
            request[RIGHTS] = rights
            return
    # A Basic challenge makes a browser open its own dialog over the console's.
    scheme = "Basic" if is_xapi(request.path) else "Bearer"
    problem = "give the token, as `Authorization: Bearer TOKEN` or as the Basic password"
    raise Refusal(401, problem, {"WWW-Authenticate": f'{scheme} realm="trainrec"'})


def require(request: web.Request, right: Right) -> None:
    if right not in request[RIGHTS]:
        may = "read" if "read" in request[RIGHTS] else "send events"
        raise Refusal(403, f"this token may only {may}")


def _given_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    given = credentials.strip().encode(errors="surrogateescape")
    if scheme.lower() == "basic":
        try:
            return base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return b""
    return given if scheme.lower() == "bearer" else b""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
