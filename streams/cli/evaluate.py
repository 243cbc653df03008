import click

from streams.cli import _evaluate_next


@click.group("evaluate")
def command() -> None:
    """Measure the methods on your own data."""


command.add_command(_evaluate_next.command)
