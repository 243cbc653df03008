"""The options of every command that reads files."""

import io
import sys
from collections.abc import Callable
from datetime import UTC, tzinfo
from functools import wraps
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from streams.cli._display import printable
from streams.readers.aliases import Aliases
from streams.readers.kinds import FIELDS
from streams.readers.options import ReadOptions
from streams.readers.outcomes import TableColumns


def _columns(_ctx: object, _param: object, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, _, header = pair.partition("=")
        if not header.strip():
            raise click.BadParameter(f"{pair!r} is not FIELD=HEADER, as in learner_id='Staff no'")
        if (field := field.strip().lower()) not in FIELDS:
            raise click.BadParameter(f"{field!r} is not one of the fields {', '.join(FIELDS)}")
        columns[field] = header
    if "at" in columns:  # The name that the events themselves give their time.
        columns = dict.fromkeys(["completed_at", "started_at"], columns["at"]) | columns
    return columns


def _timezone(_ctx: object, _param: object, name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a time zone such as Europe/Paris") from None


def _encoding(_ctx: object, _param: object, name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding such as cp1252 or utf-16") from None
    return name


def _say(text: str) -> None:
    # Not click.echo: a progress bar redirects sys.stderr, so that lines appear above it.
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def _say_columns(columns: TableColumns) -> None:
    if not columns.is_evident:
        _say(str(columns))


_OPTIONS = [
    click.option(
        "--column",
        "columns",
        metavar="FIELD=HEADER",
        multiple=True,
        callback=_columns,
        help="Read FIELD from the column headed HEADER. May be repeated.",
    ),
    click.option(
        "--ignore-column",
        "ignored_columns",
        metavar="HEADER",
        multiple=True,
        help="Do not read the column headed HEADER. May be repeated.",
    ),
    click.option(
        "--attribute",
        "attributes",
        metavar="HEADER",
        multiple=True,
        help="Keep the column headed HEADER in people's profiles. May be repeated.",
    ),
    click.option(
        "--training",
        "only_training",
        metavar="ID",
        help="The training of a report that is about one, and has no column for it.",
    ),
    click.option(
        "--max-score",
        metavar="NUMBER",
        type=click.FloatRange(0, min_open=True),
        help="What a table's scores are out of. By default 1 or 100, as the column shows.",
    ),
    click.option(
        "--completed-status",
        "completed_statuses",
        metavar="STATUS",
        multiple=True,
        help="Count a report's rows with this status as completions too. May be repeated.",
    ),
    click.option(
        "--day-first/--month-first",
        default=None,
        help="How to read 01/02/2024. By default the file's other dates settle it.",
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        default="UTC",
        show_default=True,
        callback=_timezone,
        help="The zone of times that name none.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_encoding,
        help="The encoding of CSV files that are not UTF-8 and have no byte order mark.",
    ),
    click.option(
        "--aliases",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A CSV file that maps a learner's or a training's several ids to one.",
    ),
]


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass them to `command` as one argument, `reading`."""

    @wraps(command)
    def with_reading(
        *args: Any,
        columns: dict[str, str],
        completed_statuses: tuple[str, ...],
        day_first: bool | None,
        timezone: tzinfo,
        encoding: str | None,
        ignored_columns: tuple[str, ...],
        attributes: tuple[str, ...],
        only_training: str | None,
        max_score: float | None,
        aliases: Path | None,
        **others: Any,
    ) -> Any:
        reading = ReadOptions(
            columns,
            day_first,
            timezone,
            encoding,
            Aliases.load(aliases),
            completed_statuses,
            training_id=only_training,
            attributes=attributes,
            ignored_columns=ignored_columns,
            max_score=max_score,
            on_columns=_say_columns,
            on_notice=_say,
        )
        return command(*args, reading=reading, **others)

    for option in reversed(_OPTIONS):
        option(with_reading)
    return with_reading
