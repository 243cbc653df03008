"""A table's rows, kept as text under their learners so that most need never be read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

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

_SEPARATORS = re.compile(r'[,;\t|"\n]')
_NOBODY = b""
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[str]).decode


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
        self._group(*self._take(rows))
        self.strays += self._rows_of(_NOBODY)

    def text(self, key: bytes) -> list[bytes]:
        return self._texts[self._spans.get(key, slice(0))]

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

    def _take(self, rows: Iterable[Row]) -> tuple[list[bytes], list[int], list[str]]:
        """This runs for every row of every night, so it only appends."""
        column, width = self._column, len(self.table.layout.header)
        texts, lines, owners = [], [], []
        for line, cells in rows:
            if type(cells) is list and (len(cells) == width or self._fits(cells, width)):
                texts.append(_encode(cells))
                lines.append(line)
                owners.append(cells[column])
            else:
                self.strays.append((line, cells))
        return texts, lines, owners

    def _group(self, texts: list[bytes], lines: list[int], owners: list[str]) -> None:
        cells, keys = defaultdict[str, int](count().__next__), dict[bytes, int]()
        cell_numbers = np.fromiter(map(cells.__getitem__, owners), np.int32, len(owners))
        key_numbers = [keys.setdefault(self._key_of(cell), len(keys)) for cell in cells]
        numbers = np.array(key_numbers, np.int32)[cell_numbers]
        order = np.argsort(numbers, kind="stable")
        self._texts: list[bytes] = np.array(texts, object)[order].tolist()
        self._lines = np.array(lines, np.int64)[order]
        bounds = pairwise([0, *np.bincount(numbers).cumsum().tolist()])
        self._spans = {key: slice(*span) for key, span in zip(keys, bounds, strict=True)}

    def _rows_of(self, key: bytes) -> Iterable[Row]:
        if (span := self._spans.get(key)) is None:
            return ()
        return zip(self._lines[span].tolist(), map(_decode, self._texts[span]), strict=True)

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
