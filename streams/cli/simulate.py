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
@click.option("--json", "as_json", is_flag=True, help="Print the files' paths as JSON.")
def command(learners: int, seed: int, out: Path, as_json: bool) -> None:
    """Write a simulated company's catalogue and history, for `trainrec run`."""
    from rich.console import Console
    from rich.progress import track

    from streams.simulation.organisation import write_organisation

    console = Console(stderr=True)
    progress = partial(
        track,
        description="Simulating",
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    paths = [str(path) for path in write_organisation(out, learners, seed, progress)]
    if as_json:
        click.echo(json.dumps({"learners": learners, "seed": seed, "files": paths}))
    else:
        click.echo(f"Wrote a simulated company of {learners:,} learners:")
        click.echo("\n".join(f"  {path}" for path in paths))
