from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

import click
from rich.progress import Progress

from streams.cli import _options as options
from streams.cli._display import progress_bars, warn
from streams.cli._reading import reading_options
from streams.cli._summary import report_run
from streams.config import Config, load_config
from streams.embedded.runner import run
from streams.kafka.layout import name_partitions
from streams.kafka.reading import complete, shortened
from streams.kafka.replay import comparison, copying, sources
from streams.kafka.topics import INPUTS, OUTPUTS, Topics, find_topics
from streams.readers import ReadOptions
from streams.readers.merging import as_facts, read_files
from streams.summary import Refused
from trainrec_state.engine import Engine, holds_state
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, to_micros


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@options.state
@click.option(
    "--from",
    "source",
    type=click.Choice(["journal", "inputs"]),
    help="What to read when no files are given.  [default: journal]",
)
@click.option("--until", type=options.TIME, help="Leave out the events after this time.")
@options.out
@click.option("--to-prefix", help="Write the messages to the topics of this other prefix.")
@click.option("--with-journal", is_flag=True, help="Write a journal there too, to move to it.")
@click.option("--compare", is_flag=True, help="Say how the messages differ from production's.")
@click.option(
    "--production",
    type=options.FOLDER,
    help="Without Kafka: the live state, whose erasures to honour and to compare with.",
)
@options.broker
@options.prefix
@options.method
@options.config
@options.as_json
@reading_options
def command(
    files: tuple[Path, ...],
    state: Path,
    source: str | None,
    until: datetime | None,
    out: Path | None,
    to_prefix: str | None,
    with_journal: bool,
    compare: bool,
    production: Path | None,
    config_file: Path | None,
    as_json: bool,
    reading: ReadOptions,
    **flags: object,
) -> None:
    """Rebuild a state in a new folder from the journal, the input topics or FILES.

    Production can go on meanwhile, and nothing is sent to its topics.
    """
    config = load_config(config_file, **flags)
    if files and source:
        raise click.UsageError("Give either files or --from.")
    if not config.broker and (not files or to_prefix):
        raise click.UsageError("Give --broker." if files else "Give files, or --broker.")
    if compare and not (config.broker or production):
        raise click.UsageError("--compare needs --broker or --production.")
    if with_journal and not to_prefix:
        raise click.UsageError("--with-journal needs --to-prefix.")
    if to_prefix == config.prefix:
        raise click.UsageError("--to-prefix must not be production's prefix.")
    if holds_state(state):
        raise TrainrecError(f"{state} holds a state already; replay into a new folder")
    topics = (
        complete(config, find_topics(config, needs_journal=not (files or source == "inputs")))
        if config.broker
        else None
    )
    for warning in topics.warnings if topics else ():
        warn(warning)
    if topics and source == "inputs":
        topics.require(*INPUTS)
        if expired := complete(config, shortened(config, topics.partitions(*INPUTS))):
            warn(f"The oldest records of {name_partitions(expired)} have expired.")
    target = load_config(config_file, **flags | {"prefix": to_prefix})
    target_topics = complete(target, copying.prepare(target)) if to_prefix else None
    imported_at = datetime.now(UTC)
    reading = replace(config.reading(reading), imported_at=imported_at)

    markers = []
    if production:
        with Engine(production, read_only=True) as live:
            markers = list(live.facts(only_erasures=True))
    with Engine(state, config) as engine, progress_bars() as progress:
        inputs = chain(markers, _read(config, topics, files, source, reading, progress))
        kept = sources.up_to(inputs, to_micros(until), to_micros(imported_at)) if until else inputs
        summary = run(engine, kept, out, progress, until, is_replay=True)
        if target_topics and not summary.unreadable:
            complete(target, copying.copy(target, target_topics, engine, with_journal))
        differences = {
            name: comparison.compare(
                comparison.last_of(engine.outbox.sent(name)),
                _last_in_production(config, topics, production, name, progress),
            )
            for name in (OUTPUTS if compare else ())
        }
    more = {"differences": {name: asdict(found) for name, found in differences.items()}}
    report_run(summary, as_json, wrote_files=out is not None, more=more)
    if not as_json:
        for name, found in differences.items():
            click.echo(f"{name}: {found}.")


def _read(
    config: Config,
    topics: Topics | None,
    files: tuple[Path, ...],
    source: str | None,
    reading: ReadOptions,
    progress: Progress,
) -> Iterable[Fact | Refused]:
    if topics is None:
        return as_facts(read_files(files, reading, progress))
    journal = sources.from_journal(config, topics, progress)
    # An erasure may have come another way than the input that is replayed.
    if files:
        return chain(sources.erasures(journal), as_facts(read_files(files, reading, progress)))
    if source == "inputs":
        inputs = sources.from_inputs(config, topics, reading, progress)
        return chain(sources.erasures(journal), inputs)
    return sources.from_whole_journal(config, topics, progress)


def _last_in_production(
    config: Config, topics: Topics | None, production: Path | None, name: str, progress: Progress
) -> comparison.LastSent:
    if production is None and topics is not None:
        return comparison.last_on_topic(config, topics, name, progress)
    with Engine(production or "", read_only=True) as live:
        return comparison.last_of(live.outbox.sent(name))
