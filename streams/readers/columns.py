"""Tells from a header what a table holds, and which column holds each field."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from trainrec_state.errors import TrainrecError


@dataclass(frozen=True)
class TableKind:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...]


ANSWERS = TableKind(
    "answers", ("learner_id", "question_id", "score", "at"), ("skills", "passed", "event_id")
)
COMPLETIONS = TableKind(
    "completions",
    ("learner_id", "training_id", "completed_at"),
    ("status", "percent_completed", "event_id"),
)
ALLOCATIONS = TableKind(
    "allocations", ("learner_id", "project_id", "started_at"), ("role", "ended_at")
)
TRAININGS = TableKind(
    "trainings",
    ("training_id",),
    (
        *("title", "url", "group", "level", "channel", "duration_minutes", "skills"),
        *("prerequisites", "valid_for_days", "retired"),
    ),
)
_SHAPES = (COMPLETIONS, ANSWERS, ALLOCATIONS, TRAININGS)
FIELDS = tuple(dict.fromkeys(f for shape in _SHAPES for f in shape.required + shape.optional))

_TITLES = (
    "training title, training name, course title, course name, course full name, content name, "
    "content title, learning object title, item title"
)
# What LMSs call each field, best first: an id beats a name, and the field's own name beats all.
_USUAL_HEADERS = {
    "learner_id": "user id, employee id, employee number, student id, person id, staff id, "
    "username, login, email, email address, user email, learner email, employee email, "
    "unique user id, learner, user, employee",
    "training_id": "course id, course code, training code, course short name, course id number, "
    f"content id, training object id, learning object id, item id, {_TITLES}, course, training",
    "completed_at": "completion date, completed date, date completed, completed on, "
    "transcript completed date, transcript completion date, course completion date, "
    "date of completion, time completed, completion time, completion timestamp, finished at, "
    "completed, at, date, timestamp",
    "status": "transcript status, completion status, course status, training status, "
    "enrollment status, enrolment status",
    "percent_completed": "percent complete, completion percentage, progress, fraction",
    "project_id": "project code, project, project name",
    "started_at": "start date, started on, started, start, from",
    "ended_at": "end date, ended on, ended, end, until, to",
    "role": "project role",
    "question_id": "question",
    "at": "answered at, answered on, timestamp, date, time",
    "skills": "skill",
    "title": _TITLES,
    "url": "link, course url",
    "group": "technology group, category, course category",
    "level": "difficulty",
    "duration_minutes": "duration min, duration mins, duration in minutes, minutes",
    "prerequisites": "prerequisite",
}
_ZONE_NOTES = {
    **dict.fromkeys(["utc", "gmt"], "UTC"),
    **dict.fromkeys(["pstpdt", "pst", "pdt", "pt"], "America/Los_Angeles"),
    **dict.fromkeys(["estedt", "est", "edt", "et"], "America/New_York"),
    **dict.fromkeys(["cetcest", "cet", "cest"], "Europe/Paris"),
    "cstcdt": "America/Chicago",
    "mstmdt": "America/Denver",
    "gmtbst": "Europe/London",
}
_LONGEST_HEADER = 200


def plain(text: str) -> str:
    """Without letter case, spaces or punctuation."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST_HEADER])
    return re.sub(r"[\W_]+", "", text.casefold().replace("%", "percent"))


_NAMES = {
    field: [plain(name) for name in (field, *_USUAL_HEADERS.get(field, "").split(",")) if name]
    for field in FIELDS
}
# Beside "Transcript Status", a bare "Status" is the account's.
_NAMES["status"].append(_NAMES["status"].pop(0))


@dataclass(frozen=True)
class Layout:
    shape: TableKind
    header: Sequence[str]
    columns: Mapping[str, int]

    def has_own_name(self, field: str) -> bool:
        return plain(self.header[self.columns[field]]) == plain(field)

    def zone_name(self, field: str) -> str | None:
        """The time zone that a header such as "Completed (PST/PDT)" names."""
        return _ZONE_NOTES.get(plain(self.header[self.columns[field]].partition("(")[2]))

    def spare_training_column(self) -> int | None:
        """Totara names a course by either of two columns, and leaves the other empty."""
        names = [plain(cell) for cell in self.header]
        if names[self.columns["training_id"]] == "courseshortname" and "courseidnumber" in names:
            return names.index("courseidnumber")
        return None


def recognise(header: Sequence[str], mapped: Mapping[str, str], place: str) -> Layout | None:
    """The layout of a table with this header, or None if the row is no header that we know."""
    found = _find_columns(header, mapped)
    if (shape := _shape_of(found, header, mapped)) is None:
        return None
    fields = shape.required + shape.optional
    layout = Layout(shape, header, {field: found[field][0] for field in fields if field in found})
    for field, column in layout.columns.items():
        if len(found[field]) > 1:
            raise TrainrecError(
                f"{place}: more than one column could be {field}: {header[column]!r} and "
                f"{header[found[field][1]]!r}. Rename one, or choose with --column {field}=HEADER."
            )
    # One command can read a report beside files in our own columns, which need no mapping.
    if not all(map(layout.has_own_name, shape.required)):
        for field in fields:
            if field in mapped and field not in found:
                raise TrainrecError(f"{place}: {_absent(field, mapped)}. {_listed(header)}")
    return layout


def unknown_columns(
    name: str, rows: Iterable[tuple[int, list[str]]], mapped: Mapping[str, str]
) -> TrainrecError:
    """Says what is missing from the row that looks most like a header."""

    def likeness(row: tuple[int, list[str]]) -> tuple[int, int]:
        return len(_find_columns(row[1], mapped)), sum(map(bool, row[1]))

    line, header = max(rows, key=likeness, default=(1, []))
    found = _find_columns(header, mapped)
    shape = max(_SHAPES, key=lambda shape: sum(field in found for field in shape.required))
    missing = [field for field in shape.required if field not in found]
    if not missing:  # A catalogue is the only shape that other columns can rule out.
        shape, missing = COMPLETIONS, [f for f in COMPLETIONS.required if f not in found]
    if absent := [field for field in missing if field in mapped]:
        return TrainrecError(f"{name}:{line}: {_absent(absent[0], mapped)}. {_listed(header)}")
    options = " ".join(f"--column {field}=HEADER" for field in missing)
    return TrainrecError(
        f"{name}:{line}: no column is recognised as {' or '.join(missing)}. {_listed(header)} "
        f"For a table of {shape.name}, give {options}."
    )


def _find_columns(header: Sequence[str], mapped: Mapping[str, str]) -> dict[str, list[int]]:
    whole: dict[str, list[int]] = {}
    without_note: dict[str, list[int]] = {}
    for column, cell in enumerate(header):
        if cell:
            whole.setdefault(plain(cell), []).append(column)
            without_note.setdefault(plain(cell.partition("(")[0]), []).append(column)
    found = {}
    for field, names in _NAMES.items():
        if field in mapped:
            wanted = mapped[field].strip()
            if exact := [column for column, cell in enumerate(header) if cell.strip() == wanted]:
                found[field] = exact
                continue
            names = [plain(wanted), plain(field)]
        if name := next((name for name in names if name in whole or name in without_note), None):
            found[field] = whole.get(name) or without_note[name]
    return found


def _shape_of(
    found: Mapping[str, list[int]], header: Sequence[str], mapped: Mapping[str, str]
) -> TableKind | None:
    def fits(shape: TableKind) -> bool:
        return all(field in found for field in shape.required)

    if fits(ANSWERS):
        return ANSWERS
    # What follows keeps a report with one unknown column from passing for another shape.
    if fits(COMPLETIONS) and "question_id" not in found:
        return COMPLETIONS
    if fits(ALLOCATIONS) and "training_id" not in found:
        return ALLOCATIONS
    if not fits(TRAININGS) or "learner_id" in found:
        return None
    key = found["training_id"][0]
    described = {found[field][0] for field in TRAININGS.optional if field in found} - {key}
    unknown = sum(bool(cell.strip()) for cell in header) - len(described) - 1
    if "completed_at" in found and unknown > 1:  # The other could hold the learner.
        return None
    is_named = "training_id" in mapped or plain(header[key]) == plain("training_id")
    if is_named:
        return TRAININGS if described or not unknown else None
    return TRAININGS if len(described) > unknown else None


def _absent(field: str, mapped: Mapping[str, str]) -> str:
    return f"--column {field} names {mapped[field]!r}, which is not a column"


def _listed(header: Sequence[str]) -> str:
    cells = [repr(cell.strip()[:40]) for cell in header if cell.strip()]
    return f"The columns are {', '.join(cells[:30])}{', …' if cells[30:] else ''}."
