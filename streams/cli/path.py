from datetime import datetime
from pathlib import Path

import click
import msgspec

from streams.cli import _options as options
from streams.cli._querying import query_time, show_path
from trainrec_state.engine import Engine


@click.command()
@click.argument("learner")
@options.state
@options.as_of
@options.as_json
def command(learner: str, state: Path, as_of: datetime | None, as_json: bool) -> None:
    """Print a learner's learning path."""
    with Engine(state, read_only=True) as engine:
        found = engine.advisor.path(engine.learner(learner), query_time(engine, as_of))
    if as_json:
        click.echo(msgspec.json.encode(found))
    else:
        show_path(found)
