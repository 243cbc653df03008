"""A table's rows, kept as text under their learners so that most need never be read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from more_itertools import consume

from streams.admission import Rejected
from streams.readers.delimited import BrokenRow, Row
from streams.readers.drafts.table import OpenTable
from streams.readers.rows import TableRow, read_rows
from streams.readers.values import column_readers
from trainrec_state.facts.fact import learner_key
from trainrec_state.facts.spelling import canonical_learner

_SEPARATORS = re.compile(r'[,;\t|"\n]')
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[str]).decode


class LearnerTable:
    def __init__(self, table: OpenTable) -> None:
        self.table, self.kind = table, table.layout.kind.name
        consume(read_rows(table, ()))  # That settles its conventions.
        self._column, self._read_id, self._empty = next(
            reader[1:] for reader in column_readers(table) if reader[0] == "learner_id"
        )
        self.learner_ids: dict[bytes, str] = {}
        self.strays: list[Row] = []
        """Rows that are broken, shifted or nobody's."""
        self._texts: dict[bytes, list[bytes]] = defaultdict(list)
        self._lines: dict[bytes, list[int]] = defaultdict(list)

    def take(self, rows: Iterable[Row]) -> None:
        column, width = self._column, len(self.table.layout.header)
        places: dict[str, tuple[list[bytes], list[int]] | None] = {}
        for line, cells in rows:
            if type(cells) is not list or (len(cells) != width and not self._fits(cells, width)):
                self.strays.append((line, cells))
                continue
            try:
                place = places[cells[column]]
            except KeyError:
                place = places[cells[column]] = self._place(cells[column])
            if place is None:
                self.strays.append((line, cells))
            else:
                place[0].append(_encode(cells))
                place[1].append(line)

    def text(self, key: bytes) -> bytes:
        return b"".join(self._texts.get(key, ()))

    def read(self, keys: Iterable[bytes]) -> Iterator[tuple[bytes, TableRow]]:
        """Each learner's rows can be read once, and then take no more room."""
        key = b""

        def rows() -> Iterator[Row]:
            nonlocal key
            for key in keys:
                if key in self._texts:
                    yield from zip(
                        self._lines.pop(key), map(_decode, self._texts.pop(key)), strict=True
                    )

        return ((key, row) for row in read_rows(self.table, rows()))

    def ids_within(self, cells: list[str] | BrokenRow) -> Iterator[str]:
        """Whoever a row could be about, if its cells are not where they belong."""
        return filter(None, map(self._id_in, texts_within(cells)))

    def _fits(self, cells: list[str], width: int) -> bool:
        return len(cells) > max(self._column, 1) and not "".join(cells[width:]).strip()

    def _place(self, cell: str) -> tuple[list[bytes], list[int]] | None:
        if not (learner_id := self._id_in(cell)):
            return None
        self.learner_ids[key := learner_key(learner_id)] = learner_id
        return self._texts[key], self._lines[key]

    def _id_in(self, cell: str) -> str:
        try:
            given = "" if (text := cell.strip()) in self._empty else str(self._read_id(text))
        except Rejected:
            return ""
        return canonical_learner(self.table.options.aliases.learners.get(given, given).strip())


def texts_within(cells: list[str] | BrokenRow) -> list[str]:
    whole = [cells.text] if isinstance(cells, BrokenRow) else cells
    return [part.strip() for text in whole for part in (text, *_SEPARATORS.split(text))]
