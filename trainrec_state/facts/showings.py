"""What was offered again and again and never taken rests for a while.

>>> showings = {}
>>> for day in range(MAX_SHOWINGS):
...     showings = after_showing(showings, [7], day * DAY)
>>> resting(showings, 10 * DAY), resting(showings, 40 * DAY)
([7], [])
"""

from collections.abc import Iterable

from trainrec_state.facts.fact import DAY

MAX_SHOWINGS = 5
REST = 30 * DAY
# Reloading a page is not seeing it again.
_LEAST_APART = DAY // 24

# For each course: how often it was shown, and the last time that counted.
Showings = dict[int, tuple[int, int]]


def after_showing(showings: Showings, courses: Iterable[int], at: int) -> Showings:
    """A copy with one more showing. A course that was out of sight for `REST` starts afresh."""
    kept = {course: held for course, held in showings.items() if at < held[1] + REST}
    for course in courses:
        times, last = kept.get(course, (0, 0))
        if not times or at >= last + _LEAST_APART:
            kept[course] = times + 1, at
    return kept


def resting(showings: Showings, now: int) -> list[int]:
    """The courses that give way."""
    return [
        course
        for course, (times, last) in showings.items()
        if times >= MAX_SHOWINGS and now < last + REST
    ]
