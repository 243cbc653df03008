from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._querying import query_time
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.slices import finish


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="REPORT")
@options.state
@options.as_of
@click.option("--limit", type=click.IntRange(1), help="How many events or matches.")
def command(words: tuple[str, ...], state: Path, as_of: datetime | None, limit: int | None) -> None:
    """Print a report as the JSON that the HTTP API gives.

    REPORT is one of: learner ID, history ID, what-if LEARNER PROJECT [ROLE], project ID,
    team-skills PROJECT, training ID, overview, search [TEXT].
    """
    with Engine(state, read_only=True) as engine:
        reports, now = engine.reports, to_datetime(query_time(engine, as_of))
        match words:
            case ["learner", learner_id]:
                found: Message = reports.learner(learner_id, now)
            case ["history", learner_id]:
                found = finish(reports.history(learner_id, limit or 200))
            case ["what-if", learner_id, project_id, *role] if len(role) < 2:
                found = reports.what_if(learner_id, project_id, "".join(role), now=now)
            case ["project", project_id]:
                found = finish(reports.project(project_id, now))
            case ["team-skills", project_id]:
                found = finish(reports.team_skills(project_id, now))
            case ["training", training_id]:
                found = reports.training(training_id)
            case ["overview"]:
                found = finish(reports.overview())
            case ["search", *text]:
                found = finish(reports.search(" ".join(text), limit or 8))
            case _:
                raise click.UsageError(f"there is no report {' '.join(words)!r}")
    click.echo(found.model_dump_json())
