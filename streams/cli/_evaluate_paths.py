"""`trainrec evaluate paths`: the planners and the slides' baselines, on simulated learners."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click
import msgspec

if TYPE_CHECKING:
    from streams.evaluation.paths.trial import Interval, Trial


@click.command("paths")
@click.option(
    "--past-learners",
    type=click.IntRange(50, 200_000),
    default=5000,
    show_default=True,
    help="Learners whose events the planners learn from.",
)
@click.option(
    "--learners",
    type=click.IntRange(10, 20_000),
    default=1000,
    show_default=True,
    help="New learners, each led by every planner.",
)
@click.option(
    "--steps",
    type=click.IntRange(1, 30),
    default=8,
    show_default=True,
    help="Trainings that each learner takes.",
)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each population.")
def command(past_learners: int, learners: int, steps: int, seed: int, as_json: bool) -> None:
    """Compare the served paths with baselines on two simulated populations."""
    from rich.console import Console

    from streams.evaluation.paths.trial import run_trials

    with Console(stderr=True).status("Simulating both populations"):
        trials = run_trials(past_learners, learners, steps, seed)
    for trial in trials:
        if as_json:
            click.echo(msgspec.json.encode({"simulated": True, "steps": steps} | asdict(trial)))
        else:
            sizes = f"{learners:,} learners, {steps} trainings"
            _show(trial, f"Simulated {trial.population} population: {sizes}")


def _show(trial: "Trial", title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    def cell(interval: "Interval") -> str:
        return f"{interval.mean:.3f} ±{(interval.high - interval.low) / 2:.3f}"

    headers = ("Planner", "Gain G", "Relevance", "Difficulty", "Min.", "Checks")
    table = Table(*headers, title=title, box=box.SIMPLE, collapse_padding=True, pad_edge=False)
    for one in trial.planners:
        name = f"{one.planner} (default)" if one.default else one.planner
        figures = map(cell, (one.gain, one.relevance, one.difficulty))
        table.add_row(name, *figures, f"{one.minutes:.0f}", f"{one.questions:.1f}")
    Console(highlight=False).print(table)
    click.echo("± is half the 95% confidence interval. G is the final score's rise over random.")
    click.echo(f"AUC with views {trial.auc_with_views:.4f}, without {trial.auc_without_views:.4f}.")
    click.echo(f"Fitted against planted gains: correlation {trial.gain_correlation:.2f}.\n")
