import json
from pathlib import Path

import click

from streams.cli import _options as options
from trainrec_state.engine import Engine


@click.group()
def command() -> None:
    """Look after a state folder. All but restore work beside a running worker."""


@command.command()
@options.state
@options.as_json
def digest(state: Path, as_json: bool) -> None:
    """Print one hash of the facts and counts."""
    with Engine(state, read_only=True) as engine:
        found = engine.digest()
    click.echo(json.dumps({"digest": found}) if as_json else found)
