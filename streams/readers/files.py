"""Opens a file and hands it to the reader for its format."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from streams.readers.opening import naming_failures, rereadable, unzipped
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped

_DEFAULTS = ReadOptions()
_OUTCOMES_PER_REPORT = 2048
_HEAD_BYTES = 1024
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINES_SUFFIXES = (".jsonl", ".ndjson")


def read_events(
    path: Path,
    options: ReadOptions = _DEFAULTS,
    on_progress: Callable[[int], None] | None = None,
) -> Iterator[Outcome]:
    """Yield what a file holds, in its order: events, dead letters and what was skipped.

    `on_progress` is given the bytes newly read from disk, which add up to the file's size.
    A file that cannot be read at all raises `TrainrecError`.
    """
    with naming_failures(str(path)), rereadable(path) as source, source.open("rb") as file:
        reported = 0
        for count, outcome in enumerate(_read(unzipped(file), source, path, options)):
            yield outcome
            if on_progress and not count % _OUTCOMES_PER_REPORT:
                position = max(file.tell(), reported)
                on_progress(position - reported)
                reported = position
        if on_progress:
            on_progress(source.stat().st_size - reported)


def _read(stream: IO[bytes], source: Path, path: Path, options: ReadOptions) -> Iterator[Outcome]:
    # Imported here because the xAPI reader imports this package, and to keep that import light.
    from streams.readers.json_files import read_json_file
    from streams.readers.tables import read_csv, read_workbook

    name = str(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    if len(head) < _HEAD_BYTES and not head.removeprefix(BOM_UTF8).strip():
        return iter([Skipped("an empty file")])
    if head.startswith(_WORKBOOK_STARTS):
        return read_workbook(stream, name, options)
    looks_like_json = head.removeprefix(BOM_UTF8).lstrip().startswith((b"{", b"["))
    if suffix in (".json", *_LINES_SUFFIXES) or (
        looks_like_json and suffix not in (".csv", ".tsv")
    ):
        return read_json_file(stream, name, suffix in _LINES_SUFFIXES, options)
    return read_csv(stream, source, name, options)
