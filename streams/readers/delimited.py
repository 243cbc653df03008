"""Splits CSV text into rows, so that a broken row costs only itself."""

import csv
import io
import json
from collections import deque
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain, islice
from operator import itemgetter
from typing import IO, NamedTuple

from streams.admission import MAX_EVENT_BYTES
from trainrec_state.errors import TrainrecError

HEADER_WITHIN = 100
_SEPARATORS = ",;\t|"
_MAX_LINES_IN_ROW = 1000


class BrokenRow(NamedTuple):
    problem: str
    text: str


Row = tuple[int, list[str] | BrokenRow]
"""A line number, and the cells that start on that line."""


class DelimitedText:
    """A CSV file whose separator is known once its header is."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None) -> None:
        # The standard library's reading of a byte order mark, which gives UTF-8 if there is none.
        encoding = encoding or json.detect_encoding(stream.read(4))
        stream.seek(0)
        self._lines = _read_lines(stream, name, encoding)
        self._head = list(islice(self._lines, HEADER_WITHIN))
        if self._head:
            self._head[0] = self._head[0].lstrip("\ufeff")

    def possible_headers(self) -> Iterator[tuple[int, list[str], str]]:
        """The first lines in order, each split by every separator."""

        def split_by(separator: str) -> Iterator[tuple[int, list[str], str]]:
            for line, cells in _split(self._head, separator):
                if isinstance(cells, list):
                    yield line, cells, separator

        return merge(*map(split_by, _SEPARATORS), key=itemgetter(0))

    def rows_below(self, header_line: int, separator: str) -> Iterator[Row]:
        lines = chain(self._head[header_line - 1 :], self._lines)
        return islice(_split(lines, separator, header_line), 1, None)


def _read_lines(stream: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    """Yields each line, an oversized one cut at the limit."""
    text = io.TextIOWrapper(stream, encoding, newline="")
    readline = text.readline
    count = 0
    try:
        while line := readline(MAX_EVENT_BYTES):
            rest = line
            while len(rest) == MAX_EVENT_BYTES and rest[-1] not in "\r\n":
                rest = readline(MAX_EVENT_BYTES)
            count += 1
            yield line
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            count += error.object.count(b"\n", 0, error.start)
        raise TrainrecError(
            f"{name}:{count + 1}: the text is not {encoding.upper().removesuffix('-SIG')}. "
            "Save the file as UTF-8, or "
            "name a report's encoding, as in --encoding cp1252."
        ) from None
    finally:
        if not text.closed:
            text.detach()  # Or it would close the stream, which is the caller's.


def _split(lines: Iterable[str], separator: str, number: int = 1) -> Iterator[Row]:
    unread = iter(lines)
    taken: list[str] = []
    put_back: deque[str] = deque()

    def feed() -> Iterator[str]:
        for line in chain((put_back.popleft() for _ in range(len(put_back))), unread):
            taken.append(line)
            if len(line) == MAX_EVENT_BYTES or len(taken) > _MAX_LINES_IN_ROW:
                raise csv.Error
            yield line.replace("\0", "")  # Fixed-width exports pad with it.

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            # A stray quote swallows the lines after it, which are rows in their own right.
            yield number, _split_leniently(taken[0], separator)
            number += 1
            put_back.extendleft(reversed(taken[1:]))
            taken.clear()


def _split_leniently(line: str, separator: str) -> list[str] | BrokenRow:
    if len(line) >= (limit := min(csv.field_size_limit(), MAX_EVENT_BYTES)):
        return BrokenRow(f"the row is longer than the limit of {limit:,} characters", line)
    if line.count('"') % 2:
        return BrokenRow("a quote is never closed", line.rstrip())
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
