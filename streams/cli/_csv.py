"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from typing import TextIO


def write_csv(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file)
    writer.writerow(header)
    writer.writerows([_text("" if cell is None else str(cell)) for cell in row] for row in rows)


def _text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. A negative number is none."""
    is_number = cell.removeprefix("-").isdecimal()
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) and not is_number else cell
