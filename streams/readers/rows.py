"""Turns the rows of one table into typed values and events."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import msgspec

from streams.admission import Rejected, admit, dead_letter
from streams.readers import kinds
from streams.readers.cells import FORMULA_ERRORS, read_id
from streams.readers.delimited import BrokenRow, Row
from streams.readers.drafts import allocations, answers, people, records, reports
from streams.readers.drafts.mentions import Mentions
from streams.readers.drafts.table import BadDrafts, Drafter, Fields, OpenTable
from streams.readers.layout import Layout, is_not_data
from streams.readers.outcomes import Outcome, Skipped, is_event
from streams.readers.statuses import Progress
from streams.readers.values import column_readers
from trainrec_state.messages import Source

_DRAFTERS: dict[kinds.TableKind, Callable[[OpenTable], Drafter]] = {
    kinds.COMPLETIONS: reports.completions,
    kinds.ANSWERS: answers.answers,
    kinds.ALLOCATIONS: allocations.allocations,
    kinds.PEOPLE: people.people,
    kinds.TRAININGS: records.trainings,
    kinds.PROJECTS: records.projects,
    kinds.RULES: records.rules,
}
_NOT_DATA = Skipped("a repeated header or a total")
_COMPLETED = Progress.COMPLETED


class TableRow(msgspec.Struct, gc=False):
    line: int
    values: Fields
    """By field, typed, with aliases applied and titles matched. An empty cell is absent.

    A report's row also has `progress`, and a person's `has_left`. A cell that could not be read
    is there as its text. A total or a broken line has no values.
    """
    outcomes: list[Outcome]
    """What `read_events` gives for this row."""


def read_rows(table: OpenTable, rows: Iterable[Row]) -> Iterator[TableRow]:
    """A row gives all of its events or none: a start whose end was rejected would stay open."""
    layout, width = table.layout, len(table.layout.header)
    columns = list(column_readers(table))
    draft = _DRAFTERS[layout.kind](table)
    mentions = Mentions(table)
    has_mentions = mentions.is_needed
    aliases = table.options.aliases or None
    # Where a row needs a date, a total fails for the lack of one.
    is_timeless = kinds.TIME_FIELDS.isdisjoint(layout.kind.required)
    is_report = layout.kind is kinds.COMPLETIONS

    for line, cells in rows:
        if isinstance(cells, BrokenRow):
            yield TableRow(line, {}, [dead_letter(Source(file=table.name, line=line), *cells)])
            continue
        problem = bad_date = None
        is_shifted = False
        if len(cells) != width:
            # A separator inside a value shifts the cells, and a lone cell is a note.
            is_shifted = bool("".join(cells[width:]).strip())
            if is_shifted or len(cells) == 1:
                problem = f"the header has {width} cells and this row {len(cells)}"
            cells = cells + [""] * (width - len(cells))

        values: Fields = {}
        for field, column, read, empty in columns:
            if (text := cells[column].strip()) not in empty:
                try:
                    if text in FORMULA_ERRORS:
                        raise Rejected(f"a spreadsheet's formula failed with {text}")
                    # Most cells are plain ids, and a call for each is a tenth of the reading.
                    values[field] = text if read is read_id and text.isalnum() else read(text)
                except Rejected as error:
                    values[field] = text
                    message = f"{layout.header[column].strip()}: {error}"
                    if is_report and field in kinds.TIME_FIELDS:
                        bad_date = message if field == "completed_at" else bad_date
                    else:
                        problem = problem or message
        if not values and not "".join(cells).strip():
            continue
        if is_timeless:
            if is_not_data(cells, layout.header):
                yield TableRow(line, {}, [_NOT_DATA])
                continue
            if _is_note(cells):
                problem = problem or "the row holds one sentence and nothing else"

        drafts: Sequence[Fields | Skipped] = ()
        try:
            drafts = draft(values, cells)
            # An unfinished row can do without its dates.
            if bad_date and values["progress"] is _COMPLETED:
                problem = problem or bad_date
            if problem and (is_shifted or not isinstance(drafts[0], Skipped)):
                raise Rejected(problem)
            outcomes: list[Outcome] = []
            for one in drafts:
                outcomes.append(admit(one) if isinstance(one, dict) else one)
            if aliases:
                outcomes = [aliases.apply(one) if is_event(one) else one for one in outcomes]
        except Rejected as error:
            payload = _as_json(error.drafts if isinstance(error, BadDrafts) else drafts, values)
            cause = problem or _empty_id(layout, values) or error
            outcomes = [dead_letter(Source(file=table.name, line=line), cause, payload)]
            if is_not_data(cells, layout.header):
                values, outcomes = {}, [_NOT_DATA]
            elif aliases:
                values |= aliases.changes(values)
            yield TableRow(line, values, outcomes)
            continue
        if is_report and values["progress"] is not _COMPLETED and is_not_data(cells, layout.header):
            yield TableRow(line, {}, [_NOT_DATA])
            continue
        if aliases:
            values |= aliases.changes(values)
        if has_mentions and not problem:
            outcomes += _admit_mentions(mentions.new_in(values), table.name, line)
        yield TableRow(line, values, outcomes)


def _empty_id(layout: Layout, values: Fields) -> str | None:
    for field in ("learner_id", "training_id", "question_id", "rule_id"):
        if field in layout.columns and field not in values:
            return f"{layout.heading(field)}: the cell is empty"
    return None


def _is_note(cells: list[str]) -> bool:
    """A spreadsheet pads a footnote with empty cells, so that it looks like a row with an id."""
    return len(cells[0].split()) > 3 and len(cells) > 2 and not "".join(cells[1:]).strip()


def _admit_mentions(drafts: list[Fields], name: str, line: int) -> Iterator[Outcome]:
    for draft in drafts:
        try:
            yield admit(draft)
        except Rejected as error:
            yield dead_letter(Source(file=name, line=line), error, _as_json([draft], draft))


def _as_json(drafts: Sequence[Fields | Skipped], values: Fields) -> str:
    events = [draft for draft in drafts if isinstance(draft, dict)] or [values]
    value = events if len(events) > 1 else events[0]
    return json.dumps(value, default=datetime.isoformat, ensure_ascii=False)
