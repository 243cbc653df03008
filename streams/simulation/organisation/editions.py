"""The versions, translations and dated sessions in which a course is given."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, takewhile
from random import Random
from typing import NamedTuple

from streams.simulation.organisation.catalog import Catalog, Training
from streams.simulation.organisation.timeline import DAY_AFTER, FIRST_DAY

_TRANSLATIONS = {"fr": "Français", "de": "Deutsch", "ja": "日本語"}
# One course in so many, counted and not drawn, so that a small company has some of each.
_TRANSLATED_EVERY, _REVISED_EVERY, _CLASSROOM_WITH_SESSIONS_EVERY = 40, 20, 5
_DISCONTINUED_EVERY = 4
_BETWEEN_SESSIONS = timedelta(weeks=26)


class Edition(NamedTuple):
    """A row of the catalogue. Times are RFC 3339, so they compare as text."""

    id: str
    title: str
    course: Training
    language: str = ""
    available_from: str = ""
    available_until: str = ""
    retired: bool = False


class Editions:
    """A course's first edition bears its id, which rules and prerequisites name."""

    def __init__(self, catalog: Catalog, rng: Random) -> None:
        self.of_course = [[Edition(one.id, one.title, one)] for one in catalog.trainings]
        electives = [one for one in catalog.trainings if one not in catalog.compliance]
        in_class = [one for one in electives if one.channel == "classroom"]
        online = [one for one in electives if one.channel != "classroom"]
        for course in [*catalog.compliance, *online[::_TRANSLATED_EVERY]]:
            self.of_course[course.number] = _translations(course)
        for course in online[1::_REVISED_EVERY]:
            self.of_course[course.number] = _versions(course, rng)
        for place, course in enumerate(in_class[::_CLASSROOM_WITH_SESSIONS_EVERY], 1):
            ahead = 2 if place % _DISCONTINUED_EVERY else 0
            self.of_course[course.number] = _sessions(course, timedelta(place % 182), ahead)

    def __iter__(self) -> Iterator[Edition]:
        return (edition for editions in self.of_course for edition in editions)

    def taken(self, course: int, language: str, at: str) -> str:
        """The id of the edition that a speaker of `language` would take then."""
        editions = self.of_course[course]
        first, last = editions[0], editions[-1]
        if first is last:
            return first.id
        if first.language:
            return next((one for one in editions if one.language == language), first).id
        if first.retired:
            return last.id if last.available_from <= at else first.id
        return next((one for one in editions if at < one.available_until), last).id


def _translations(course: Training) -> list[Edition]:
    return [Edition(course.id, course.title, course, "en")] + [
        Edition(f"{course.id}-{tag}", f"{course.title} ({name})", course, tag)
        for tag, name in _TRANSLATIONS.items()
    ]


def _versions(course: Training, rng: Random) -> list[Edition]:
    replaced = _midnight(DAY_AFTER - timedelta(rng.randrange(30, 700)))
    return [
        Edition(course.id, course.title, course, retired=True),
        Edition(f"{course.id}-v2", f"{course.title} (Version 2)", course, available_from=replaced),
    ]


def _sessions(course: Training, offset: timedelta, ahead: int) -> list[Edition]:
    """Two a year, each open for the year before it, with `ahead` still to come."""
    last = DAY_AFTER + offset + (ahead - 1) * _BETWEEN_SESSIONS if ahead else DAY_AFTER
    backwards = (last - number * _BETWEEN_SESSIONS for number in count())
    ends = sorted(takewhile(lambda end: end > FIRST_DAY, backwards))
    return [
        Edition(
            f"{course.id}-{end:%Y%m%d}" if place else course.id,
            f"{course.title} ({end})",
            course,
            available_from=_midnight(end - 2 * _BETWEEN_SESSIONS),
            available_until=_midnight(end),
        )
        for place, end in enumerate(ends)
    ]


def _midnight(day: date) -> str:
    return f"{day}T00:00:00Z"
