"""Reads JSON Lines, and JSON documents that hold one item or many."""

import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from hashlib import file_digest
from io import BufferedReader
from operator import itemgetter
from typing import IO, cast

from streams.admission import Rejected, dead_letter
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome
from streams.readers.payloads import NOT_JSON, batch_items, read_item, read_json
from streams.readers.repeats import FileRepeats
from streams.readers.xapi.replays import Replays
from trainrec_state.errors import TrainrecError
from trainrec_state.messages import Source

# A line can hold a page of statements, so it may be longer than one event.
MAX_LINE_BYTES = 4 * 1024**2
MAX_DOCUMENT_BYTES = 512 * 1024**2


def read_json_file(
    stream: IO[bytes],
    name: str,
    named_as_lines: bool,
    options: ReadOptions,
    repeats: FileRepeats | None,
) -> Iterator[Outcome]:
    """The first line decides: JSON Lines are often saved as .json, and arrays as .jsonl."""
    head = stream.read(MAX_LINE_BYTES)
    stream.seek(0)
    if head[:4].count(0) >= 2 or head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise TrainrecError(f"{name}:1: the text is not UTF-8. Save the file as UTF-8.")
    first, _, rest = head.removeprefix(BOM_UTF8).strip().partition(b"\n")
    first = first.rstrip()
    if re.search(rb"\}\s*\r\s*\{", first):
        raise TrainrecError(
            f"{name}:1: the lines end in a carriage return alone. Save the file with LF or CRLF."
        )
    is_unclosed = first.endswith((b"[", b"{", b",")) or (first[:1] == b"[" and first[-1:] != b"]")
    opens_below = first[:1] not in b"[{" and re.match(rb"\s*[\[{]\r?\n", rest)
    whole = _digest(stream) if repeats and b'"verb"' in head else b""
    if first in (b"[", b"{") or (not named_as_lines and (is_unclosed or opens_below or not rest)):
        return _read_items(_document_items(stream, name), read_item, name, options, repeats, whole)
    return _read_items(_lines(stream), _read_line, name, options, repeats, whole)


def _read_items(
    items: Iterator[tuple[int, bytes]],
    read: Callable[[bytes, Callable[[], Source], ReadOptions, Replays], list[Outcome]],
    name: str,
    options: ReadOptions,
    repeats: FileRepeats | None,
    whole: bytes,
) -> Iterator[Outcome]:
    line, replays = 0, Replays()

    def locate() -> Source:
        return Source(file=name, line=line)

    if repeats:
        items = repeats.unread(items, itemgetter(1), (read.__name__, options.way()), whole)
    for line, raw in items:  # noqa: B007
        sifted = replays.sifted
        outcomes = read(raw, locate, options, replays)
        if repeats:
            repeats.note(outcomes, needs_whole=replays.sifted > sifted)
        yield from outcomes


def _lines(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """An oversized line is cut just past the limit."""
    for line, raw in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES), b""), 1):
        if len(raw) == MAX_LINE_BYTES and not raw.endswith(b"\n"):
            yield line, raw + b" "
            while raw and not raw.endswith(b"\n"):
                raw = stream.readline(MAX_LINE_BYTES)
        elif (raw := raw.strip()) and raw != BOM_UTF8:
            yield line, raw


def _read_line(
    raw: bytes, locate: Callable[[], Source], options: ReadOptions, replays: Replays
) -> list[Outcome]:
    if len(raw) > MAX_LINE_BYTES:
        problem = f"the line is larger than the limit of {MAX_LINE_BYTES:,} bytes"
        return [dead_letter(locate(), problem, raw)]
    return read_json(raw, locate, options, replays)


def _document_items(stream: IO[bytes], name: str) -> Iterator[tuple[int, bytes]]:
    """Holds the text in memory, but decodes one item at a time."""
    if stream.read(len(BOM_UTF8)) != BOM_UTF8:
        stream.seek(0)
    text = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(text) > MAX_DOCUMENT_BYTES:
        raise TrainrecError(
            f"{name}: a JSON document may have {MAX_DOCUMENT_BYTES >> 20} MB at most. "
            "Write one item a line instead, as `jq -c '.[]'` does."
        )
    try:
        items = batch_items(text)
    except Rejected as error:
        raise TrainrecError(f"{name}:1: {error}.") from None
    except NOT_JSON as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = text.count(b"\n", 0, int(offset[1]) if offset else len(text)) + 1
        raise TrainrecError(
            f"{name}:{line}: {error}. Mend the JSON, or write one item a line."
        ) from None
    line, searched_to = 1, 0
    for item in [text] if items is None else map(bytes, items):
        start = text.index(item, searched_to)
        line += text.count(b"\n", searched_to, start)
        yield line, item
        line += item.count(b"\n")
        searched_to = start + len(item)


def _digest(stream: IO[bytes]) -> bytes:
    """Empty for a damaged archive, whose reading will say so after its sound part."""
    try:
        return file_digest(cast(BufferedReader, stream), "sha256").digest()
    except (EOFError, OSError, zlib.error):
        return b""
    finally:
        stream.seek(0)
