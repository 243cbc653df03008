"""A table's rows, kept as text under their learners so that most need never be read."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import msgspec
import numpy as np
from more_itertools import consume

from streams.admission import Rejected
from streams.readers.delimited import BrokenRow, Row
from streams.readers.drafts.table import OpenTable
from streams.readers.rows import TableRow, read_rows
from streams.readers.values import column_readers
from trainrec_state.facts.fact import exact_key
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.numeric.arrays import Ints

_SEPARATORS = re.compile(r'[,;\t|"\n]')
_NOBODY = b""
_LINE_FEED = ord("\n")
_ROWS_AT_ONCE = 50_000
_encode_into = msgspec.json.Encoder().encode_into
_decode_lines = msgspec.json.Decoder(list[str]).decode_lines


class LearnerTable:
    def __init__(self, table: OpenTable, rows: Iterable[Row]) -> None:
        self.table, self.kind = table, table.layout.kind.name
        consume(read_rows(table, ()))  # That settles its conventions.
        self._column, self._read_id, self._empty = next(
            reader[1:] for reader in column_readers(table) if reader[0] == "learner_id"
        )
        self.learner_ids: dict[bytes, str] = {}
        self.strays: list[Row] = []
        """Rows that are broken, shifted or nobody's."""
        self._take(rows)
        self.strays += self._rows_of(_NOBODY)

    def text(self, key: bytes) -> bytearray:
        """A learner's rows, as JSON Lines."""
        if (number := self._numbers.get(key)) is None:
            return bytearray()
        return self._text[self._starts[number] : self._starts[number + 1]]

    def read(self, keys: Iterable[bytes]) -> Iterator[tuple[bytes, TableRow]]:
        key = _NOBODY

        def rows() -> Iterator[Row]:
            nonlocal key
            for key in keys:
                yield from self._rows_of(key)

        # A row is yielded before the next is asked for, so `key` is still its own.
        return ((key, row) for row in read_rows(self.table, rows()))

    def ids_within(self, cells: list[str] | BrokenRow) -> Iterator[str]:
        """Whoever a row could be about, if its cells are not where they belong."""
        return filter(None, map(self._id_in, texts_within(cells)))

    def _take(self, rows: Iterable[Row]) -> None:
        """This runs for every row of every night, so it only appends."""
        column, width = self._column, len(self.table.layout.header)
        text, numbers = bytearray(), array("q")
        owners = defaultdict[str, int](count().__next__)
        for line, cells in rows:
            if type(cells) is list and (len(cells) == width or self._fits(cells, width)):
                _encode_into(cells, text, -1)
                text.append(_LINE_FEED)
                numbers.extend((len(text), line, owners[cells[column]]))
            else:
                self.strays.append((line, cells))
        keys = defaultdict[bytes, int](count().__next__)
        key_numbers = np.array([keys[self._key_of(cell)] for cell in owners], np.int64)
        self._numbers = dict(keys)
        ends, lines, cell_numbers = np.array(numbers, np.int64).reshape(-1, 3).T
        self._group(text, ends, lines, key_numbers[cell_numbers])

    def _group(self, text: bytearray, ends: Ints, lines: Ints, owners: Ints) -> None:
        """Put each learner's rows side by side."""
        order, lengths = np.argsort(owners, kind="stable"), np.diff(ends, prepend=0)
        self._text = bytearray()
        for start in range(0, len(order), _ROWS_AT_ONCE):
            some = order[start : start + _ROWS_AT_ONCE]
            spans = map(slice, (ends[some] - lengths[some]).tolist(), ends[some].tolist())
            self._text += b"".join(map(text.__getitem__, spans))
        self._lines = lines[order]
        first_rows = np.append(0, np.bincount(owners).cumsum())
        self._first_rows = array("q", first_rows.tolist())
        self._starts = array("q", np.append(0, lengths[order].cumsum())[first_rows].tolist())

    def _rows_of(self, key: bytes) -> Iterable[Row]:
        if (number := self._numbers.get(key)) is None:
            return ()
        lines = self._lines[self._first_rows[number] : self._first_rows[number + 1]]
        return zip(lines.tolist(), _decode_lines(self.text(key)), strict=True)

    def _fits(self, cells: list[str], width: int) -> bool:
        return len(cells) > max(self._column, 1) and not "".join(cells[width:]).strip()

    def _key_of(self, cell: str) -> bytes:
        if not (learner_id := self._id_in(cell)):
            return _NOBODY
        self.learner_ids[key := exact_key(learner_id)] = learner_id
        return key

    def _id_in(self, cell: str) -> str:
        try:
            given = "" if (text := cell.strip()) in self._empty else str(self._read_id(text))
        except Rejected:
            return ""
        return canonical_learner(self.table.options.aliases.learners.get(given, given).strip())


def texts_within(cells: list[str] | BrokenRow) -> list[str]:
    whole = [cells.text] if isinstance(cells, BrokenRow) else cells
    return [part.strip() for text in whole for part in (text, *_SEPARATORS.split(text))]
