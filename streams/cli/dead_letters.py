from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from pydantic import ValidationError
from rich.progress import Progress

from streams.cli import _options as options
from streams.cli._display import printable, progress_bars
from streams.cli._summary import report, report_run
from streams.config import Config, load_config
from streams.embedded.runner import run
from streams.kafka.publishing import publish
from streams.kafka.reading import complete, read_partitions
from streams.kafka.topics import DEAD_LETTERS, find_topics
from streams.readers import Outcome
from streams.readers.merging import as_facts
from streams.readers.payloads import read_payload
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.messages import DeadLetter

_PAYLOAD_SHOWN = 200
_file = click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))


@click.group()
def command() -> None:
    """List rejected input, and send it again once it is fixed."""


@command.command("list")
@_file
@click.option("--state", type=options.FOLDER, help="Those that this state keeps.")
@options.broker
@options.prefix
@options.config
@options.as_json
def list_letters(
    file: Path | None, state: Path | None, config_file: Path | None, as_json: bool, **flags: object
) -> None:
    """Print the dead letters in FILE, in a state, or on the topic."""
    if file and state:
        raise click.UsageError("give FILE or --state, not both")
    config = load_config(config_file, **flags)
    letters = _kept(state) if state else _letters(file, config, Progress(disable=True))
    count = 0
    for count, letter in enumerate(letters, 1):  # noqa: B007
        if as_json:
            click.echo(letter.model_dump_json(exclude_none=True))
        else:
            click.echo(printable(f"{letter.source}: {letter.error}"))
            click.echo("    " + printable(letter.payload[:_PAYLOAD_SHOWN]))
    if not as_json:
        click.echo(f"Dead letters: {count:,}.")


@command.command()
@_file
@click.option("--state", type=options.FOLDER, help="Apply them to this state, not through Kafka.")
@options.out
@options.broker
@options.prefix
@options.config
@options.as_json
def resend(
    file: Path | None,
    state: Path | None,
    out: Path | None,
    config_file: Path | None,
    as_json: bool,
    **flags: object,
) -> None:
    """Send the payloads in FILE again, or those on the topic.

    FILE is what `list --json` printed, with the payloads fixed. Sending one twice does no harm.
    """
    config = load_config(config_file, **flags)
    with progress_bars() as progress:
        outcomes = list(_reread(_letters(file, config, progress), config))
        if state is not None:
            with Engine(state, config) as engine:
                summary = run(
                    engine, as_facts(outcomes), out, progress, aliases=config.reading().aliases
                )
        else:
            summary = complete(config, publish(config, outcomes, keep_rejects=False))
    if state is not None:
        report_run(summary, as_json, wrote_files=out is not None)
    else:
        sentence = f"{summary.applied:,} sent again, {summary.rejected:,} still rejected."
        report(summary, sentence, as_json, "Fix their payloads and send the file again.")


def _kept(state: Path) -> Iterator[DeadLetter]:
    with Engine(state, read_only=True) as engine:
        yield from (one.letter for one in engine.letters.read(engine.letters.ids()[::-1]))


def _letters(file: Path | None, config: Config, progress: Progress) -> Iterator[DeadLetter]:
    if file is not None:
        with file.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield _parse(line, f"{file}:{number}")
        return
    topics, unread = complete(config, find_topics(config, needs_journal=False)), []
    topics.require(DEAD_LETTERS)
    for records in read_partitions(
        config, topics.partitions(DEAD_LETTERS), progress, "Dead letters"
    ):
        for record in records:
            try:
                yield _parse(record.value or b"", f"{record.topic}@{record.offset}")
            except TrainrecError as error:  # It cannot be taken out, so it must not hide the rest.
                unread.append(error)
    if unread:
        raise TrainrecError(f"{unread[0]} (records that could not be read: {len(unread):,})")


def _parse(line: bytes, place: str) -> DeadLetter:
    try:
        return DeadLetter.model_validate_json(line.decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        problem = error.errors()[0]
        why = " ".join([*map(str, problem["loc"]), problem["msg"]])
        raise TrainrecError(f"{place} is not a dead letter: {why}") from None


def _reread(letters: Iterable[DeadLetter], config: Config) -> Iterator[Outcome]:
    reading = config.reading()
    for letter in letters:
        yield from read_payload(letter.payload.encode(), letter.source, reading)
