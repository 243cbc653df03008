import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
import msgspec

from streams.cli import _options as options
from streams.cli._display import printable, progress_bars
from trainrec_state.errors import TrainrecError
from trainrec_state.store import backup as backups
from trainrec_state.store.database import Database
from trainrec_state.store.state import State

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def command() -> None:
    """Look after a state folder. All but restore work beside a running worker."""


@command.command()
@options.state
@options.as_json
def digest(state: Path, as_json: bool) -> None:
    """Print one hash of the facts and counts."""
    from trainrec_state.store.digest import digest

    with _state(state) as opened, _progress("Hashing"):
        found = digest(opened)
    click.echo(json.dumps({"digest": found}) if as_json else found)


@command.command()
@options.state
@options.as_json
def verify(state: Path, as_json: bool) -> None:
    """Recount everything from the facts. Print each difference, and exit with 1 if there is any."""
    from trainrec_state.store.verify import verify

    with _state(state) as opened, _progress("Recounting") as on_progress:
        differences = list(verify(opened, on_progress))
    if as_json:
        found = [difference._asdict() for difference in differences]
        click.echo(json.dumps({"ok": not found, "differences": found}))
    elif differences:
        click.echo("\n".join(printable(" ".join(difference)) for difference in differences))
    else:
        click.echo("No differences: the learners' summaries and the counts follow from the facts.")
    if differences:
        raise TrainrecError(
            f"{state} is damaged (differences: {len(differences):,}); "
            "restore a backup, or rebuild it from the events"
        )


@command.command()
@click.argument("file", required=False, type=_FILE)
@options.state
@click.option("--out", type=_FILE, help="Another way to give FILE.")
@options.as_json
def backup(file: Path | None, state: Path, out: Path | None, as_json: bool) -> None:
    """Write the whole state to a new file, which only its owner can read."""
    from streams.embedded.output import SIZES_NOTE

    file = _one_of(file, out, "--out")
    with closing(Database(state, read_only=True)) as database, _progress("Backing up") as progress:
        # With that note, a run on the restored state would cut back the original's output files.
        backups.back_up(database, file, [SIZES_NOTE], progress)
    size = file.stat().st_size
    sentence = printable(f"Backed up {state} to {file} ({size:,} bytes).")
    click.echo(json.dumps({"file": str(file), "bytes": size}) if as_json else sentence)


@command.command()
@click.argument("file", required=False, type=_FILE)
@options.state
@click.option("--from", "source", type=_FILE, help="Another way to give FILE.")
@options.as_json
def restore(file: Path | None, state: Path, source: Path | None, as_json: bool) -> None:
    """Make a state from a backup, in a folder that holds none."""
    file = _one_of(file, source, "--from")
    with _progress("Restoring") as on_progress:
        backups.restore(file, state, on_progress)
    sentence = printable(f"Restored {file} to {state}.")
    click.echo(json.dumps({"file": str(file), "state": str(state)}) if as_json else sentence)


def _one_of(argument: Path | None, option: Path | None, name: str) -> Path:
    file = argument or option
    if file is None or (argument and option):
        raise click.UsageError(f"Name the backup once, as FILE or with {name}.")
    return file


@contextmanager
def _state(state: Path) -> Iterator[State]:
    with closing(Database(state, read_only=True)) as database:
        try:
            yield State(database)
        except msgspec.DecodeError as error:
            raise TrainrecError(f"{state} is damaged: a record cannot be read: {error}") from None


@contextmanager
def _progress(description: str) -> Iterator[Callable[[int, int], None]]:
    with progress_bars() as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
