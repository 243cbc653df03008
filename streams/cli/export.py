from pathlib import Path

import click
import msgspec

from streams.cli import _options as options
from trainrec_state.engine import Engine


@click.command()
@click.argument("learner")
@options.state
@click.option("--json", "one_line", is_flag=True, help="Print the JSON on one line.")
def command(learner: str, state: Path, one_line: bool) -> None:
    """Print everything that is held on a learner, as JSON."""
    with Engine(state, read_only=True) as engine:
        held = msgspec.json.encode(engine.export(learner))
    click.echo(held if one_line else msgspec.json.format(held))
