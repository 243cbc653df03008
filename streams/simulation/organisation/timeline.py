"""Rows of integers that are collected in any order and read back in time order.

Time is counted in working seconds: 08:00 to 18:00 UTC, Monday to Friday.
"""

from array import array
from collections.abc import Iterator
from datetime import date
from typing import Any

import numpy as np

FIRST_DAY = date(2023, 1, 2)
WORKING_DAY = 10 * 3600
DAY_AFTER = date(2025, 12, 31)
END = int(np.busday_count(FIRST_DAY, DAY_AFTER)) * WORKING_DAY
NEVER = -1
_CHUNK = 50_000


class Timeline:
    """Each row has `width` values, of which the first `times` are times."""

    def __init__(self, width: int, times: int = 1) -> None:
        self._width = width
        self._times = times
        self._values = array("i")
        self.add = self._values.extend

    def unsorted(self) -> np.ndarray:
        return np.frombuffer(self._values, np.intc).reshape(-1, self._width)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """The rows, with times in RFC 3339 and `NEVER` as empty text."""
        rows = self.unsorted()
        order = np.argsort(rows[:, 0], kind="stable")
        for start in range(0, len(order), _CHUNK):
            columns = rows[order[start : start + _CHUNK]].T
            times = map(_as_text, columns[: self._times])
            yield from zip(*times, *columns[self._times :].tolist(), strict=True)


def _as_text(seconds: np.ndarray) -> list[str]:
    days, within_day = np.divmod(seconds, WORKING_DAY)
    dates = np.busday_offset(np.datetime64(FIRST_DAY), days)
    moments = dates + (within_day + 8 * 3600).astype("timedelta64[s]")
    text: list[str] = np.where(
        seconds == NEVER, "", np.datetime_as_string(moments, timezone="UTC")
    ).tolist()
    return text
