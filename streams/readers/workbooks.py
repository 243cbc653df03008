"""Turns the sheets of a spreadsheet into rows of text."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import islice
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from trainrec_state.errors import TrainrecError

MAX_WORKBOOK_BYTES = 512 * 1024**2


def open_sheets(stream: IO[bytes], name: str) -> list[CalamineSheet]:
    """The visible sheets that hold anything."""
    content = io.BytesIO(stream.read(MAX_WORKBOOK_BYTES + 1))
    try:
        if _unpacked_size(content) > MAX_WORKBOOK_BYTES:
            raise TrainrecError(
                f"{name}: the spreadsheet unpacks to more than the limit of "
                f"{MAX_WORKBOOK_BYTES >> 20} MB. Save it as CSV."
            )
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        visible = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in visible)
        return [sheet for sheet in sheets if sheet.height]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise TrainrecError(
            f"{name}: cannot be read as a spreadsheet ({error}). "
            "Save it as CSV, or as xlsx without a password."
        ) from None


def sheet_rows(sheet: CalamineSheet, below: int = 0) -> Iterator[tuple[int, list[str]]]:
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in islice(enumerate(rows, 1), below, None):
        yield number, [cell if type(cell) is str else _as_text(cell) for cell in cells]


def _unpacked_size(content: io.BytesIO) -> int:
    if not zipfile.is_zipfile(content):
        return len(content.getvalue())
    return sum(member.file_size for member in zipfile.ZipFile(content).infolist())


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Past 15 digits a spreadsheet has rounded the number, and the text should show it.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, CellError) else str(cell)
