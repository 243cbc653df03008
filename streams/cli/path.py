from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._querying import query_time, show_path
from streams.cli._skills import show_skills
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import to_datetime


@click.command()
@click.argument("learner")
@options.state
@options.as_of
@options.as_json
def command(learner: str, state: Path, as_of: datetime | None, as_json: bool) -> None:
    """Print a learner's learning path, their skills and the gap to their goal."""
    with Engine(state, read_only=True) as engine:
        now = to_datetime(query_time(engine, as_of))
        found, skills = engine.path(learner, now), None if as_json else engine.skills(learner, now)
    if skills is None:
        click.echo(found.model_dump_json())
    else:
        show_path(found)
        show_skills(skills)
