import json
from functools import partial
from pathlib import Path

import click


@click.command()
@click.option("--learners", default=500, show_default=True, help="How many people it employs.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same files.")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
@click.option(
    "--nights",
    type=int,
    help="Instead write so many nights of HR and LMS exports.",
)
@click.option(
    "--change", type=float, help="The share of rows that change each night.  [default: 0.01]"
)
@click.option("--json", "as_json", is_flag=True, help="Print the files' paths as JSON.")
def command(
    learners: int, seed: int, out: Path, nights: int | None, change: float | None, as_json: bool
) -> None:
    """Write a simulated company's catalogue and history, for `trainrec run`."""
    from rich.console import Console
    from rich.progress import track

    from streams.simulation.organisation import NIGHTLY_CHANGE, write_nights, write_organisation

    if nights is None and change is not None:
        raise click.UsageError("--change needs --nights")
    console = Console(stderr=True)
    progress = partial(
        track,
        description="Simulating",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    if nights is None:
        written = write_organisation(out, learners, seed, progress)
    else:
        share = NIGHTLY_CHANGE if change is None else change
        written = write_nights(out, learners, seed, nights, share, progress)
    paths = [str(path) for path in written]
    if as_json:
        kind = "files" if nights is None else "nights"
        click.echo(json.dumps({"learners": learners, "seed": seed, kind: paths}))
    else:
        click.echo(f"Wrote a simulated company of {learners:,} learners:")
        click.echo("\n".join(f"  {path}" for path in paths))
        if nights is not None:
            click.echo("Some rules go by country, so read these with --attribute Country.")
