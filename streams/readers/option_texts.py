"""Reading options as text, the way that a command line or a request gives them."""

import io
from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, field_validator

from streams.readers.aliases import Aliases
from streams.readers.kinds import FIELDS
from streams.readers.options import ReadOptions
from trainrec_state.events import Id


def checked_columns(given: Mapping[str, str]) -> dict[str, str]:
    columns = {field.strip().lower(): header for field, header in given.items()}
    if unknown := [field for field in columns if field not in FIELDS]:
        raise ValueError(f"{unknown[0][:80]!r} is not one of the fields {', '.join(FIELDS)}")
    if "at" in columns:  # The name that the events themselves give their time.
        columns = dict.fromkeys(["completed_at", "started_at"], columns["at"]) | columns
    return columns


def zone_named(name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name[:80]!r} is not a time zone such as Europe/Paris") from None


def checked_encoding(name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is not an encoding such as cp1252 or utf-16") from None
    return name


class ColumnOptions(BaseModel):
    """Which column holds what. Each is the command line's option of that name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    columns: dict[str, str] = Field({}, description="A field, and the header of its column.")
    ignored_columns: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    training_id: str | None = None

    _check_columns = field_validator("columns")(checked_columns)


class TableOptions(ColumnOptions):
    """What files cannot say about themselves. Each is the command line's option of that name."""

    files: dict[str, ColumnOptions] = Field({}, description="By a file's name, in place of those.")
    max_score: float | None = Field(None, gt=0)
    completed_statuses: tuple[str, ...] = ()
    day_first: bool | None = None
    timezone: str = "UTC"
    encoding: str | None = None
    learner_aliases: dict[str, Id] = Field({}, description="An alias, and the id it stands for.")
    training_aliases: dict[str, Id] = {}

    _check_encoding = field_validator("encoding")(checked_encoding)

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str) -> str:
        return str(zone_named(name))

    @classmethod
    def of(cls, options: ReadOptions) -> Self:
        shared = {name: value for name, value in vars(options).items() if name in cls.model_fields}
        aliases = options.aliases
        spelled = {"learner_aliases": aliases.learners, "training_aliases": aliases.trainings}
        return cls.model_validate(
            shared | spelled | {"timezone": str(options.timezone), "files": options.by_file}
        )

    def reading(self) -> ReadOptions:
        given: dict[str, Any] = vars(self) | {"timezone": zone_named(self.timezone)}
        aliases = Aliases(given.pop("learner_aliases"), given.pop("training_aliases"))
        by_file = {name: vars(own) for name, own in given.pop("files").items()}
        return ReadOptions(**given, aliases=aliases, by_file=by_file)
