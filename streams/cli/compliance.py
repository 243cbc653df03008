import sys
from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._csv import write_csv
from streams.cli._display import printable, warn
from streams.cli._querying import query_time
from trainrec_state.audience import parse_audience
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import to_datetime
from trainrec_state.reports.obligations import Obligation
from trainrec_state.reports.slices import finish

_WORDS = {
    "missing": "missing, due on {:%Y-%m-%d}",
    "expired": "expired on {:%Y-%m-%d}",
    "due_soon": "runs out on {:%Y-%m-%d}",
}


@click.command()
@options.state
@options.as_of
@options.as_json
@options.as_csv
@options.audience
def command(
    state: Path, as_of: datetime | None, as_json: bool, as_csv: bool, audience: str
) -> None:
    """List everyone who lacks, or is about to lose, a training that is required of them."""
    options.check_one_format(as_json, as_csv)
    with Engine(state, read_only=True) as engine:
        now = to_datetime(query_time(engine, as_of))
        unmet = finish(engine.reports.compliance(now, parse_audience(audience)))
        for problem in engine.reports.catalog_problems():
            warn(f"Catalogue: {problem}")
    if as_csv:
        rows = (one.model_dump(mode="json").values() for one in unmet)
        return write_csv(sys.stdout, Obligation.model_fields, rows)
    for one in unmet:
        click.echo(one.model_dump_json() if as_json else _describe(one))
    if not as_json:
        click.echo(f"Learners with something due: {len({one.learner_id for one in unmet}):,}")


def _describe(one: Obligation) -> str:
    who = f"{one.name} ({one.learner_id})" if one.name else one.learner_id
    state = _WORDS[one.status].format(one.due_at) if one.due_at else one.status
    return printable(f"{who}  {one.title}  {state}")
