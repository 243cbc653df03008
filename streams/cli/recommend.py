from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import click
import msgspec

from streams.cli import _options as options
from streams.cli._querying import query_time, show_list
from trainrec_state.engine import Engine
from trainrec_state.facts.learner import Learner
from trainrec_state.settings import MAX_LIST_LENGTH


@click.command()
@click.argument("learner", required=False)
@click.option("--all", "everyone", is_flag=True, help="Every learner who has not left.")
@options.state
@options.method
@click.option("-k", "length", type=click.IntRange(1, MAX_LIST_LENGTH), help="The list's length.")
@options.as_of
@options.as_json
def command(
    learner: str | None,
    everyone: bool,
    state: Path,
    method: str | None,
    length: int | None,
    as_of: datetime | None,
    as_json: bool,
) -> None:
    """Print a learner's next trainings."""
    if everyone == (learner is not None):
        raise click.UsageError("Name one learner, or give --all.")
    output = click.get_binary_stream("stdout")
    with Engine(state, read_only=True) as engine:
        now = query_time(engine, as_of)
        batches: Iterable[list[Learner]]
        if learner is None:
            batches = (
                [one for one in batch if one.active] for batch in engine.state.learner_batches()
            )
        else:
            batches = [[engine.learner(learner)]]
        for learners in filter(None, batches):
            lists = engine.recommender.lists(learners, now, length, method)
            if as_json:
                output.write(msgspec.json.Encoder().encode_lines(lists))
            else:
                for found in lists:
                    show_list(found)
    output.flush()
