import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._display import printable, progress_bars
from trainrec_state.engine import Engine, holds_state
from trainrec_state.errors import TrainrecError
from trainrec_state.store import backup as backups
from trainrec_state.store import metadata
from trainrec_state.store.erasures import apply_erasures, read_erasures, write_erasures
from trainrec_state.store.migrations import open_current

_FILE = click.Path(dir_okay=False, path_type=Path)
_erasures_from = click.option(
    "--erasures-from",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    metavar="DIR_OR_FILE",
    help="A later state, or a file from `state erasures`, whose erasures to apply.",
)


@click.group()
def command() -> None:
    """Look after a state folder. Digest, verify and backup work beside a running worker."""


@command.command()
@options.state
@options.as_json
def digest(state: Path, as_json: bool) -> None:
    """Print one hash of the facts and counts."""
    with Engine(state, read_only=True) as engine, _progress("Hashing"):
        found = engine.digest()
    click.echo(json.dumps({"digest": found}) if as_json else found)


@command.command()
@options.state
@options.as_json
def verify(state: Path, as_json: bool) -> None:
    """Recount everything from the facts. Print each difference, and exit with 1 if there is any."""
    with Engine(state, read_only=True) as engine, _progress("Recounting") as on_progress:
        differences = engine.verify(on_progress)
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
    file = _one_of(file, out, "--out")
    with _progress("Backing up") as progress:
        backups.back_up(state, file, progress)
    size = file.stat().st_size
    sentence = printable(f"Backed up {state} to {file} ({size:,} bytes).")
    click.echo(json.dumps({"file": str(file), "bytes": size}) if as_json else sentence)


@command.command()
@click.argument("file", required=False, type=_FILE)
@options.state
@click.option("--from", "source", type=_FILE, help="Another way to give FILE.")
@_erasures_from
@click.option("--as-backed-up", is_flag=True, help="Apply no later erasures.")
@options.as_json
def restore(
    file: Path | None,
    state: Path,
    source: Path | None,
    erasures_from: tuple[Path, ...],
    as_backed_up: bool,
    as_json: bool,
) -> None:
    """Make a state from a backup, in a folder that holds none.

    Learners who were erased since stay erased, if the folder that was backed up can still be read
    or --erasures-from is given.
    """
    if erasures_from and as_backed_up:
        raise click.UsageError("Give --erasures-from or --as-backed-up, not both.")
    file = _one_of(file, source, "--from")
    with _progress("Restoring") as on_progress:
        sources = () if as_backed_up else erasures_from or None
        restored = backups.restore(file, state, on_progress, sources)
    sentence = f"Restored {file} to {state}."
    if restored.sources:
        names = ", ".join(map(str, restored.sources))
        sentence += f" Later erasures applied from {names}: {restored.erasures:,}."
    elif not (as_backed_up or restored.follows_journal):
        click.echo(
            "Warning: anyone who was erased after this backup was made is back. Restore it with "
            "--erasures-from, or run their erasures again.",
            err=True,
        )
    result = {"file": str(file), "state": str(state)}
    click.echo(json.dumps(result) if as_json else printable(sentence))


@command.command()
@click.argument("file", type=_FILE)
@options.state
def erasures(file: Path, state: Path) -> None:
    """Add the state's erasures to a file, for `restore --erasures-from`. It holds only hashes."""
    write_erasures(read_erasures(_existing(state)), file)
    click.echo(printable(f"{file} holds every erasure in {state}."))


@command.command()
@options.state
def migrate(state: Path) -> None:
    """Bring a state from an earlier release up to date, as any command that writes to it would."""
    with _progress("Migrating"):
        open_current(_existing(state)).close()
    click.echo(printable(f"{state} is up to date."))


@command.command()
@options.state
@_erasures_from
def detach(state: Path, erasures_from: tuple[Path, ...]) -> None:
    """Free a stopped worker's state from its journal, for use with `run` and `serve`."""
    markers = [marker for source in erasures_from for marker in read_erasures(source)]
    with closing(open_current(_existing(state))) as database:
        apply_erasures(database, markers)
        database.set(metadata.JOURNAL_ID.to(None))
    click.echo(printable(f"{state} follows no journal now."))


def _existing(state: Path) -> Path:
    if not holds_state(state):
        raise TrainrecError(f"{state} holds no trainrec state")
    return state


def _one_of(argument: Path | None, option: Path | None, name: str) -> Path:
    file = argument or option
    if file is None or (argument and option):
        raise click.UsageError(f"Name the backup once, as FILE or with {name}.")
    return file


@contextmanager
def _progress(description: str) -> Iterator[Callable[[int, int], None]]:
    with progress_bars() as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
