"""Output for people."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def progress_bars() -> "Progress":
    """Shown on standard error, and only if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(
        console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
    )


def show_numbered(heading: str, rows: Iterable[Sequence[str]], empty: str) -> None:
    """Each row is a title, an id and a reason."""
    lines = [click.style(printable(heading), bold=True)]
    for number, (title, item_id, reason) in enumerate(rows, 1):
        name = title if title == item_id else f"{title} ({item_id})"
        lines.append(f"{number:>3}. {printable(name)}")
        lines.append(click.style(f"     {printable(reason)}", dim=True))
    click.echo("\n".join(lines if len(lines) > 1 else [*lines, f"     {empty}"]))
