"""Picks the reader for each column's cells."""

from collections.abc import Callable, Iterator
from functools import partial

from streams.admission import Rejected
from streams.readers import cells as cell
from streams.readers.dates import time_reader, zone_in_header
from streams.readers.drafts.table import OpenTable
from streams.readers.kinds import TIME_FIELDS
from streams.readers.statuses import is_out_of_use

_LISTS = ("skills", "prerequisites", "training_ids", "groups", "mandatory")
_READERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["valid_for_days", "due_days", "renew_days"], cell.read_amount),
    **dict.fromkeys(["score", "max_score"], cell.read_fraction),
    "passed": cell.read_flag,
    "effect": cell.read_effect,
}

ColumnReader = tuple[str, int, Callable[[str], object], frozenset[str]]
"""A field, its column, its reader and the texts that leave it out."""


def column_readers(table: OpenTable) -> Iterator[ColumnReader]:
    layout = table.layout
    for field, column in layout.columns.items():
        if read := _typed_reader(table, field):
            yield field, column, read, cell.NO_VALUE
        elif field == "audience":
            yield field, column, cell.read_audience, cell.EMPTY
        elif field.endswith("_id"):
            is_person = field in ("learner_id", "manager_id")
            is_float = is_person and all(map(cell.has_point_zero, layout.cells(field) or [""]))
            table.conventions[field] = is_float
            empty = cell.NO_VALUE if field in ("manager_id", "course_id") else cell.EMPTY
            yield field, column, cell.read_staff_number if is_float else cell.read_id, empty
        else:
            read = cell.read_name if field.endswith("name") else str
            yield field, column, read, cell.EMPTY | {"-", "--", "–", "—"}
    for key, column in layout.attributes.items():
        yield f"attributes.{key}", column, str, cell.EMPTY


def _typed_reader(table: OpenTable, field: str) -> Callable[[str], object] | None:
    layout = table.layout
    heading = layout.heading(field)
    if field in TIME_FIELDS:
        zone = zone_in_header(heading) or table.options.timezone
        return time_reader(zone, table.is_day_first)
    if field in _LISTS:
        has_bars = table.conventions[field] = any("|" in text for text in layout.cells(field))
        return partial(cell.read_list, separators="|" if has_bars else "|;\n")
    if field == "duration_minutes":
        mark = table.conventions[field] = cell.find_decimal_mark(layout.cells(field))
        return partial(cell.read_minutes, decimal_mark=mark, unit=cell.minutes_in_unit(heading))
    if field == "retired":
        return partial(_read_retired, heading)
    return _READERS.get(field)


def _read_retired(heading: str, text: str) -> bool:
    if (is_retired := is_out_of_use(text, heading)) is None:
        raise Rejected(f"{text[:40]!r} is none of Active, Archived, yes and no")
    return is_retired
