"""`trainrec convert`: prints the events that files hold."""

import json
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import click

from streams.cli._display import printable, warn
from streams.cli._reading import reading_options
from streams.readers import ReadOptions, Skipped, TableColumns
from streams.readers.batch import read_file
from streams.readers.catalogue import KnownTrainings
from streams.readers.files import in_reading_order
from trainrec_state.errors import TrainrecError
from trainrec_state.messages import DeadLetter


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print rejects and counts as JSON too.")
@reading_options
def command(files: tuple[Path, ...], as_json: bool, reading: ReadOptions) -> None:
    """Print the events that files hold, as JSON Lines.

    FILES are JSON Lines, xAPI statements, CSV files or spreadsheets, plain or gzipped. The
    columns used, and what was rejected or skipped, go to standard error.
    """
    tables: list[TableColumns] = []
    notices: list[str] = []
    errors: list[str] = []
    if as_json:
        reading = replace(reading, on_columns=tables.append, on_notice=notices.append)
    else:
        reading = replace(reading, on_columns=lambda columns: click.echo(columns, err=True))
    known = KnownTrainings()
    output = click.get_binary_stream("stdout")
    skipped: Counter[str] = Counter()
    events = rejected = 0
    for path in in_reading_order(files, reading):
        for outcome in read_file(path, reading, known):
            if isinstance(outcome, TrainrecError):
                errors.append(str(outcome))
            elif isinstance(outcome, Skipped):
                skipped[outcome.reason] += 1
            elif isinstance(outcome, DeadLetter):
                rejected += 1
                click.echo(
                    outcome.model_dump_json()
                    if as_json
                    else printable(f"{outcome.source}: {outcome.error}"),
                    err=True,
                )
            else:
                events += 1
                output.write(outcome.model_dump_json(exclude_unset=True).encode() + b"\n")
    output.flush()
    if as_json:
        counts = {"events": events, "rejected": rejected, "skipped": skipped}
        said = {"tables": list(map(asdict, tables)), "notices": notices, "errors": errors}
        click.echo(json.dumps(counts | said), err=True)
    else:
        if events or rejected or skipped:
            totals = f"Events: {events:,}. Rejected: {rejected:,}. Skipped: {skipped.total():,}."
            click.echo(totals, err=True)
        for reason, count in skipped.most_common():
            click.echo(f"{count:>9,}  {reason}", err=True)
        for error in errors:
            warn(f"Error: {error}")
    if errors:
        raise SystemExit(1)
