"""Reads times as people and spreadsheets spell them, and never guesses day and month."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache, partial
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from streams.admission import Rejected
from streams.readers.month_names import day_with_month_name

_CLOCK = re.compile(
    r"(?:T|\bat |(?<![\d:]))(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"\s*(?:(?:GMT|UTC)?\s?(?P<offset>[+-]\d\d?(?::?\d\d)?)\b(?: \(.*\))?"
    r"|(?P<zone>[a-z]{1,5})(?=$| \d{4}$))?",
    re.IGNORECASE,
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
_YEAR_LAST = re.compile(_WEEKDAY + r"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_SPREADSHEET_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_UNIX_SECONDS = re.compile(r"\d{9,10}(?:\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LONGEST = 80
# Abbreviations that mean one thing. CST, IST and BST do not, and need --timezone.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2}
_ZONE_HOURS |= {"EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4}
_ZONE_HOURS |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# In a header an abbreviation stands for the whole year, summer time included.
_HEADER_ZONES = {
    **dict.fromkeys(["UTC", "GMT"], "UTC"),
    **dict.fromkeys(["PSTPDT", "PST", "PDT", "PT"], "America/Los_Angeles"),
    **dict.fromkeys(["ESTEDT", "EST", "EDT", "ET"], "America/New_York"),
    **dict.fromkeys(["CETCEST", "CET", "CEST"], "Europe/Paris"),
    "CSTCDT": "America/Chicago",
    "MSTMDT": "America/Denver",
    "GMTBST": "Europe/London",
    "JST": "Asia/Tokyo",
}
_HEADER_OFFSET = re.compile(r"(?:UTC|GMT) ?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?\b", re.IGNORECASE)
_NAMED_ZONE = re.compile(r" ([A-Z][A-Za-z]+/[A-Z][A-Za-z_/ -]+)$")
_LOCAL_CLOCK = re.compile(r"\b(\d\d?) ?[h:] ?(\d\d(?::\d\d)?)(?: (?:Uhr|uur|h)\b)?")

_ORDER_OPTIONS = "Give --day-first or --month-first."


class UnsettledOrder(Rejected):
    """A file's dates do not show whether the day or the month comes first."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{problem}. {_ORDER_OPTIONS}")
        self.place = place


def read_time(zone: tzinfo, is_day_first: Callable[[], bool], text: str) -> datetime:
    """`is_day_first` is called only for a date whose year comes last, such as 01/02/2024."""
    try:
        try:
            # As ISO 8601, some counts of milliseconds would pass for dates.
            moment = _from_number(text) if text.isdigit() else datetime.fromisoformat(text)
        except ValueError:
            moment = _from_spelling(text, zone, is_day_first)
    except Rejected:
        raise
    except (ValueError, OverflowError):
        raise Rejected(f"{text[:_LONGEST]!r} is not a date such as 2024-03-23 14:30") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def time_reader(zone: tzinfo, is_day_first: Callable[[], bool]) -> Callable[[str], datetime]:
    """`read_time` for a column, quicker for the spelling of large files and for repeats."""
    from_iso = datetime.fromisoformat
    read_spelling = lru_cache(maxsize=1 << 12)(partial(read_time, zone, is_day_first))

    def read(text: str) -> datetime:
        if text[-1] == "Z":
            try:
                return from_iso(text)
            except ValueError:
                pass
        return read_spelling(text)

    return read


def could_be_time(text: str) -> bool:
    for day_first in (True, False):
        with suppress(Rejected):
            return bool(read_time(UTC, partial(bool, day_first), text))
    return bool(_CLOCK.search(text))  # Its zone may be all that is wrong.


def zone_in_header(header: str) -> tzinfo | None:
    """The zone that a header such as "Completed (PST/PDT)" or "Date (Asia/Tokyo)" names."""
    note = re.sub(r"(?i)time ?zone", "", header.partition("(")[2])
    if (named := re.search(r"\w+(?:/[\w+-]+)+", note)) and (zone := _zone_named(named[0])):
        return zone
    if offset := _HEADER_OFFSET.search(note):
        ahead = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(ahead if offset[1] == "+" else -ahead)
    known = _HEADER_ZONES.get(re.sub(r"\W", "", note).upper())
    return ZoneInfo(known) if known else None


def has_year_last(text: str) -> bool:
    return len(text) <= _LONGEST and _YEAR_LAST.fullmatch(_split(text)[0]) is not None


def settle_order(cells: Iterable[tuple[str, int, str]]) -> bool:
    """Whether days come first, from every date in a file, each with its table and line."""
    examples: dict[frozenset[bool], tuple[str, str]] = {}
    for name, line, text in cells:
        if len(text) <= _LONGEST and (orders := _possible_orders(_split(text)[0])) not in examples:
            examples[orders] = f"{name}:{line}", text
    day_first, month_first = examples.get(frozenset([True])), examples.get(frozenset([False]))
    if day_first and month_first:
        problem = f"{day_first[1]!r} has the day first, but {month_first[1]!r} "
        raise UnsettledOrder(day_first[0], f"{problem}at {month_first[0]} has the month first")
    if not day_first and not month_first and (either := examples.get(frozenset([True, False]))):
        problem = f"day and month cannot be told apart in {either[1]!r} or anywhere in the file"
        raise UnsettledOrder(either[0], problem)
    return not month_first


@lru_cache(maxsize=1 << 14)
def _possible_orders(day: str) -> frozenset[bool]:
    """The values of day-first that give a real date; none if the order makes no difference."""
    if not (parts := _YEAR_LAST.fullmatch(day)) or int(parts[1]) == int(parts[3]):
        return frozenset()
    if parts[2] == "-" and len(parts[4]) == 2:
        return frozenset([True, False])  # 24-03-15 proves nothing: the year could be first.
    return frozenset(order for order in (True, False) if _year_last_day(day, order))


@lru_cache(maxsize=256)
def _zone_named(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name.replace(" ", "_"))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def _named_zone_in(text: str) -> re.Match[str] | None:
    return _NAMED_ZONE.search(text) if text[-2:].islower() else None


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    if named := _named_zone_in(text):
        text = text[: named.start()]
    if "h" in text or "uur" in text:
        text = _LOCAL_CLOCK.sub(r"\1:\2", text)
    clock = _CLOCK.search(text)
    day = f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text
    return day.strip(" ,.-\xa0\u202f"), clock


def _from_number(text: str) -> datetime:
    if _SPREADSHEET_SERIAL.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if _UNIX_SECONDS.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    if text.isdigit() and len(text) == 13:
        return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=int(text))
    if text.isdigit() and len(text) in (8, 14):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    raise ValueError


def _from_spelling(text: str, zone: tzinfo, is_day_first: Callable[[], bool]) -> datetime:
    if len(text) > _LONGEST:
        raise ValueError
    if named := _named_zone_in(text):
        if not (own_zone := _zone_named(named[1])):
            raise Rejected(f"the time zone in {text!r} is not known")
        return read_time(own_zone, is_day_first, text[: named.start()])
    day_text, clock = _split(text)
    if _YEAR_LAST.fullmatch(day_text):
        day_first = is_day_first()
        if not (day := _year_last_day(day_text, day_first)):
            raise Rejected(
                f"{text!r} is not a date with the {'day' if day_first else 'month'} first"
            )
    elif not (day := _unambiguous_day(day_text)):
        return _from_number(text)
    if clock is None:
        return datetime.combine(day, time())
    moment = datetime.combine(day, _time_of_day(clock["clock"], clock["half"], clock["offset"]))
    if not (name := (clock["zone"] or "").upper()) or name == zone.tzname(moment):
        return moment
    if name not in _ZONE_HOURS:
        raise Rejected(f"the time zone in {text!r} is not known. Name it with --timezone.")
    return moment.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[name])))


@lru_cache(maxsize=1 << 14)
def _year_last_day(text: str, day_first: bool) -> date | None:
    first, second, year = re.findall(r"\d+", text)
    spelling = f"{first} {second} {year}" if day_first else f"{second} {first} {year}"
    try:
        return datetime.strptime(spelling, "%d %m %Y" if len(year) == 4 else "%d %m %y").date()
    except ValueError:
        return None


@lru_cache(maxsize=1 << 14)
def _unambiguous_day(text: str) -> date | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, parts.groups()))
    if _MONTH_NAME.search(text):
        with suppress(ValueError):
            return _english_day(text)
    return day_with_month_name(text)


def _english_day(text: str) -> date | None:
    from dateutil import parser

    # dateutil fills a missing part from its default, so a whole date ignores the default.
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 2)
    one, other = (parser.parse(text, default=default, ignoretz=True) for default in defaults)
    return one.date() if one == other and one.time() == time() else None


@lru_cache(maxsize=1 << 12)
def _time_of_day(clock: str, half: str | None, offset: str | None) -> time:
    hours, rest = clock.split(":", 1)
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in "pP" else 0)
    offset = re.sub(r"^([+-])(\d(:?\d\d)?)$", r"\g<1>0\2", offset) if offset else ""
    return time.fromisoformat(f"{hour:02}:{rest}{offset}")
