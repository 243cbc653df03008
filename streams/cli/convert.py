"""`trainrec convert`: prints the events that files hold."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click

from streams.cli._reading import reading_options
from streams.readers import ReadOptions, Skipped, read_events
from trainrec_state.messages import DeadLetter


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print rejects and counts as JSON too.")
@reading_options
def command(files: tuple[Path, ...], as_json: bool, reading: ReadOptions) -> None:
    """Print the events that files hold, as JSON Lines.

    FILES are JSON Lines, xAPI statements, CSV files or spreadsheets, plain or gzipped. What was
    rejected or skipped goes to standard error.
    """
    catalogue: set[str] = set()
    reading = replace(reading, is_training=catalogue.__contains__)
    output = click.get_binary_stream("stdout")
    skipped: Counter[str] = Counter()
    events = rejected = 0
    for path in files:
        for outcome in read_events(path, reading):
            if isinstance(outcome, Skipped):
                skipped[outcome.reason] += 1
            elif isinstance(outcome, DeadLetter):
                rejected += 1
                click.echo(outcome.model_dump_json() if as_json else _one_line(outcome), err=True)
            else:
                events += 1
                if outcome.type == "training.upserted":
                    catalogue.add(outcome.training_id)
                output.write(outcome.model_dump_json(exclude_unset=True).encode() + b"\n")
    output.flush()
    if as_json:
        counts = {"events": events, "rejected": rejected, "skipped": skipped}
        click.echo(json.dumps(counts), err=True)
        return
    click.echo(
        f"Events: {events:,}. Rejected: {rejected:,}. Skipped: {skipped.total():,}.", err=True
    )
    for reason, count in skipped.most_common():
        click.echo(f"{count:>9,}  {reason}", err=True)


def _one_line(letter: DeadLetter) -> str:
    text = f"{letter.source}: {letter.error}"
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
