"""Finds the tables in a CSV file or a spreadsheet, and settles their date order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from streams.admission import Rejected
from streams.readers.columns import Layout, plain, recognise, unknown_columns
from streams.readers.dates import UnsettledOrder, has_year_last, settle_order
from streams.readers.delimited import HEADER_WITHIN, DelimitedText, Row
from streams.readers.opening import unzipped
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from streams.readers.rows import TIME_FIELDS, read_rows
from trainrec_state.errors import TrainrecError

_ROWS_LOOKED_AHEAD = 1000
_UNKNOWN_SHEET = Skipped("a sheet with no known columns")


@dataclass(frozen=True)
class _Table:
    name: str
    layout: Layout
    rows: Iterator[Row]
    reread: Callable[[], Iterable[Row]]

    @property
    def time_columns(self) -> list[int]:
        return [column for field, column in self.layout.columns.items() if field in TIME_FIELDS]


def read_csv(stream: IO[bytes], path: Path, name: str, options: ReadOptions) -> Iterator[Outcome]:
    def reread(header_line: int, separator: str) -> Iterator[Row]:
        with path.open("rb") as file:
            again = DelimitedText(unzipped(file), name, options.encoding)
            yield from again.rows_below(header_line, separator)

    text = DelimitedText(stream, name, options.encoding)
    for line, cells, separator in text.possible_headers():
        if layout := recognise(cells, options.columns, f"{name}:{line}"):
            rows = text.rows_below(line, separator)
            return _read([_Table(name, layout, rows, partial(reread, line, separator))], options)
    if tried := [row[:2] for row in text.possible_headers() if "".join(row[1]).strip()]:
        raise unknown_columns(name, tried, options.columns)
    return iter(())


def read_workbook(stream: IO[bytes], name: str, options: ReadOptions) -> Iterator[Outcome]:
    from streams.readers.workbooks import open_sheets, sheet_rows

    sheets = open_sheets(stream, name)
    tables, errors = [], []
    for sheet in sheets:
        place = f"{name}[{sheet.name}]" if len(sheets) > 1 else name
        head = list(islice(sheet_rows(sheet), HEADER_WITHIN))
        for line, cells in head:
            if layout := recognise(cells, options.columns, f"{place}:{line}"):
                below = partial(sheet_rows, sheet, line)
                tables.append(_Table(place, layout, below(), below))
                break
        else:
            errors.append((sheet.height, unknown_columns(place, head, options.columns)))
    if errors and not tables:
        raise max(errors, key=lambda error: error[0])[1]
    return chain(_read(tables, options), [_UNKNOWN_SHEET] * len(errors))


def _read(tables: Sequence[_Table], options: ReadOptions) -> Iterator[Outcome]:
    """Reads a file a second time only when a date needs its order settled.

    If that date is among the first rows, an unsettled order stops the file before any event.
    Below a thousand rows of other spellings it is a stray, and only its row is rejected.
    """

    @cache
    def order() -> bool | tuple[str, str]:
        try:
            return settle_order(_dates(tables)) if options.day_first is None else options.day_first
        except UnsettledOrder as error:
            return error.place, str(error)

    def is_day_first() -> bool:
        if isinstance(settled := order(), tuple):
            raise Rejected(settled[1])
        return settled

    readers = []
    for table in tables:
        ahead = list(islice(table.rows, _ROWS_LOOKED_AHEAD))
        width = len(table.layout.header)
        first_rows = [cells + [""] * width for _, cells in ahead if isinstance(cells, list)]
        times = (row[column].strip() for column in table.time_columns for row in first_rows)
        if any(map(has_year_last, times)) and isinstance(unsettled := order(), tuple):
            raise TrainrecError(": ".join(unsettled))
        rows = chain(ahead, table.rows)
        readers.append(read_rows(table.name, table.layout, rows, first_rows, options, is_day_first))
    return chain(*readers)


def _dates(tables: Iterable[_Table]) -> Iterator[tuple[str, int, str]]:
    """Dates that we do not import, such as an enrolment's, show the order too."""
    for table in tables:
        dated = (column for column, cell in enumerate(table.layout.header) if "date" in plain(cell))
        columns = list(dict.fromkeys([*table.time_columns, *dated]))
        for line, cells in table.reread():
            if isinstance(cells, list):
                for column in columns:
                    if column < len(cells):
                        yield table.name, line, cells[column].strip()
