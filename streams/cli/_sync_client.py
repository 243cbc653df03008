"""Sends a sync's files to a running `serve` or worker."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import aiohttp
from pydantic import SecretStr, ValidationError
from yarl import URL

from streams.cli._display import printable
from streams.readers import ReadOptions
from streams.readers.opening import naming_failures, rereadable
from streams.readers.option_texts import TableOptions
from streams.readers.sync.report import SyncReport, SyncRequest
from streams.web.replies import Problem
from trainrec_state.errors import TrainrecError

# A first import is answered only when all of it is in, which can take many minutes.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=4 * 3600)


async def sync_service(
    address: str,
    token: SecretStr | None,
    files: Sequence[Path],
    reading: ReadOptions,
    request: SyncRequest,
) -> SyncReport:
    url = _endpoint(address)
    query = {name: str(value) for name, value in request._asdict().items()}
    headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("options", TableOptions.of(reading).model_dump_json())
    with ExitStack() as resources:
        for path in dict.fromkeys(files):
            with naming_failures(str(path)):
                file = resources.enter_context(resources.enter_context(rereadable(path)).open("rb"))
            form.add_field("files", file, filename=printable(path.name))
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, headers=headers) as session,
                session.put(url, params=query, data=form, allow_redirects=False) as response,
            ):
                status, body = response.status, await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise TrainrecError(
                f"no answer from {url.origin()}: {error or 'timed out'}. A sync is safe to repeat."
            ) from None
    with suppress(ValidationError):
        return SyncReport.model_validate_json(body)
    problem = "the answer is not trainrec's"
    with suppress(ValidationError):
        problem = Problem.model_validate_json(body).error
    if status == 401:
        problem = "set TRAINREC_TOKEN to the service's token"
    raise TrainrecError(f"{url.origin()} answered {status}: {problem}")


def _endpoint(address: str) -> URL:
    with suppress(ValueError):
        url = URL(address)
        if url.scheme in ("http", "https") and url.host and not (url.user or url.password):
            return url / "api" / "sync"
    raise TrainrecError("--url should look like http://127.0.0.1:8080, with no login in it")
