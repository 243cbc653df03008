"""The options of every command that reads files."""

import sys
from collections.abc import Callable
from datetime import tzinfo
from functools import wraps
from pathlib import Path
from typing import Any

import click

from streams.cli._display import printable
from streams.readers.aliases import Aliases
from streams.readers.option_texts import checked_columns, checked_encoding, zone_named
from streams.readers.options import ReadOptions
from streams.readers.outcomes import TableColumns


def _checked(check: Callable[[Any], object]) -> Callable[[object, object, Any], object]:
    def callback(_ctx: object, _param: object, given: Any) -> object:
        try:
            return check(given)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _columns(pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, _, columns[field] = pair.partition("=")
        if not columns[field].strip():
            raise ValueError(f"{pair!r} is not FIELD=HEADER, as in learner_id='Staff no'")
    return checked_columns(columns)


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
        callback=_checked(_columns),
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
        callback=_checked(zone_named),
        help="The zone of times that name none.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_checked(checked_encoding),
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
