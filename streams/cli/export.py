from contextlib import closing
from pathlib import Path

import click
import msgspec

from streams.cli import _options as options
from trainrec_state.store.database import Database
from trainrec_state.store.export import export_learner
from trainrec_state.store.state import State


@click.command()
@click.argument("learner")
@options.state
@click.option("--json", "one_line", is_flag=True, help="Print the JSON on one line.")
def command(learner: str, state: Path, one_line: bool) -> None:
    """Print everything that is held on a learner, as JSON."""
    with closing(Database(state, read_only=True)) as database:
        held = msgspec.json.encode(export_learner(State(database), learner))
    click.echo(held if one_line else msgspec.json.format(held))
