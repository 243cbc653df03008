"""Turns the rows of one table into events."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from typing import Any
from zoneinfo import ZoneInfo

from streams.admission import MAX_SECONDS_AHEAD, Rejected, admit, dead_letter
from streams.readers import cells as cell
from streams.readers.columns import ALLOCATIONS, ANSWERS, COMPLETIONS, TRAININGS, Layout
from streams.readers.dates import read_time
from streams.readers.delimited import BrokenRow, Row
from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from streams.readers.statuses import CompletionTest
from trainrec_state.messages import Source

TIME_FIELDS = ("completed_at", "started_at", "ended_at", "at")
_EVENT_TYPES = {
    COMPLETIONS: "training.completed",
    ALLOCATIONS: "project.changed",
    ANSWERS: "assessment.result",
    TRAININGS: "training.upserted",
}
_EVENT_FIELDS = {"completed_at": "at", "started_at": "at", "event_id": "id"}
_TEXT_FIELDS = ("title", "url", "group", "level", "channel", "role")
_VALUE_READERS: dict[str, Callable[[str], object]] = {
    "score": cell.read_fraction,
    "valid_for_days": cell.read_amount,
    "skills": cell.read_list,
    "prerequisites": cell.read_list,
    "passed": cell.read_flag,
    "retired": cell.read_flag,
}
_TOTAL = re.compile(r"(grand |sub ?)?totals?( ?[:(].{0,40})?", re.IGNORECASE)
_MICROSECOND = timedelta(microseconds=1)
_NOT_DATA = Skipped("a repeated header or a total")
_PLANNED_END = Skipped("an allocation's end that is still to come")

Fields = dict[str, Any]
_Column = tuple[str, int, Callable[[str], object], frozenset[str]]


def read_rows(
    name: str,
    layout: Layout,
    rows: Iterable[Row],
    first_rows: Sequence[Sequence[str]],
    options: ReadOptions,
    is_day_first: Callable[[], bool],
) -> Iterator[Outcome]:
    shape, width = layout.shape, len(layout.header)
    event_type = _EVENT_TYPES[shape]
    columns = list(_columns(layout, first_rows, options, is_day_first))
    aliases = options.aliases or None
    test = spare = None
    if shape is COMPLETIONS:
        test = CompletionTest(layout, first_rows, options.completed_statuses)
        spare = layout.spare_training_column()
    skip = test.skip if test and test.is_needed else None
    # Each catalogue row is a microsecond later than the last, so that the later of two wins.
    imported_at = options.imported_at or datetime.now(UTC)
    stamps = (imported_at + step * _MICROSECOND for step in count())

    for line, cells in rows:
        if isinstance(cells, BrokenRow):
            yield dead_letter(Source(file=name, line=line), *cells)
            continue
        problem = None
        if len(cells) != width:
            # A separator inside a value shifts the cells, and a lone cell is a note.
            if len(cells) == 1 or "".join(cells[width:]).strip():
                problem = f"the header has {width} cells and this row {len(cells)}"
            cells = cells + [""] * (width - len(cells))

        fields: Fields = {"type": event_type}
        for field, column, read, empty in columns:
            if (text := cells[column].strip()) not in empty:
                try:
                    fields[field] = read(text)
                except Rejected as error:
                    fields[field] = text
                    problem = problem or f"{layout.header[column].strip()}: {error}"
        if len(fields) == 1 and not "".join(cells).strip():
            continue
        if skip and not "".join(cells[width:]).strip() and (skipped := skip(cells)):
            yield skipped
            continue
        if spare is not None:
            fields.setdefault("training_id", cells[spare].strip())

        try:
            if problem:
                raise Rejected(problem)
            if shape is ALLOCATIONS:
                yield from _allocation(fields, options)
                continue
            if shape is TRAININGS:
                if _is_not_data(cells, layout):
                    yield _NOT_DATA
                    continue
                fields["at"] = next(stamps)
            event = admit(fields)
            yield aliases.apply(event) if aliases else event
        except Rejected as error:
            if _is_not_data(cells, layout):
                yield _NOT_DATA
                continue
            if shape is TRAININGS:
                fields["at"] = next(stamps)
            payload = _start_and_end(fields) if shape is ALLOCATIONS else [fields]
            yield dead_letter(Source(file=name, line=line), error, _as_json(payload))


def _columns(
    layout: Layout,
    first_rows: Sequence[Sequence[str]],
    options: ReadOptions,
    is_day_first: Callable[[], bool],
) -> Iterator[_Column]:
    """Each field of the event, its column, its reader and the texts that leave it out."""

    def time_reader(zone_name: str | None) -> Callable[[str], datetime]:
        zone = ZoneInfo(zone_name) if zone_name else options.timezone
        return partial(read_time, zone, is_day_first)

    for field, column in layout.columns.items():
        name = _EVENT_FIELDS.get(field, field)
        if field in TIME_FIELDS:
            yield name, column, time_reader(layout.zone_name(field)), cell.NO_VALUE
        elif field == "duration_minutes":
            mark = cell.find_decimal_mark(row[column].strip() for row in first_rows)
            yield name, column, partial(cell.read_minutes, decimal_mark=mark), cell.NO_VALUE
        elif field in _VALUE_READERS:
            yield name, column, _VALUE_READERS[field], cell.NO_VALUE
        elif field in _TEXT_FIELDS:
            yield name, column, str, cell.EMPTY
        elif field.endswith("_id"):
            yield name, column, cell.read_id, cell.EMPTY


def _allocation(fields: Fields, options: ReadOptions) -> list[Outcome]:
    """Both events or neither: a start whose end was rejected would stay open."""
    start, *ends = _start_and_end(fields)
    outcomes: list[Outcome] = [options.aliases.apply(admit(start))]
    for end in ends:
        if end["at"] < start["at"]:
            raise Rejected("the allocation ends before it starts")
        if end["at"] > datetime.now(UTC) + timedelta(seconds=MAX_SECONDS_AHEAD):
            outcomes.append(_PLANNED_END)
        else:
            outcomes.append(options.aliases.apply(admit(end)))
    return outcomes


def _start_and_end(fields: Fields) -> list[Fields]:
    start = fields | {"project_id": fields.get("project_id")}
    ended_at = start.pop("ended_at", None)
    if ended_at is None or start["project_id"] is None:
        return [start]
    if isinstance(ended_at, datetime) and ended_at == start.get("at") and ended_at.year < 9999:
        ended_at += _MICROSECOND  # At one instant an end sorts first, and would close nothing.
    end = {"at": ended_at, "project_id": None, "ended_project_id": start["project_id"]}
    return [start, {field: value for field, value in start.items() if field != "role"} | end]


def _is_not_data(cells: Sequence[str], layout: Layout) -> bool:
    texts = [text.strip("\ufeff ") for text in cells]
    if texts == [text.strip() for text in layout.header]:
        return True
    return _TOTAL.fullmatch(next(filter(None, texts), "")) is not None


def _as_json(events: list[Fields]) -> str:
    value = events if len(events) > 1 else events[0]
    return json.dumps(value, default=datetime.isoformat, ensure_ascii=False)
