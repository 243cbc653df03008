import sys
from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._csv import write_csv
from streams.cli._display import printable
from streams.cli._querying import query_time
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import to_datetime
from trainrec_state.reports.obligations import Obligation
from trainrec_state.reports.slices import finish


@click.command()
@options.state
@options.as_of
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe in a spreadsheet.")
def command(state: Path, as_of: datetime | None, as_json: bool, as_csv: bool) -> None:
    """List everyone who lacks, or has lost, a mandatory training."""
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    with Engine(state, read_only=True) as engine:
        unmet = finish(engine.reports.compliance(to_datetime(query_time(engine, as_of))))
    if as_csv:
        rows = (one.model_dump(mode="json").values() for one in unmet)
        return write_csv(sys.stdout, Obligation.model_fields, rows)
    for one in unmet:
        click.echo(one.model_dump_json() if as_json else _describe(one))
    if not as_json:
        click.echo(f"Learners who lack something: {len({one.learner_id for one in unmet}):,}")


def _describe(one: Obligation) -> str:
    since = f" on {one.due_at:%Y-%m-%d}" if one.due_at else ""
    return printable(f"{one.learner_id}  {one.training_id}  {one.status}{since}")
