"""Tells from a header what kind of table it heads, or what it lacks to be one."""

import re
from collections.abc import Iterable, Sequence

from streams.readers.headers import Candidates, find_candidates, is_one_of, plain, quoted
from streams.readers.kinds import (
    ALLOCATIONS,
    ANSWERS,
    COMPLETION_DATES,
    COMPLETIONS,
    KINDS,
    PEOPLE,
    PROJECTS,
    RULES,
    TRAININGS,
    TableKind,
)
from streams.readers.options import ReadOptions
from streams.readers.outcomes import ColumnsError
from trainrec_state.errors import TrainrecError

_ABOUT_LEARNING = re.compile(
    r"cours|kurs|curso|training|\bformation|schulung|complet|question|score|progress", re.IGNORECASE
)
_ONLY_OF_CATALOGUES = {"description", "url", "duration_minutes", "skills", "prerequisites"}
_ONLY_OF_CATALOGUES |= {"valid_for_days", "available_from", "available_until"}
_ONLY_OF_PEOPLE = {"manager_id", "left_at", "language", "department"}
_NAMING = {"name", "first_name", "last_name", "email"}


class Header:
    """One row of a file, tried as the header of each kind of table."""

    def __init__(self, cells: Sequence[str], options: ReadOptions) -> None:
        self.cells = cells
        self.found = {kind: find_candidates(cells, kind, options) for kind in KINDS}
        self._options = options
        self._has_completion_date = any(is_one_of(cell, COMPLETION_DATES) for cell in cells)

    def kind(self) -> TableKind | None:
        """The exclusions keep a report with one unknown column from passing for another kind."""
        report = self.found[COMPLETIONS]
        if not self.missing(ANSWERS):
            return ANSWERS
        if not self.missing(COMPLETIONS) and "question_id" not in self.found[ANSWERS]:
            return COMPLETIONS
        if "learner_id" not in report:
            if "effect" in self.found[RULES]:
                return None if self.missing(RULES) else RULES
            if self._is_catalogue():
                return TRAININGS
            if not self.missing(PROJECTS) and self._described(PROJECTS):
                return PROJECTS
        if "training_id" in report or "question_id" in self.found[ANSWERS]:
            return None
        if not self.missing(ALLOCATIONS):
            is_hr_export = self._described(PEOPLE) & (_ONLY_OF_PEOPLE | {"status"})
            if "ended_at" in self.found[ALLOCATIONS] or not is_hr_export or not self._is_people():
                return ALLOCATIONS
        return PEOPLE if self._is_people() else None

    def missing(self, kind: TableKind) -> list[str]:
        missing = [field for field in kind.required if field not in self.found[kind]]
        is_dated = self._has_completion_date or "completed_at" in self._options.columns
        if kind is COMPLETIONS and self._options.training_id and is_dated:
            return [field for field in missing if field != "training_id"]
        return missing

    def likeness(self, kind: TableKind) -> float:
        """How many columns this kind explains, less a little for each that it lacks."""
        found, missing = self.found[kind], self.missing(kind)
        if kind in (TRAININGS, RULES, PROJECTS) and "learner_id" in self.found[COMPLETIONS]:
            return -1
        if kind is PEOPLE and self._is_about_learning():
            return -1
        if not missing:  # Other columns have ruled it out.
            return -1
        required = len(kind.required) - len(missing)
        return len(_columns(found)) + required / 2 - len(missing) / 4

    def _described(self, kind: TableKind) -> set[str]:
        """The fields beside the id that have a column of their own."""
        found = self.found[kind]
        key = next(iter(found.get(kind.required[0], ())), None)
        return {field for field, columns in found.items() if columns.keys() - {key}} - {
            kind.required[0]
        }

    def _unknown(self, kind: TableKind) -> int:
        chosen = (*self._options.attributes, *self._options.ignored_columns)
        known = _columns(self.found[kind])
        others = {plain(cell) for column, cell in enumerate(self.cells) if column not in known}
        return len(others - {"", *map(plain, chosen)})

    def _is_named(self, kind: TableKind) -> bool:
        field = kind.required[0]
        key = self.cells[next(iter(self.found[kind][field]))]
        return field in self._options.columns or plain(key) == plain(field)

    def _is_about_learning(self) -> bool:
        return any(_ABOUT_LEARNING.search(cell) for cell in self.cells)

    def _is_catalogue(self) -> bool:
        if self.missing(TRAININGS):
            return False
        described, unknown = self._described(TRAININGS), self._unknown(TRAININGS)
        is_telling = bool(described & _ONLY_OF_CATALOGUES)
        is_dated = "completed_at" in self.found[COMPLETIONS]
        if is_dated and unknown > 1 and (self._has_completion_date or not is_telling):
            return False  # The other could hold the learner.
        if self._is_named(TRAININGS):
            return bool(described) or not unknown
        if "training_id" not in self.found[COMPLETIONS] and not is_telling:
            # A bare "ID" and "Name" could be anything's.
            return any(plain(cell) == "title" for cell in self.cells) and len(described) > unknown
        return is_telling or len(described) > unknown

    def _is_people(self) -> bool:
        if self.missing(PEOPLE) or self._has_completion_date:
            return False
        described, unknown = self._described(PEOPLE), self._unknown(PEOPLE)
        if "learner_id" not in self.found[COMPLETIONS] and not described & _NAMING:
            return False
        if self._is_about_learning():
            return bool(described & {"left_at", "manager_id"}) and "started_at" in described
        if described & _ONLY_OF_PEOPLE:
            return True
        if described & _NAMING:
            return self._is_named(PEOPLE) or unknown <= len(described)
        return not unknown and bool(described or self._options.attributes)


def unknown_columns(
    name: str, rows: Iterable[tuple[int, list[str]]], options: ReadOptions
) -> TrainrecError:
    """Says what the row that looks most like a header lacks, for the kind that it resembles."""

    def likeness(row: tuple[int, Header]) -> tuple[int, int]:
        known = max(len(_columns(found)) for found in row[1].found.values())
        return known, sum(map(bool, row[1].cells))

    headers = ((line, Header(cells, options)) for line, cells in rows)
    line, header = max(headers, key=likeness, default=(1, Header([], options)))
    kind = max(KINDS, key=header.likeness)
    if not any(header.found.values()):
        kind = COMPLETIONS
    missing = header.missing(kind) or ["question_id"]
    if absent := [field for field in missing if field in options.columns]:
        problem = absent_column(f"{name}:{line}", absent[0], header.cells, options)
        return ColumnsError(problem, name, kind.name, header.cells)
    advice = " ".join(f"--column {field}=HEADER" for field in missing)
    if kind is COMPLETIONS and "training_id" in missing:
        advice += ". If all of it is about one training, name that with --training ID instead"
    return ColumnsError(
        f"{name}:{line}: no column is recognised as {' or '.join(missing)}. The columns are "
        f"{quoted(header.cells)}. For a table of {kind.name}, give {advice}.",
        name,
        kind.name,
        header.cells,
    )


def absent_column(
    place: str, field: str, header: Sequence[str], options: ReadOptions
) -> TrainrecError:
    return TrainrecError(
        f"{place}: --column {field} names {options.columns[field]!r}, which is not a column. "
        f"The columns are {quoted(header)}."
    )


def _columns(found: Candidates) -> set[int]:
    return {column for columns in found.values() for column in columns}
