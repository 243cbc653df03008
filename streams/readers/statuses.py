"""Tells a report's completions from its other rows."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from streams.admission import Rejected
from streams.readers.cells import NO_VALUE, read_fraction
from streams.readers.columns import Layout, plain
from streams.readers.outcomes import Skipped

_COMPLETED = (
    *("completed", "complete", "passed", "pass", "finished", "done", "attended", "successful"),
    *("completed (equivalent)", "completed late", "complete via RPL", "satisfied", "certified"),
    *("yes", "y", "true", "terminé", "réussi", "abgeschlossen", "bestanden", "completado"),
)
_MAX_NAMED_STATUSES = 20
_OTHER_STATUS = Skipped("the status is not a completion")
_UNFINISHED = Skipped("less than 100% completed")
_UNDATED = Skipped("no completion date")
_plain_status = lru_cache(maxsize=256)(plain)


class CompletionTest:
    def __init__(
        self, layout: Layout, first_rows: Iterable[Sequence[str]], statuses: Iterable[str]
    ) -> None:
        self._completed = {plain(status) for status in (*_COMPLETED, *statuses)}
        self._skips: dict[str, Skipped] = {}
        self._status = layout.columns.get("status")
        self._percent = layout.columns.get("percent_completed")
        self._date = layout.columns["completed_at"]
        # In our own columns every row is a completion, so one without a date is an error.
        self._lists_unfinished = not layout.has_own_name("completed_at")
        self.is_needed = self._lists_unfinished or (self._status, self._percent) != (None, None)
        # A spreadsheet holds 100% as 1.
        percents = (row[self._percent] for row in first_rows) if self._percent is not None else ()
        self._whole = 100 if any((_share(text) or 0) > 1 for text in percents) else 1

    def skip(self, cells: Sequence[str]) -> Skipped | None:
        """Why this row is no completion, if it is none."""
        if self._status is not None and (status := cells[self._status].strip()) not in NO_VALUE:
            return None if _plain_status(status) in self._completed else self._skip_status(status)
        if self._percent is not None:
            text = cells[self._percent].strip()
            if (share := _share(text)) is not None:
                whole = 1 if text.endswith("%") else 100 if share > 1 else self._whole
                return _UNFINISHED if share < whole else None
        if self._lists_unfinished and cells[self._date].strip() in NO_VALUE:
            return _UNDATED
        return None

    def _skip_status(self, status: str) -> Skipped:
        key = _plain_status(status)
        if key not in self._skips and len(self._skips) < _MAX_NAMED_STATUSES:
            self._skips[key] = Skipped(f"the status {status[:40].lower()!r} is not a completion")
        return self._skips.get(key, _OTHER_STATUS)


def _share(text: str) -> float | None:
    try:
        return read_fraction(text.strip())
    except Rejected:
        return None
