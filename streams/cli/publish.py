from pathlib import Path

import click

from streams.cli import _options as options
from streams.cli._display import progress_bars
from streams.cli._reading import reading_options
from streams.cli._summary import report
from streams.config import load_config
from streams.kafka.publishing import publish
from streams.kafka.reading import complete
from streams.readers import ReadOptions
from streams.readers.merging import read_files


@click.command()
@options.files
@options.broker
@options.prefix
@options.config
@options.as_json
@reading_options
def command(
    files: tuple[Path, ...],
    config_file: Path | None,
    as_json: bool,
    reading: ReadOptions,
    **flags: object,
) -> None:
    """Send the events in files to Kafka's input topics, and create the topics if need be."""
    config = load_config(config_file, **flags)
    with progress_bars() as progress:
        summary = complete(
            config, publish(config, read_files(files, config.reading(reading), progress))
        )
    sentence = f"{summary.applied:,} published, {summary.rejected:,} rejected."
    report(summary, sentence, as_json, "They are in the dead-letter topic.")
