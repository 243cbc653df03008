"""Chooses each field's column, by what the cells hold as well as by the header."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from streams.readers.cells import NO_VALUE, is_duration, is_number, is_total
from streams.readers.dates import could_be_time
from streams.readers.headers import columns_named, is_one_of, plain, quoted
from streams.readers.kinds import (
    COMPLETION_DATES,
    COMPLETIONS,
    PEOPLE,
    SESSIONS,
    TIME_FIELDS,
    TITLES,
    TRAININGS,
    TableKind,
)
from streams.readers.options import ReadOptions
from streams.readers.outcomes import TableColumns
from streams.readers.recognition import Header, absent_column
from streams.readers.statuses import Progress, flag_of, is_out_of_use, progress_of
from trainrec_state.audience import as_key
from trainrec_state.errors import TrainrecError

_STATUS_LIKE = re.compile(r"status|statut|\bstate\b|\bresult\b|outcome|progress|passed", re.I)
_OF_SOMETHING_ELSE = re.compile(
    r"user|account|employ|worker|learner|manager|marital|payment|order|approval|module|lesson|"
    r"activity|path|plan|curricul|program|certific|survey|evaluation|sync|mail",
    re.IGNORECASE,
)
_OF_THE_ENROLMENT = re.compile(r"enrol|regist", re.IGNORECASE)
_PERSONAL = ("name", "first_name", "last_name", "email")
# A report can do without these, so two columns for one of them are no reason to stop.
_INCIDENTAL = (*_PERSONAL, "title", "started_at", "enrolled_at", "module", "result", "attendance")


@dataclass(frozen=True)
class Layout:
    kind: TableKind
    header: Sequence[str]
    columns: Mapping[str, int]
    attributes: Mapping[str, int]
    sample: Sequence[Sequence[str]]
    """The first rows of data, with their cells stripped."""
    unused_statuses: Sequence[int]

    def heading(self, field: str) -> str:
        return self.header[self.columns[field]].strip()

    def cells(self, field: str) -> list[str]:
        return _filled(self.sample, self.columns[field])

    def has_own_name(self, field: str) -> bool:
        return field in self.columns and plain(self.heading(field)) == plain(field)

    @property
    def may_name_by_title(self) -> bool:
        """Whether the training's column is anything but an id's, such as one that was mapped."""
        if "training_ids" in self.columns:
            return True
        if self.kind is not COMPLETIONS or "training_id" not in self.columns:
            return False
        return not plain(self.heading("training_id")).endswith(("id", "code", "number"))

    def describe(self, place: str) -> TableColumns:
        used = {field: self.heading(field) for field in self.columns}
        used |= {f"attributes.{key}": self.header[c].strip() for key, c in self.attributes.items()}
        taken = {*self.columns.values(), *self.attributes.values()}
        others = (cell.strip() for column, cell in enumerate(self.header) if column not in taken)
        statuses = tuple(self.header[column].strip() for column in self.unused_statuses)
        return TableColumns(place, self.kind.name, used, tuple(filter(None, others)), statuses)


def choose_layout(
    header: Header, kind: TableKind, rows: Iterable[list[str]], options: ReadOptions, place: str
) -> Layout:
    names = header.cells
    padded = ([*map(str.strip, row), *[""] * (len(names) - len(row))] for row in rows)
    sample = [row for row in padded if not is_not_data(row, names)]
    choice = _Choice(header, kind, sample, options, place)
    for field in kind.headers:
        choice.choose(field)
    columns = choice.columns
    if kind is COMPLETIONS and _describes_whole_course(names, columns):
        columns.pop("module", None)
    attributes = {}
    if kind in (PEOPLE, COMPLETIONS):
        named = ((as_key(name), columns_named(names, name)) for name in options.attributes)
        attributes = {key: found[0] for key, found in named if found}
    unused = [
        column
        for column, name in enumerate(names)
        if (_STATUS_LIKE.search(name) or column in header.found[kind].get("status", ()))
        and column not in (*columns.values(), *attributes.values())
    ]
    layout = Layout(kind, names, columns, attributes, sample, unused)
    _check_mappings(layout, options, place)
    if kind is TRAININGS:
        _check_is_no_report(layout, options, place)
    return layout


def is_not_data(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row is a total, or the header again."""
    first = cells[0].strip("\ufeff ") if cells else ""
    if first and first != header[0].strip():
        return is_total(first)
    texts = [text.strip("\ufeff ") for text in cells]
    return texts == [text.strip() for text in header] or is_total(next(filter(None, texts), ""))


class _Choice:
    def __init__(
        self,
        header: Header,
        kind: TableKind,
        sample: Sequence[Sequence[str]],
        options: ReadOptions,
        place: str,
    ) -> None:
        self.columns: dict[str, int] = {}
        self._names, self._found = header.cells, header.found[kind]
        self._kind, self._sample, self._options, self._place = kind, sample, options, place

    def choose(self, field: str) -> None:
        ranks = self._found.get(field, {})
        if field in self._options.columns and columns_named(
            self._names, self._options.columns[field]
        ):
            fitting = list(ranks)
        elif field == "status" and self._kind is COMPLETIONS:
            fitting = self._progress_columns(ranks)
        else:
            free = (column for column in ranks if self._is_free(field, column))
            fitting = [column for column in free if self._fits(field, column)]
            if field == "status":
                fitting.sort(key=lambda column: not self._shows_leavers(column))
        if not fitting and ranks and field in self._kind.required:
            fitting = list(ranks)  # Each row then says what is wrong with it.
        if not fitting:
            return
        best = self.columns[field] = fitting[0]
        rivals = [c for c in fitting[1:] if best in ranks and ranks.get(c) == ranks[best]]
        if rivals and (field in self._kind.required or field not in _INCIDENTAL):
            raise TrainrecError(
                f"{self._place}: more than one column could be {field}: {self._names[best]!r} and "
                f"{self._names[rivals[0]]!r}. Rename one, or choose with --column {field}=HEADER."
            )

    def _is_free(self, field: str, column: int) -> bool:
        is_also_the_id = field == "email" or (field == "title" and self._kind is TRAININGS)
        return is_also_the_id or column not in self.columns.values()

    def _fits(self, field: str, column: int) -> bool:
        name, cells = self._names[column], _filled(self._sample, column)
        if field in _PERSONAL and self._kind is not PEOPLE:
            if not self._goes_with("learner_id", column):
                return False
        elif field == "title" and self._kind is COMPLETIONS:
            return not self._is_headed("training_id", TITLES) and self._goes_with(
                "training_id", column
            )
        elif field == "available_until" and is_one_of(name, "end date"):
            return self._is_headed("training_id", SESSIONS)
        elif plain(name) == plain(field) and field != "status":
            return True
        if field in ("learner_id", "training_id"):
            return bool(cells)
        if field in TIME_FIELDS:
            # An empty column fits: the finished rows may be further down.
            others = [cell for cell in cells if not _stands_for_no_date(cell)]
            return any(map(could_be_time, others[:50])) or not others
        if field in ("status", "retired"):
            return not cells or any(is_out_of_use(cell, name) is not None for cell in cells)
        if field in ("result", "attendance"):
            return any(progress_of(cell) is not Progress.UNKNOWN for cell in cells)
        if field == "name" and is_one_of(name, "learner, employee, user, user name"):
            return _mostly(lambda cell: " " in cell, cells)
        return field not in _CELL_TESTS or _mostly(_CELL_TESTS[field], cells)

    def _is_headed(self, field: str, names: str) -> bool:
        return field in self.columns and is_one_of(self._names[self.columns[field]], names)

    def _goes_with(self, key_field: str, column: int) -> bool:
        """Whether a column has one value for each id, as a name has and a job title has not."""
        if (key := self.columns.get(key_field)) is None:
            return False
        pairs = {(row[key], row[column].casefold()) for row in self._sample if row[column]}
        return len(pairs) <= 1.3 * len({one for one, _ in pairs}) + (len(pairs) > 2)

    def _shows_leavers(self, column: int) -> bool:
        name = self._names[column]
        return any(is_out_of_use(cell, name) for cell in _filled(self._sample, column))

    def _progress_columns(self, ranks: Mapping[int, int]) -> list[int]:
        """Those that say how far learners are, best first. An account's status does not."""
        spoken_for = {*ranks, *self._found.get("result", ()), *self._found.get("attendance", ())}
        ignored = set(map(plain, self._options.ignored_columns))
        others = [
            column
            for column, name in enumerate(self._names)
            if column not in spoken_for
            and plain(name) not in ignored
            and not _OF_SOMETHING_ELSE.search(name)
        ]
        named = [*ranks, *(column for column in others if "status" in plain(self._names[column]))]
        free = [column for column in named if self._is_free("status", column)]
        worth = {column: self._worth_as_status(column, column in ranks) for column in free}
        if best := sorted(filter(worth.__getitem__, free), key=lambda column: -worth[column]):
            return best
        # A report about one course has such a column for each activity, and none is the course's.
        unnamed = [c for c in others if c not in named and self._holds_statuses(c)]
        return unnamed if len(unnamed) == 1 and "training_id" in self.columns else []

    def _holds_statuses(self, column: int) -> bool:
        def is_status(cell: str) -> bool:
            return progress_of(cell) is not Progress.UNKNOWN and flag_of(cell) is None

        cells = _filled(self._sample, column)[:100]
        return bool(cells) and self._is_free("status", column) and _mostly(is_status, cells)

    def _worth_as_status(self, column: int, is_usual: bool) -> int:
        name, cells = self._names[column], set(_filled(self._sample, column))
        meanings = set(map(progress_of, cells)) - {Progress.UNKNOWN}
        says_finished = "complet" in plain(name) or plain(name) == "finished"
        if says_finished and cells and all(flag_of(cell) is not None for cell in cells):
            return 3
        own_words = set(map(plain, self._options.completed_statuses))
        if Progress.COMPLETED in meanings or not own_words.isdisjoint(map(plain, cells)):
            return 3
        if meanings == {Progress.STARTED} and self._stays_enrolled(column):
            return 0
        if meanings:
            return 3 if says_finished or "transcript" in plain(name) else 2
        if cells and all(is_out_of_use(cell) is not None for cell in cells):
            return 0
        # Words that we do not know are counted as skipped, which is safer than passing over them.
        return int(is_usual and "statu" in plain(name))

    def _stays_enrolled(self, column: int) -> bool:
        """Some LMSs leave an enrolment's status as it is when the learner finishes."""
        date = self.columns["completed_at"]
        return (
            _OF_THE_ENROLMENT.search(self._names[column]) is not None
            and is_one_of(self._names[date], f"completed at, {COMPLETION_DATES}")
            and all(_OF_THE_ENROLMENT.match(cell) for cell in _filled(self._sample, column))
            and any(map(could_be_time, _filled(self._sample, date)))
        )


_CELL_TESTS: dict[str, Callable[[str], bool]] = {
    "email": lambda cell: "@" in cell,
    "manager_id": lambda cell: " " not in cell,  # Or it holds the manager's name.
    "percent_completed": is_number,
    "max_score": is_number,
    "duration_minutes": is_duration,
}


def _filled(sample: Iterable[Sequence[str]], column: int) -> list[str]:
    return [row[column] for row in sample if row[column] not in NO_VALUE]


def _mostly(test: Callable[[str], bool], cells: Sequence[str]) -> bool:
    return 2 * sum(map(test, cells)) >= len(cells)


def _stands_for_no_date(cell: str) -> bool:
    is_unfinished = progress_of(cell) in (Progress.UNFINISHED, Progress.STARTED)
    return is_unfinished and flag_of(cell) is None


def _describes_whole_course(names: Sequence[str], columns: Mapping[str, int]) -> bool:
    """Beside "Course Status", a module's name does not make the row the module's."""
    deciding = columns.get("status", columns["completed_at"])

    return plain(names[deciding]).startswith(("course", "training", "transcript"))


def _check_mappings(layout: Layout, options: ReadOptions, place: str) -> None:
    """One command can read a report beside other files, which need not have its columns."""
    if all(map(layout.has_own_name, layout.kind.required)) and layout.kind is not PEOPLE:
        return
    for field, name in options.columns.items():
        if field in layout.kind.headers and not columns_named(layout.header, name):
            error = absent_column(place, field, layout.header, options)
            if layout.kind is COMPLETIONS and field in ("status", "percent_completed", "result"):
                raise error
            if not layout.has_own_name(field):
                options.on_notice(str(error))
    if layout.kind is PEOPLE:
        for name in options.attributes:
            if as_key(name) not in layout.attributes:
                options.on_notice(f"{place}: --attribute names {name!r}, which is not a column.")


def _check_is_no_report(layout: Layout, options: ReadOptions, place: str) -> None:
    ids = layout.cells("training_id")
    is_named = layout.has_own_name("training_id") or "training_id" in options.columns
    if not is_named and len(ids) >= 2 * len(set(ids)) > 0 and layout.describe(place).ignored:
        raise TrainrecError(
            f"{place}: trainings repeat as in a report, but no column is recognised as learner_id. "
            f"The columns are {quoted(layout.header)}. Give --column learner_id=HEADER or, for a "
            "table of trainings, --column training_id=HEADER."
        )
