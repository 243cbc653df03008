import sys
from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._csv import write_csv
from streams.cli._display import printable
from streams.cli._querying import query_time
from trainrec_state.audience import parse_audience
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import to_datetime
from trainrec_state.reports.prospects import Prospect


@click.command()
@click.argument("training")
@options.state
@options.as_of
@options.as_json
@options.as_csv
@options.audience
@click.option("-k", type=click.IntRange(1), help="Only the best so many. By default, everyone.")
def command(
    training: str,
    state: Path,
    as_of: datetime | None,
    as_json: bool,
    as_csv: bool,
    audience: str,
    k: int | None,
) -> None:
    """Rank the people who could take TRAINING, with a reason for each."""
    options.check_one_format(as_json, as_csv)
    with Engine(state, read_only=True) as engine:
        now = to_datetime(query_time(engine, as_of))
        found = engine.audience(training, k, parse_audience(audience), now)
    if as_csv:
        rows = (one.model_dump().values() for one in found.learners)
        return write_csv(sys.stdout, Prospect.model_fields, rows)
    for one in found.learners:
        who = f"{one.name} ({one.learner_id})" if one.name else one.learner_id
        click.echo(
            one.model_dump_json() if as_json else printable(f"{one.score:.4f}  {who}  {one.reason}")
        )
    if not as_json:
        total = f"{'' if found.is_whole else 'over '}{found.total:,}"
        click.echo(f"{len(found.learners):,} of {total} eligible people")
