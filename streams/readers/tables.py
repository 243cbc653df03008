"""Finds the tables in a CSV file or a spreadsheet, and settles their date order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from streams.admission import Rejected
from streams.readers.dates import UnsettledOrder, has_year_last, settle_order
from streams.readers.delimited import HEADER_WITHIN, DelimitedText, Row
from streams.readers.drafts.table import OpenTable
from streams.readers.headers import plain
from streams.readers.kinds import COMPLETIONS, PEOPLE, TIME_FIELDS, TableKind
from streams.readers.layout import Layout, choose_layout, is_not_data
from streams.readers.opening import unzipped
from streams.readers.options import ReadOptions
from streams.readers.outcomes import ColumnsError, Skipped, TableColumns
from streams.readers.recognition import Header, unknown_columns
from streams.readers.repeats import FileRepeats
from streams.readers.rows import TableRow, read_rows
from streams.readers.statuses import Progress
from trainrec_state.errors import TrainrecError

_ROWS_LOOKED_AHEAD = 1000
_UNKNOWN_SHEET = Skipped("a sheet with no known columns")
_UNFINISHED = (Progress.STARTED, Progress.EXEMPT)
_encode = msgspec.msgpack.Encoder().encode

_Place = TypeVar("_Place")
UnreadTable = tuple[OpenTable, Iterator[Row]]


@dataclass(frozen=True)
class Table:
    columns: TableColumns
    rows: Iterator[TableRow]


@dataclass(frozen=True)
class FoundTable:
    name: str
    layout: Layout
    rows: Iterator[Row]
    reread: Callable[[], Iterable[Row]]

    @property
    def time_columns(self) -> list[int]:
        return [column for field, column in self.layout.columns.items() if field in TIME_FIELDS]

    def whole_column(self, field: str) -> Iterator[str]:
        column = self.layout.columns[field]
        for _, cells in self.reread():
            is_full = isinstance(cells, list) and column < len(cells)
            if is_full and not is_not_data(cells, self.layout.header):
                yield cells[column].strip()


def find_in_csv(stream: IO[bytes], path: Path, name: str, options: ReadOptions) -> list[FoundTable]:
    def reread(header_line: int, separator: str) -> Iterator[Row]:
        with path.open("rb") as file:
            again = DelimitedText(unzipped(file), name, options.encoding)
            yield from again.rows_below(header_line, separator)

    text = DelimitedText(stream, name, options.encoding)
    tried = (((line, mark), cells) for line, cells, mark in text.possible_headers())
    if found := _find_header(tried, options):
        (line, separator), header, kind = found
        rows, again = text.rows_below(line, separator), partial(reread, line, separator)
        return [_found(name, line, header, kind, rows, again, options)]
    if filled := [row[:2] for row in text.possible_headers() if "".join(row[1]).strip()]:
        raise unknown_columns(name, filled, options)
    return []


def find_in_workbook(
    stream: IO[bytes], name: str, options: ReadOptions
) -> tuple[list[FoundTable], list[Skipped]]:
    from streams.readers.workbooks import open_sheets, sheet_rows

    sheets = open_sheets(stream, name)
    tables, errors = [], []
    for sheet in sheets:
        place = f"{name}[{sheet.name}]" if len(sheets) > 1 else name
        head = list(islice(sheet_rows(sheet), HEADER_WITHIN))
        if found := _find_header(head, options):
            line, header, kind = found
            below = partial(sheet_rows, sheet, line)
            tables.append(_found(place, line, header, kind, below(), below, options))
        else:
            errors.append((sheet.height, unknown_columns(place, head, options)))
    if errors and not tables:
        raise max(errors, key=lambda error: error[0])[1]
    # A title can be matched only once the catalogue's sheet has been read.
    tables.sort(key=lambda table: table.layout.may_name_by_title)
    return tables, [_UNKNOWN_SHEET] * len(errors)


def open_tables(
    tables: Sequence[FoundTable], options: ReadOptions, repeats: FileRepeats | None = None
) -> Iterator[Table]:
    for table, rows in settle_tables(tables, options):
        options.on_columns(columns := table.layout.describe(table.name))
        yield Table(columns, _new_rows(table, rows, repeats) if repeats else read_rows(table, rows))


def _new_rows(table: OpenTable, rows: Iterable[Row], repeats: FileRepeats) -> Iterator[TableRow]:
    settled = 0

    def unread() -> Iterator[Row]:
        nonlocal settled  # By the time that the first row is wanted.
        settled, way = len(table.conventions), (table.options.way(), table.way())
        yield from repeats.unread(rows, lambda row: _encode(row[1]), way)

    for row in read_rows(table, unread()):
        values = row.values
        # An unfinished row is dated by the first of its dates that has come.
        is_steady = values.get("progress") not in _UNFINISHED or all(
            type(values[field]) is datetime and values[field] < repeats.started_at
            for field in TIME_FIELDS & values.keys()
        )
        if is_steady and len(table.conventions) == settled:
            repeats.note(row.outcomes, values.get("learner_id", ""))
        yield row


def settle_tables(tables: Sequence[FoundTable], options: ReadOptions) -> list[UnreadTable]:
    """Reads a file a second time only when a date needs its order settled.

    If that date is among the first rows, an unsettled order stops the file before any event.
    Below a thousand rows of other spellings it is a stray, and only its row is rejected.
    """

    @cache
    def order() -> bool | tuple[str, str]:
        try:
            found = settle_order(_dates(tables)) if options.day_first is None else options.day_first
        except UnsettledOrder as error:
            return error.place, str(error)
        for table in opened:
            table.conventions["day_first"] = found
        return found

    def is_day_first() -> bool:
        if isinstance(settled := order(), tuple):
            raise Rejected(settled[1])
        return settled

    opened = [
        OpenTable(table.name, table.layout, options, is_day_first, table.whole_column)
        for table in tables
    ]
    for table in tables:
        layout = table.layout
        needed = ["completed_at"] if layout.kind is COMPLETIONS else TIME_FIELDS & {*layout.columns}
        times = {text for field in needed for text in layout.cells(field) if not text[:4].isdigit()}
        if any(map(has_year_last, times)) and isinstance(unsettled := order(), tuple):
            raise TrainrecError(": ".join(unsettled))
    return [(one, table.rows) for one, table in zip(opened, tables, strict=True)]


def _find_header(
    rows: Iterable[tuple[_Place, list[str]]], options: ReadOptions
) -> tuple[_Place, Header, TableKind] | None:
    """So little makes a header of people that a report's list of filters can pass for one."""
    people = None
    for place, cells in rows:
        if kind := (header := Header(cells, options)).kind():
            if kind is not PEOPLE:
                return place, header, kind
            people = people or (place, header, kind)
    return people


def _found(
    name: str,
    line: int,
    header: Header,
    kind: TableKind,
    rows: Iterator[Row],
    reread: Callable[[], Iterable[Row]],
    options: ReadOptions,
) -> FoundTable:
    ahead = list(islice(rows, _ROWS_LOOKED_AHEAD))
    sample = (cells for _, cells in ahead if isinstance(cells, list))
    try:
        layout = choose_layout(header, kind, sample, options, f"{name}:{line}")
    except TrainrecError as error:
        raise ColumnsError(error, name, kind.name, header.cells) from None
    return FoundTable(name, layout, chain(ahead, rows), reread)


def _dates(tables: Iterable[FoundTable]) -> Iterator[tuple[str, int, str]]:
    """Dates that we do not import, such as an enrolment's, show the order too."""
    for table in tables:
        dated = (column for column, cell in enumerate(table.layout.header) if "date" in plain(cell))
        columns = list(dict.fromkeys([*table.time_columns, *dated]))
        for line, cells in table.reread():
            if isinstance(cells, list):
                for column in columns:
                    if column < len(cells):
                        yield table.name, line, cells[column].strip()
