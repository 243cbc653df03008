from pathlib import Path

import click
from msgspec.structs import replace
from pydantic import ValidationError

from streams.cli import _options as options
from streams.cli._display import printable, progress_bars
from streams.cli._querying import query_time
from streams.config import load_config
from streams.embedded.runner import run
from trainrec_state.engine import Engine, holds_state
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import to_datetime, to_fact, wall_time


@click.command()
@click.argument("learner")
@options.state
@options.out
@options.config
def command(learner: str, state: Path, out: Path | None, config_file: Path | None) -> None:
    """Erase a learner for good, by id or e-mail address.

    While `serve` or a worker has the state, use DELETE /api/learners/ID.
    """
    if not holds_state(state):
        raise TrainrecError(f"{state} holds no state")
    config = load_config(config_file)
    with Engine(state, config) as engine, progress_bars() as progress:
        try:
            erasure, is_held = engine.erasure(
                config.reading().aliases.learner(learner), wall_time()
            )
        except ValidationError as error:
            raise click.UsageError(f"LEARNER: {error.errors()[0]['msg']}") from None
        # An undated erasure leaves the state's clock alone, and so everyone else's lists.
        marker = replace(to_fact(erasure), undated=True)
        run(engine, [marker], out, progress, to_datetime(query_time(engine, None)))
    if not is_held:
        raise TrainrecError("nobody with that id or e-mail address was held")
    click.echo(printable(f"Erased {erasure.learner_id}."))
