"""The `trainrec` command. Each subcommand is a module here that exports `command`."""

import ast
import atexit
import gc
import os
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import click

from trainrec_state.errors import TrainrecError


class _Commands(click.Group):
    """Imports only the subcommand that runs, so that a query does not wait for Faust or SciPy."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (module.name for module in iter_modules(__path__))
        return sorted(name.replace("_", "-") for name in modules if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the sources, since importing every command takes a second."""
        names = self.list_commands(ctx)
        room = formatter.width - 6 - max(map(len, names))
        described = (click.Command(name, help=_docstring(name)) for name in names)
        with formatter.section("Commands"):
            formatter.write_dl([(str(one.name), one.get_short_help_str(room)) for one in described])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when a reader such as `head` closes the pipe.
        except (TrainrecError, OSError) as error:
            raise click.ClickException(str(error)) from error


def _docstring(name: str) -> str | None:
    source = ast.parse(Path(__file__).with_name(f"{name.replace('-', '_')}.py").read_bytes())
    functions = (one for one in source.body if isinstance(one, ast.FunctionDef))
    return next(ast.get_docstring(one) for one in functions if one.name == "command")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="trainrec")
def main() -> None:
    """Next trainings and learning paths from an LMS's events."""


# The matrices here are small: more BLAS threads only spin, and make sums depend on the machine.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Imports and batches make many objects and next to no cycles; the default spends 20% looking.
gc.set_threshold(500_000, 4, 100)
atexit.register(gc.freeze)
