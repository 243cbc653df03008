"""Opens a file and hands it to the reader for its format."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import IO

from streams.readers.opening import naming_failures, rereadable, unzipped
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from streams.readers.repeats import FileRepeats
from streams.readers.rows import TableRow
from streams.readers.tables import (
    FoundTable,
    Table,
    UnreadTable,
    find_in_csv,
    find_in_workbook,
    open_tables,
    settle_tables,
)
from trainrec_state.errors import TrainrecError

_DEFAULTS = ReadOptions()
_OUTCOMES_PER_REPORT = 2048
_HEAD_BYTES = 1024
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINES_SUFFIXES = (".jsonl", ".ndjson")


def read_events(
    path: Path,
    options: ReadOptions = _DEFAULTS,
    on_progress: Callable[[int], None] | None = None,
    repeats: FileRepeats | None = None,
) -> Iterator[Outcome]:
    """Yield what a file holds, in its order: events, dead letters and what was skipped.

    `on_progress` is given the bytes newly read from disk, which add up to the file's size.
    A file that cannot be read at all raises `TrainrecError`.
    """
    with naming_failures(str(path)), rereadable(path) as source, source.open("rb") as file:
        outcomes = _read(unzipped(file), source, path, options, repeats)
        if not on_progress:
            yield from outcomes
            return
        reported = 0
        for count, outcome in enumerate(outcomes):
            yield outcome
            if not count % _OUTCOMES_PER_REPORT:
                position = max(file.tell(), reported)
                on_progress(position - reported)
                reported = position
        on_progress(source.stat().st_size - reported)


def read_tables(path: Path, options: ReadOptions = _DEFAULTS) -> Iterator[Table]:
    """Yield a CSV file's table or a spreadsheet's tables. JSON holds none.

    The rows are streamed, so read each table's before asking for the next table.
    """

    def named(table: Table) -> Iterator[TableRow]:
        with naming_failures(str(path)):
            yield from table.rows

    with naming_failures(str(path)), rereadable(path) as source, source.open("rb") as file:
        found = _find_tables(unzipped(file), source, path, options)
        for table in open_tables(found[0] if found else (), options):
            yield Table(table.columns, named(table))


@contextmanager
def unread_tables(path: Path, options: ReadOptions) -> Iterator[list[UnreadTable] | Path]:
    """A file's tables with their rows still as text or, for JSON, where to read it."""
    with ExitStack() as resources:
        with naming_failures(str(path)):
            source = resources.enter_context(rereadable(path))
            file = resources.enter_context(source.open("rb"))
            found = _find_tables(unzipped(file), source, path, options)
            tables = source if found is None else settle_tables(found[0], options)
        yield tables


def in_reading_order(paths: Iterable[Path], options: ReadOptions) -> list[Path]:
    """Files that may name trainings by title go last, so that the catalogue is known by then."""
    quietly = replace(options, on_notice=_DEFAULTS.on_notice)

    def needs_catalogue(path: Path) -> bool:
        if not path.is_file():  # A pipe can be read only once.
            return False
        try:
            with naming_failures(str(path)), path.open("rb") as file:
                found = _find_tables(unzipped(file), path, path, quietly)
        except TrainrecError:
            return False  # Reading it will say why.
        return any(table.layout.may_name_by_title for table in (found[0] if found else ()))

    listed = list(paths)
    return sorted(listed, key=needs_catalogue) if len(listed) > 1 else listed


def _read(
    stream: IO[bytes], source: Path, path: Path, options: ReadOptions, repeats: FileRepeats | None
) -> Iterator[Outcome]:
    # Imported here because the xAPI reader imports this package.
    from streams.readers.json_files import read_json_file

    if (found := _find_tables(stream, source, path, options)) is None:
        return read_json_file(stream, str(path), _suffix(path) in _LINES_SUFFIXES, options, repeats)
    tables, skipped = found
    rows = chain.from_iterable(table.rows for table in open_tables(tables, options, repeats))
    return chain(chain.from_iterable(map(attrgetter("outcomes"), rows)), skipped)


def _find_tables(
    stream: IO[bytes], source: Path, path: Path, options: ReadOptions
) -> tuple[list[FoundTable], list[Skipped]] | None:
    """None for JSON."""
    suffix = _suffix(path)
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    if len(head) < _HEAD_BYTES and not head.removeprefix(BOM_UTF8).strip():
        return [], [Skipped("an empty file")]
    if head.startswith(_WORKBOOK_STARTS):
        return find_in_workbook(stream, str(path), options)
    looks_like_json = head.removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"["))
    if suffix in (".json", *_LINES_SUFFIXES) or (
        looks_like_json and suffix not in (".csv", ".tsv")
    ):
        return None
    return find_in_csv(stream, source, str(path), options), []


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix
