from datetime import datetime
from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._display import progress_bars
from streams.cli._reading import reading_options
from streams.cli._summary import report_run
from streams.config import load_config
from streams.embedded.runner import run
from streams.readers import ReadOptions
from streams.readers.catalogue import KnownTrainings
from streams.readers.merging import as_facts, read_files
from streams.readers.repeats import Repeats
from trainrec_state.engine import Engine


@click.command()
@options.files
@options.state
@options.out
@options.method
@options.as_of
@options.config
@options.as_json
@reading_options
def command(
    files: tuple[Path, ...],
    state: Path,
    out: Path | None,
    method: str | None,
    as_of: datetime | None,
    config_file: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Apply the events in files to a state, with no broker.

    Run it again with more files and it carries on. Events that it has seen change nothing.
    """
    config = load_config(config_file, method=method)
    with Engine(state, config) as engine, progress_bars() as progress:
        reading = KnownTrainings(engine.reports.catalog.versions).added_to(config.reading(reading))
        engine.note_zone(str(reading.timezone))
        repeats = Repeats(engine.applied_rows())
        facts = as_facts(read_files(files, reading, progress, repeats))
        summary = run(engine, facts, out, progress, as_of, aliases=reading.aliases, repeats=repeats)
    report_run(summary, as_json, wrote_files=out is not None)
