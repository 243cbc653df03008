"""Tells a report's completions from its other rows."""

from collections.abc import Sequence
from functools import lru_cache

from streams.readers.cells import NO_VALUE, is_number, read_fraction
from streams.readers.drafts.table import OpenTable
from streams.readers.headers import plain
from streams.readers.outcomes import Skipped
from streams.readers.scales import bare_numbers, exceeds_one
from streams.readers.statuses import Progress, flag_of, progress_of

Verdict = tuple[Progress, Skipped | None]
"""How far the learner is and, if that gives no event, why."""

_MAX_NAMED_STATUSES = 20
_COMPLETED = Progress.COMPLETED, None
_STARTED = Progress.STARTED, None
_OTHER_STATUS = Skipped("the status is not a completion")
_NOT_BEGUN = Progress.UNFINISHED, Skipped("0% completed")
_UNDATED = Progress.UNFINISHED, Skipped("no completion date")
_NO_STATUS = Progress.UNKNOWN, Skipped("the status is empty, and the date may be no completion's")
_COUNTED = (Progress.COMPLETED, Progress.EXEMPT, Progress.STARTED)


class ProgressTest:
    def __init__(self, table: OpenTable) -> None:
        layout = self._layout = table.layout
        columns = layout.columns
        self._own_words = set(map(plain, table.options.completed_statuses))
        self._skips: dict[str, Skipped] = {}
        self._judge_status = lru_cache(maxsize=1024)(self._verdict_on)
        self._status = columns.get("status")
        self._results = [columns[field] for field in ("result", "attendance") if field in columns]
        self._percent, self._module = columns.get("percent_completed"), columns.get("module")
        self._date = columns["completed_at"]
        self._titles = [columns[field] for field in ("training_id", "title") if field in columns]
        # A column of Active in the first rows may yet say Failed further down.
        self._passed_over = [
            column
            for column in layout.unused_statuses
            if self._status is None and plain(layout.header[column]) == "status"
        ]
        # In our own columns every row is a completion, so one without a date is an error.
        self._lists_unfinished = not layout.has_own_name("completed_at")
        self._dates_anything = plain(layout.heading("completed_at")) in ("date", "timestamp")
        deciding = self._status, self._percent, self._module, *self._results, *self._passed_over
        self.is_needed = self._lists_unfinished or any(one is not None for one in deciding)
        self._whole = table.convention("percent_completed", lambda: _whole_share(table))
        self._a_module = Progress.MODULE, self._module_skip()

    def judge(self, cells: Sequence[str]) -> Verdict:
        if self._module is not None and self._names_a_module(cells[self._module].strip(), cells):
            return self._a_module
        verdict = self._by_main_column(cells)
        if verdict[0] is not Progress.COMPLETED:
            return verdict
        for column in self._passed_over:
            if progress_of(text := cells[column].strip()) is not Progress.UNKNOWN:
                return self._judge_status(text)
        for column in self._results:
            progress = progress_of(text := cells[column].strip())
            if progress is Progress.FAILED or (flag_of(text) is False and not is_number(text)):
                heading = self._layout.header[column].strip()
                return Progress.FAILED, Skipped(f"{heading!r} is {text[:40].lower()!r}")
            if self._status is None and progress is not Progress.UNKNOWN:
                verdict = self._judge_status(text) if verdict[0] is Progress.COMPLETED else verdict
        return verdict

    def _names_a_module(self, module: str, cells: Sequence[str]) -> bool:
        return module not in NO_VALUE and all(module != cells[c].strip() for c in self._titles)

    def _by_main_column(self, cells: Sequence[str]) -> Verdict:
        if self._status is not None and (status := cells[self._status].strip()) not in NO_VALUE:
            return self._judge_status(status)
        if self._percent is not None and is_number(text := cells[self._percent].strip()):
            share = read_fraction(text)
            whole = 1 if text.endswith("%") else 100 if share > 1 else self._whole
            return _COMPLETED if share >= whole else _STARTED if share > 0 else _NOT_BEGUN
        if not self._lists_unfinished:
            return _COMPLETED
        if (date := cells[self._date].strip()) in NO_VALUE or date == "0":
            return _UNDATED
        if date[0].isalpha() and progress_of(date) is not Progress.UNKNOWN:
            return self._judge_status(date)
        return _NO_STATUS if self._status is not None and self._dates_anything else _COMPLETED

    def _verdict_on(self, status: str) -> Verdict:
        progress = progress_of(status)
        if plain(status) in self._own_words:
            progress = Progress.COMPLETED
        elif progress is Progress.UNKNOWN and self._status is not None:
            says_finished = "status" not in plain(self._layout.heading("status"))
            if says_finished and (flag := flag_of(status)) is not None:
                progress = Progress.COMPLETED if flag else Progress.UNFINISHED
            elif plain(status) == "active":
                progress = Progress.STARTED
        return progress, None if progress in _COUNTED else self._skip(status, progress)

    def _skip(self, status: str, progress: Progress) -> Skipped:
        key = plain(status)
        if key not in self._skips and len(self._skips) < _MAX_NAMED_STATUSES:
            verdict = "is not a completion"
            if progress is Progress.UNKNOWN:
                verdict = "is not known (if it means finished, give --completed-status)"
            self._skips[key] = Skipped(f"the status {status[:40].lower()!r} {verdict}")
        return self._skips.get(key, _OTHER_STATUS)

    def _module_skip(self) -> Skipped:
        name = self._layout.heading("module") if self._module is not None else ""
        return Skipped(
            f"about one module (if such rows finish the training, give --ignore-column {name!r})"
        )


def _whole_share(table: OpenTable) -> int:
    """A spreadsheet holds 100% as 1."""
    if (field := "percent_completed") not in table.layout.columns:
        return 1
    shares = bare_numbers(table.layout.cells(field), lambda: table.whole_column(field))
    return 100 if exceeds_one(shares) or 100 in shares else 1
