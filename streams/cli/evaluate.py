import click

from streams.cli import _evaluate_ability, _evaluate_next, _evaluate_paths


@click.group("evaluate")
def command() -> None:
    """Measure the methods on your own data."""


command.add_command(_evaluate_next.command)
command.add_command(_evaluate_ability.command)
command.add_command(_evaluate_paths.command)
