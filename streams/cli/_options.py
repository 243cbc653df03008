"""Options that several commands share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from trainrec_state.settings import METHODS

OWN_LAST_EVENT = "own-last-event"


class _Time(click.ParamType):
    name = "time"

    def convert(
        self, value: str | datetime, param: click.Parameter | None, ctx: click.Context | None
    ) -> datetime:
        try:
            time = datetime.fromisoformat(str(value))
        except ValueError:
            self.fail(f"{value!r} is not a time such as 2025-03-31 or 2025-03-31T09:00:00Z")
        return time if time.tzinfo else time.replace(tzinfo=UTC)


class _TimeOrOwn(_Time):
    def convert(
        self, value: str | datetime, param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        return value if value == OWN_LAST_EVENT else super().convert(value, param, ctx)


TIME, TIME_OR_OWN = _Time(), _TimeOrOwn()
FOLDER = click.Path(file_okay=False, path_type=Path)

files = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
state = click.option(
    "--state", required=True, type=FOLDER, envvar="TRAINREC_STATE", help="The state folder."
)
out = click.option("--out", type=FOLDER, help="Append the messages to files in this folder.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
as_of = click.option("--as-of", type=TIME, help="Score, and apply rules, as of this time.")
method = click.option("--method", type=click.Choice(list(METHODS)), metavar="NAME", help=(
    f"The next-training method: {', '.join(METHODS)}."
))  # fmt: skip
config = click.option(
    "--config",
    "config_file",
    type=click.Path(dir_okay=False, path_type=Path),
    envvar="TRAINREC_CONFIG",
    help="A TOML file of settings.",
)
broker = click.option("--broker", metavar="HOST:PORT", help="Kafka's bootstrap servers.")
prefix = click.option("--prefix", help="What topic names start with.  [default: trainrec]")
host = click.option("--host", help="Where HTTP listens.  [default: 127.0.0.1]")

as_csv = click.option(
    "--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet."
)
audience = click.option(
    "--audience", default="", help="Only these people, as in 'country=FR|BE; role=Driver'."
)


def check_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
