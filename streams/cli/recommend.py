from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._querying import query_time, show_list
from trainrec_state.engine import Engine
from trainrec_state.messages import NextTrainings
from trainrec_state.settings import MAX_LIST_LENGTH


@click.command()
@click.argument("learner", required=False)
@click.option("--all", "everyone", is_flag=True, help="Every learner who has not left.")
@options.state
@options.method
@click.option("-k", "length", type=click.IntRange(1, MAX_LIST_LENGTH), help="The list's length.")
@click.option(
    "--as-of",
    type=options.TIME_OR_OWN,
    help=f"Score, and apply rules, as of this time; or of each learner's {options.OWN_LAST_EVENT}.",
)
@options.as_json
def command(
    learner: str | None,
    everyone: bool,
    state: Path,
    method: str | None,
    length: int | None,
    as_of: datetime | str | None,
    as_json: bool,
) -> None:
    """Print a learner's next trainings."""
    if everyone == (learner is not None):
        raise click.UsageError("Name one learner, or give --all.")
    output = click.get_binary_stream("stdout")
    with Engine(state, read_only=True) as engine:
        learner_ids = None if learner is None else [learner]
        now = query_time(engine, as_of if isinstance(as_of, datetime) else None)
        is_own = as_of == options.OWN_LAST_EVENT
        for found in engine.lists(learner_ids, now, length, method, at_own_last_event=is_own):
            if as_json:
                output.write(found + b"\n")
            else:
                show_list(NextTrainings.model_validate_json(found))
    output.flush()
