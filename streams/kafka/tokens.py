"""Tokens for SASL OAUTHBEARER. aiokafka asks for one each time that it connects."""

import functools
import re
import ssl
import time
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import AuthenticationFailedError

from streams.config import Config

_BEARER_TOKEN = re.compile(r"[A-Za-z0-9._~+/-]+=*")  # RFC 6750, 2.1
_REQUEST_SECONDS = 10
_SHARE_OF_LIFE_USED = 0.8


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, config: Config) -> None:
        self._file = config.sasl_token_file
        self._extensions = config.sasl_token_extensions
        if config.sasl_token_url and config.sasl_username and config.sasl_password:
            self._issuer = _shared_issuer(
                config.sasl_token_url,
                config.sasl_username,
                config.sasl_password.get_secret_value(),
                config.sasl_token_scope,
                config.tls_ca_file,
            )

    async def token(self) -> str:
        if self._file is None:
            return await self._issuer.token()
        token = self._file.read_text("utf-8-sig", errors="replace").strip()
        if not _BEARER_TOKEN.fullmatch(token):
            # It may be in the middle of being replaced, so this is worth another try.
            raise ConnectionError(f"{self._file} does not hold a token")
        return token

    def extensions(self) -> dict[str, str]:
        return self._extensions


class _Issuer:
    """The client-credentials flow of RFC 6749, 4.4."""

    def __init__(
        self, url: str, client_id: str, secret: str, scope: str | None, ca_file: Path | None
    ) -> None:
        self._url = url
        login = b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode()
        self._headers = {"Authorization": f"Basic {login}"}
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._tls = ssl.create_default_context()
        if ca_file:
            self._tls.load_verify_locations(ca_file)
        self._token = ""
        self._renew_at = 0.0

    async def token(self) -> str:
        if (now := time.time()) >= self._renew_at:
            grant = await self._request()
            self._token = grant.access_token
            self._renew_at = now + _SHARE_OF_LIFE_USED * grant.expires_in
        return self._token

    async def _request(self) -> _Grant:
        timeout = aiohttp.ClientTimeout(_REQUEST_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(headers=self._headers, timeout=timeout) as http,
                http.post(
                    self._url, data=self._form, ssl=self._tls, allow_redirects=False
                ) as reply,
            ):
                status, body = reply.status, await reply.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ConnectionError(f"sasl_token_url failed: {str(error) or 'no answer'}") from None
        if status >= 500 or status in (408, 429):
            raise ConnectionError(f"sasl_token_url answered {status}")
        if status != 200:
            raise AuthenticationFailedError(
                f"sasl_token_url answered {status}; check it, sasl_username, sasl_password "
                "and sasl_token_scope"
            )
        try:
            # Some issuers quote the number of seconds.
            return msgspec.json.decode(body, type=_Grant, strict=False)
        except (msgspec.DecodeError, UnicodeError):
            raise AuthenticationFailedError("sasl_token_url answered with no token") from None


# A worker has a dozen clients, which share one token.
_shared_issuer = functools.cache(_Issuer)
