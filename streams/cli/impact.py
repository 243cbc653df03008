from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._display import printable
from streams.cli._querying import query_time
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import to_datetime
from trainrec_state.reports.impact.responses import Response
from trainrec_state.reports.impact.results import ArmResult, ExperimentResult
from trainrec_state.reports.slices import finish


@click.command()
@options.state
@options.as_of
@options.as_json
@click.option(
    "--responses", is_flag=True, help="Only the counts for each kind of reason and each promotion."
)
def command(state: Path, as_of: datetime | None, as_json: bool, responses: bool) -> None:
    """Say whether recommendations made people learn more, by each experiment's arms."""
    with Engine(state, read_only=True) as engine:
        now = to_datetime(query_time(engine, as_of))
        results = [] if responses else finish(engine.reports.experiments(now)).experiments
        if as_json and not responses:
            for arm in (arm for result in results for arm in result.arms):
                click.echo(arm.model_dump_json(exclude={"series"}))
            return
        counts = finish(engine.reports.responses())
    if as_json:
        return click.echo(counts.model_dump_json())
    lines = [line for result in results for line in _experiment(result)]
    if not (results or responses):
        lines = ["No experiment has been set up, so nothing shows what recommendations cause.", ""]
    if counts.reasons:
        lines += _responses("Reason", counts.reasons) + _responses("Promotion", counts.promotions)
        lines.append(counts.caveat)
    else:
        lines.append("No `recommendation.shown` event says what learners saw.")
    click.echo("\n".join(map(printable, lines)))


def _experiment(result: ExperimentResult) -> list[str]:
    period = f"from {result.starts_at:%Y-%m-%d}"
    period += f" to {result.ends_at:%Y-%m-%d}" if result.ends_at else ""
    return [
        f"{result.experiment_id}: {result.status}, {period}",
        f"  {'Method':<22}{'Learners':>9}{'Completions each':>18}  Lift (95% interval)",
        *map(_arm, result.arms),
        *(f"  {text}" for text in (result.sentence, *result.notes)),
        "",
    ]


def _arm(arm: ArmResult) -> str:
    lift = "" if arm.lift is None else f"{arm.lift:+.3f} ({arm.low:+.3f} to {arm.high:+.3f})"
    lift = "control" if arm.verdict == "control" else lift
    return f"  {arm.method:<22}{arm.learners:>9,}{arm.completions_per_learner:>18.3f}  {lift}"


def _responses(heading: str, rows: list[Response]) -> list[str]:
    lines = [
        f"{one.shown:>9,}{one.started:>9,}{one.completed:>11,}  {one.id}: {one.label}"
        for one in rows
    ]
    return [f"{'Shown':>9}{'Started':>9}{'Completed':>11}  {heading}", *lines, ""] if rows else []
