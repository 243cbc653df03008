from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import click
from more_itertools import chunked

from streams.cli import _options as options
from streams.cli._display import progress_bars, warn
from streams.cli._reading import reading_options
from streams.cli._summary import report
from streams.config import load_config
from streams.kafka.layout import name_partitions
from streams.kafka.reading import complete, shortened
from streams.kafka.replay import copying, recovery, sources
from streams.kafka.topics import INPUTS, JOURNAL, ensure_topics, find_topics
from streams.readers import ReadOptions
from streams.readers.merging import as_facts, read_files
from streams.summary import BATCH_EVENTS, Summary
from trainrec_state.engine import Engine, holds_state
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@options.state
@click.option(
    "--survivor",
    "survivors",
    type=options.FOLDER,
    multiple=True,
    help="A stopped worker's state, or a restored backup. Give every one that you have.",
)
@options.broker
@options.prefix
@options.config
@options.as_json
@reading_options
def command(
    files: tuple[Path, ...],
    state: Path,
    survivors: tuple[Path, ...],
    config_file: Path | None,
    as_json: bool,
    reading: ReadOptions,
    **flags: object,
) -> None:
    """Write a lost journal anew, from surviving states, the input topics and FILES.

    Stop every worker first. Afterwards start one on --state, which must be a new folder, and the
    others on empty folders. The other topics stay as they are, and nobody is notified again.
    """
    config = load_config(config_file, **flags)
    if holds_state(state):
        raise TrainrecError(f"{state} holds a state already; recover into a new folder")
    found = complete(config, find_topics(config, needs_journal=False, may_be_empty=bool(survivors)))
    complete(config, recovery.refuse_journal(config, found))
    taken = complete(config, recovery.inputs_taken(config, found))
    if not survivors:
        warn("With no --survivor, events that were posted over HTTP are lost, but for erasures.")
        found.require(*INPUTS)
        if expired := complete(config, shortened(config, found.partitions(*INPUTS))):
            warn(f"So are the oldest records of {name_partitions(expired)}, which have expired.")
    reading, summary = replace(config.reading(reading), imported_at=datetime.now(UTC)), Summary()
    with Engine(state, config) as engine, progress_bars() as progress:
        inputs = chain(
            _facts_of(survivors),
            sources.from_inputs(config, found, reading, progress, taken),
            as_facts(read_files(files, reading, progress)) if files else (),
        )
        for batch in chunked(inputs, BATCH_EVENTS):
            summary.applied += engine.ingest(summary.sort(batch)[0])
        if summary.unreadable:
            raise TrainrecError(f"{'; '.join(summary.unreadable)}; no journal was written")
        topics = complete(config, ensure_topics(config, is_recovering=True))
        complete(config, copying.write_journal(config, topics, engine))
    sentence = f"{summary.applied:,} events recovered to {topics[JOURNAL]}."
    report(summary, sentence, as_json, "They are left out.")


def _facts_of(survivors: tuple[Path, ...]) -> Iterator[Fact]:
    for folder in survivors:
        with Engine(folder, read_only=True) as survivor:
            yield from survivor.facts()
