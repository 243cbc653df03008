"""Settings from the command line, the environment and a TOML file, in that order of precedence."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from streams.readers import ReadOptions
from streams.readers.aliases import Aliases
from trainrec_state.errors import TrainrecError
from trainrec_state.settings import Settings

_TOPIC_NAME = "may hold only letters, digits, dots, hyphens and underscores"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_FILES = (
    "keyphrases",
    "aliases",
    "tls_ca_file",
    "tls_cert_file",
    "tls_key_file",
    "sasl_token_file",
)


class Config(BaseSettings, Settings):
    """docs/settings.md describes each field."""

    model_config = SettingsConfigDict(
        env_prefix="TRAINREC_", env_ignore_empty=True, extra="forbid", frozen=True
    )

    aliases: FilePath | None = None
    refresh_seconds: float = Field(900, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=0, le=65535)
    token: SecretStr | None = Field(None, min_length=16)
    read_token: SecretStr | None = Field(None, min_length=16)
    send_token: SecretStr | None = Field(None, min_length=16)

    broker: str | None = Field(None, pattern=r"^[^,\s]+:\d{1,5}(,[^,\s]+:\d{1,5})*$")
    prefix: str = Field("trainrec", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    partitions: int | None = Field(None, ge=1, le=1024)
    replication_factor: int | None = Field(None, ge=1, le=15)
    session_timeout_seconds: float = Field(10, ge=1, le=300)
    broker_timeout_seconds: float = Field(120, ge=0)
    backlog_events: int = Field(5000, ge=1)
    batch_events: int = Field(5000, ge=1, le=100_000)
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    tls_ca_file: FilePath | None = None
    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    tls_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_token_file: FilePath | None = None
    sasl_token_url: str | None = None
    sasl_token_scope: str | None = None
    sasl_token_extensions: dict[str, str] = {}

    @field_validator("sasl_token_url")
    @classmethod
    def _keeps_the_secret(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            is_local = parts.scheme == "http" and parts.hostname in _LOOPBACK
            if not (is_local or (parts.scheme == "https" and parts.hostname)):
                raise ValueError("should start with https://")
            if parts.username is not None:
                raise ValueError("should hold no login; use sasl_username and sasl_password")
        return url

    @model_validator(mode="after")
    def _lesser_tokens_limit(self) -> Self:
        given = [one for one in (self.token, self.read_token, self.send_token) if one]
        if given and not self.token:
            raise ValueError("read_token and send_token need token, or anyone could do anything")
        if len(set(given)) < len(given):
            raise ValueError("token, read_token and send_token must differ")
        return self

    @model_validator(mode="after")
    def _tokens_have_one_source(self) -> Self:
        sources = bool(self.sasl_token_file) + bool(self.sasl_token_url)
        if self.sasl_mechanism != "OAUTHBEARER":
            if sources or self.sasl_token_scope or self.sasl_token_extensions:
                raise ValueError("the sasl_token_ settings need sasl_mechanism OAUTHBEARER")
        elif "SASL" not in self.security_protocol:
            raise ValueError("OAUTHBEARER needs security_protocol SASL_SSL or SASL_PLAINTEXT")
        elif sources != 1:
            raise ValueError("OAUTHBEARER needs either sasl_token_file or sasl_token_url")
        return self

    @model_validator(mode="after")
    def _security_is_complete(self) -> Self:
        uses_sasl, uses_tls = "SASL" in self.security_protocol, "SSL" in self.security_protocol
        if uses_sasl and not (self.sasl_token_file or (self.sasl_username and self.sasl_password)):
            raise ValueError(f"{self.security_protocol} needs sasl_username and sasl_password")
        if self.sasl_username and not uses_sasl:
            raise ValueError("sasl_username needs security_protocol SASL_SSL or SASL_PLAINTEXT")
        if (self.tls_ca_file or self.tls_cert_file) and not uses_tls:
            raise ValueError("the tls_ settings need security_protocol SSL or SASL_SSL")
        return self

    def reading(self, options: ReadOptions | None = None) -> ReadOptions:
        """The options, with the configured aliases unless they have their own."""
        options = options or ReadOptions()
        if self.aliases is None or options.aliases:
            return options
        return replace(options, aliases=Aliases.load(self.aliases))


def load_config(file: Path | None = None, **flags: Any) -> Config:
    """A flag that is None was not given."""
    try:
        saved = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise TrainrecError(f"{file}: cannot read the settings: {error}") from None
    for name in _FILES:
        if file and isinstance(saved.get(name), str):
            saved[name] = file.parent / saved[name]
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Config(**saved | EnvSettingsSource(Config)() | given)
    except SettingsError as error:
        raise TrainrecError(f"bad settings: {error}; it should be JSON") from None
    except ValidationError as error:
        # The values stay out of the message, since some are secrets.
        problems = [
            " ".join(
                [
                    *map(str, problem["loc"]),
                    _explain(problem["loc"], problem["type"], problem["msg"]),
                ]
            )
            for problem in error.errors()
        ]
        raise TrainrecError(f"bad settings: {'; '.join(problems)}") from None


def _explain(field: object, kind: str, message: str) -> str:
    if kind == "extra_forbidden":
        return "is not a setting"
    if kind == "string_pattern_mismatch":
        return "should look like kafka.example.com:9092" if field == ("broker",) else _TOPIC_NAME
    return message.removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
