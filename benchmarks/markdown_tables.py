"""Prints a table in Markdown, and puts it in place of the old one on a page of the docs."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

page_option = click.option(
    "--update",
    "page",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Also replace the table on this page of the docs.",
)


def show(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    header, *body = (f"| {' | '.join(row)} |\n" for row in rows)
    table = "".join([header, "|---" * len(rows[0]) + "|\n", *body])
    click.echo(table, nl=False)
    return table


def publish(name: str, rows: Sequence[Sequence[str]], page: Path | None) -> None:
    """On the page, the table follows the line `<!-- name -->`."""
    table = show(rows)
    if page:
        marker = f"<!-- {name} -->\n"
        old = re.compile(re.escape(marker) + r"(\|.*\n)*")
        text, found = old.subn(lambda _: marker + table, page.read_text("utf-8"))
        if not found:
            raise click.ClickException(f"{page} has no line {marker.strip()}")
        page.write_text(text, "utf-8")


def rate(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")
