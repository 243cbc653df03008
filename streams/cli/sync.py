import asyncio
from pathlib import Path

import click
from click.core import ParameterSource
from pydantic import TypeAdapter, ValidationError

from streams.cli import _options as options
from streams.cli._display import progress_bars, warn
from streams.cli._reading import reading_options
from streams.cli._summary import warn_of_catalogue
from streams.cli._sync_report import show_changes, show_warnings
from streams.config import load_config
from streams.embedded.syncing import sync_folder
from streams.readers import ReadOptions
from streams.readers.sync.report import DEFAULT_SOURCE, SourceName, SyncRequest
from streams.summary import Summary


def _source(_ctx: object, _param: object, name: str) -> str:
    try:
        return TypeAdapter(SourceName).validate_python(name)
    except ValidationError:
        raise click.BadParameter(
            "give up to 64 letters, digits, dots, hyphens and spaces"
        ) from None


@click.command()
@options.files
@click.option("--state", type=options.FOLDER, envvar="TRAINREC_STATE", help="The state folder.")
@click.option("--url", help="A running `serve` or worker, with its token in TRAINREC_TOKEN.")
@click.option(
    "--source",
    metavar="NAME",
    default=DEFAULT_SOURCE,
    show_default=True,
    callback=_source,
    help="The system that the files come from, if several export the same kind of table.",
)
@click.option("--dry-run", is_flag=True, help="Print what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Go ahead however many rows would be removed.")
@options.out
@options.config
@options.as_json
@reading_options
def command(
    files: tuple[Path, ...],
    state: Path | None,
    url: str | None,
    source: str,
    dry_run: bool,
    force: bool,
    out: Path | None,
    config_file: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Make a state agree with tonight's exports.

    The files are the whole truth for their kinds of table: what is new is added, what differs is
    corrected, and what is gone is removed. What others reported is left alone.
    """
    given_by = click.get_current_context().get_parameter_source("state")
    if url and (out or given_by is ParameterSource.COMMANDLINE):
        raise click.UsageError("a service has its own --state and --out; leave them out with --url")
    config, request = load_config(config_file), SyncRequest(source, dry_run, force)
    reading = config.reading(reading)
    with progress_bars() as progress:
        if url:
            from streams.cli._sync_client import sync_service  # A folder needs no aiohttp.

            progress.add_task("Syncing", total=None)
            report = asyncio.run(sync_service(url, config.token, files, reading, request))
            summary = Summary()
        elif state:
            report, summary = sync_folder(state, config, files, reading, request, out, progress)
        else:
            raise click.UsageError("give --state DIR or --url URL")
    show_warnings(report)
    warn_of_catalogue(report.catalog_problems)
    if as_json:
        click.echo(report.model_dump_json())
    else:
        show_changes(report)
    errors = [*report.errors, *dict.fromkeys(summary.failures)]
    if report.stopped:
        errors.append(f"stopped, because {report.stopped}. If the files are whole, give --force.")
    for error in errors:
        warn(f"Error: {error}")
    if errors:
        raise SystemExit(1)
