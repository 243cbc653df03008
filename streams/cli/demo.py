import shlex
import shutil
import sysconfig
import tempfile
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streams.cli import _options as options
from streams.cli._display import progress_bars
from trainrec_state.errors import TrainrecError

if TYPE_CHECKING:
    from trainrec_state.engine import Engine
    from trainrec_state.messages import LearnerMessage

# Few enough that a first run needs next to no compiling.
_LEARNERS = 120
_SEED = 0
_WIDEST = 130
_KINDS = {"training": "", "question": "Question "}


@click.command()
@click.option(
    "--state", type=options.FOLDER, help="Keep the state here.  [default: a new temporary folder]"
)
@click.option("--serve", "then_serve", is_flag=True, help="Then serve the console on that state.")
@click.option("--port", type=int, help="Where --serve listens.  [default: 8080]")
def command(state: Path | None, then_serve: bool, port: int | None) -> None:
    """Watch one learner's list and path change, in a small simulated company."""
    from streams.config import load_config
    from trainrec_state.engine import Engine, holds_state

    config = load_config(port=port) if then_serve else None
    state = state or Path(tempfile.mkdtemp(prefix="trainrec-demo-"))
    if holds_state(state):
        raise TrainrecError(
            f"{state} already holds a state, and the demo would add simulated learners to it; "
            f"choose a new folder, or open this one with `{_command('serve', state)}`"
        )
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST)
    console.rule("trainrec demo: a simulated company")
    with Engine(state) as engine:
        _load_company(console, engine)
        learner_id = _tell_story(console, engine)

    console.rule("Every learner and training above is simulated")
    # Plain lines, so that a command is never wrapped and can be copied.
    click.echo(f"The state is in {state}")
    click.echo(f"Ask it again:      {_command(f'recommend {learner_id}', state)}")
    if config is None:
        click.echo(f"Open the console:  {_command('serve', state)}")
    else:
        from streams.embedded.service import serve

        serve(state, config, None)


def _command(words: str, state: Path) -> str:
    """A command that works in the user's shell, whether or not trainrec is on its path."""
    installed = shutil.which("trainrec", path=sysconfig.get_path("scripts"))
    program = installed if installed and installed != shutil.which("trainrec") else "trainrec"
    return f"{shlex.quote(program)} {words} --state {shlex.quote(str(state))}"


def _load_company(console: Console, engine: "Engine") -> None:
    from streams.embedded.runner import run
    from streams.readers import ReadOptions
    from streams.readers.merging import as_facts, read_files
    from streams.simulation.organisation import write_organisation
    from trainrec_state.reports.slices import finish

    with tempfile.TemporaryDirectory() as folder, progress_bars() as progress:
        files = write_organisation(Path(folder), _LEARNERS, _SEED)
        summary = run(engine, as_facts(read_files(files, ReadOptions(), progress)), None, progress)
    trainings = finish(engine.reports.overview()).trainings
    console.print(
        f"{summary.applied:,} events gave a list and a path to each of {_LEARNERS:,} learners, "
        f"from {trainings:,} trainings. Here is one of them. A + marks what is new, "
        "and the word in brackets is the cause that the message names."
    )


def _tell_story(console: Console, engine: "Engine") -> str:
    from streams.cli._demo_story import choose_learner, introduce, scenes
    from trainrec_state.facts.fact import to_datetime

    learner_id = choose_learner(engine)
    shown = _show(console, engine, learner_id, introduce(engine, learner_id), None)
    at = to_datetime(engine.now())
    for number, scene in enumerate(scenes(engine, learner_id), 1):
        at += timedelta(minutes=5)
        engine.apply([scene.event | {"learner_id": learner_id, "at": at}])
        shown = _show(console, engine, learner_id, f"{number}. {scene.caption}", shown)
    return learner_id


def _show(
    console: Console,
    engine: "Engine",
    learner_id: str,
    caption: str,
    before: Sequence[list[str]] | None,
) -> Sequence[list[str]]:
    """Print the list beside the path, and return the ids in each."""
    listed, path = engine.recommend(learner_id), engine.path(learner_id)
    columns = (
        [(entry.training_id, entry.title, entry.reason) for entry in listed.trainings],
        [(step.id, _KINDS[step.kind] + step.title, step.reason) for step in path.steps],
    )
    shown = [[row[0] for row in rows] for rows in columns]
    table = Table(box=box.ROUNDED, expand=True, border_style="dim")
    headings = (("Next trainings", listed), ("Learning path", path))
    for place, (heading, message) in enumerate(headings):
        note = "" if before is None else _news(message, shown[place] != before[place])
        table.add_column(Text.assemble(heading, (note, "not bold cyan")), ratio=1)
    table.add_row(*map(_numbered, columns, before or shown))
    console.print()
    console.print(caption, style="bold")
    console.print(table)
    return shown


def _news(message: "LearnerMessage", changed: bool) -> str:
    return f" ({message.cause})" if changed else " (unchanged)"


def _numbered(rows: Sequence[tuple[str, str, str]], old_ids: list[str]) -> Table:
    grid = Table.grid(padding=(0, 1))
    for number, (item_id, title, reason) in enumerate(rows, 1):
        mark, style = (" ", "") if item_id in old_ids else ("+", "green")
        grid.add_row(
            Text(f"{mark}{number:>2}", style), Text.assemble((title, style), "\n", (reason, "dim"))
        )
    return grid
