"""Reads the text of one cell as an id, a number, a flag or a list."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from streams.admission import Rejected
from trainrec_state.audience import Audience, parse_audience
from trainrec_state.errors import TrainrecError

# How databases and spreadsheets write an empty cell.
EMPTY = frozenset(["", "NULL", "null", "N/A", "n/a", "#N/A", "\\N", "NaN", "NaT"])
# These could be a name, so they are empty only where a date, a number or a list belongs.
NO_VALUE = EMPTY | {"-", "--", "–", "—", "NA", "None", "none", "nan", "0000-00-00"}
FORMULA_ERRORS = frozenset(["#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"])

_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")
_DURATION = re.compile(r"(\d{1,5}):(\d\d)(?::(\d\d))?")
_SPELLED_DURATION = re.compile(
    r"(?:PT)?(?:([\d.,]+) ?h(?:ours?|rs?)?\.?,? ?)?(?:([\d.,]+) ?m(?:inutes?|ins?)?\.?,? ?"
    r"|(?<=h)(\d\d))?(?:([\d.,]+) ?s(?:econds?|ecs?)?)?",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(grand |sub ?)?totals?( ?[:(].{0,40})?", re.IGNORECASE)
_EFFECTS = dict.fromkeys(["required", "mandatory"], "require")
_EFFECTS |= {"promoted": "promote", "restricted": "restrict", "hidden": "hide"}
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMALS = re.compile(r"([.,])(\d\d?|\d{4,20})$")
_FLAGS = dict.fromkeys(["x", "oui", "ja", "vrai", "wahr", "pass", "passed", "1.0"], "true")
_FLAGS |= dict.fromkeys(["non", "nein", "faux", "falsch", "fail", "failed", "0.0"], "false")


def read_id(text: str) -> str:
    if "E+" in text and _ROUNDED_NUMBER.fullmatch(text):
        raise Rejected(f"a spreadsheet has rounded the id {text!r}. Export the column as text.")
    # ="00123" is how exports stop a spreadsheet from dropping the zeros.
    return text[2:-1] if text[0] == "=" and text[1:2] == text[-1] == '"' else text


def has_point_zero(text: str) -> bool:
    """How a data frame writes the whole numbers of a column that has gaps."""
    return text.endswith(".0") and text[:-2].isdecimal()


def read_staff_number(text: str) -> str:
    return text[:-2] if has_point_zero(text) else read_id(text)


def read_name(text: str) -> str:
    """On one line and with plain spaces and whole letters, so that a search finds it."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def read_list(text: str, separators: str) -> list[str]:
    for separator in separators[1:]:
        text = text.replace(separator, separators[0])
    return list(filter(None, map(str.strip, text.split(separators[0]))))


def read_effect(text: str) -> str:
    return _EFFECTS.get(text.casefold(), text.casefold())


def read_audience(text: str) -> Audience:
    try:
        return {} if text.casefold() in ("everyone", "all", "-") else parse_audience(text)
    except TrainrecError as error:
        raise Rejected(str(error)) from None


def is_total(text: str) -> bool:
    return _TOTAL.fullmatch(text) is not None


def is_number(text: str) -> bool:
    try:
        return math.isfinite(read_fraction(text))
    except Rejected:
        return False


def is_duration(text: str) -> bool:
    try:
        return read_minutes(text, ".", 1) >= 0
    except Rejected:
        return False


def read_flag(text: str) -> str:
    """Adds to the spellings that an event's own validation knows, such as yes and 0."""
    return _FLAGS.get(text.casefold(), text)


@lru_cache(maxsize=1024)
def read_fraction(text: str) -> float:
    """A number too small to have thousands, so that a comma can only be its decimal mark."""
    try:
        number = float(unicodedata.normalize("NFKC", text).removesuffix("%").replace(",", "."))
    except ValueError:
        raise Rejected(f"{text[:40]!r} is not a number") from None
    return number / 100 if text.endswith("%") else number


def read_amount(text: str) -> float:
    """A number that is never given to three decimals, so that 1,095 and 1.095 are both 1095."""
    digits = _GROUPING.sub("", text)
    grouped = _GROUPED.fullmatch(digits)
    return read_fraction(digits.replace(grouped[1], "") if grouped else digits)


def minutes_in_unit(header: str) -> float:
    """For a header such as "Duration (hours)"."""
    if re.search(r"hours|\b(hrs?|h)\b", header, re.IGNORECASE):
        return 60
    return 1 / 60 if re.search(r"seconds|\b(secs?|s)\b", header, re.IGNORECASE) else 1


def read_minutes(text: str, decimal_mark: str | None, unit: float) -> float:
    if parts := _DURATION.fullmatch(text):
        return int(parts[1]) * 60 + int(parts[2]) + int(parts[3] or 0) / 60
    if (parts := _SPELLED_DURATION.fullmatch(text)) and any(parts.groups()):
        hours, minutes, bare_minutes, seconds = (read_amount(n or "0") for n in parts.groups())
        return hours * 60 + minutes + bare_minutes + seconds / 60
    return unit * _read_decimal(text, decimal_mark)


def _read_decimal(text: str, decimal_mark: str | None) -> float:
    if not _EITHER_WAY.fullmatch(text):
        return read_amount(text)
    if decimal_mark is None and "," in text:
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise Rejected(f"{text!r} could be {whole} or {decimal}. Write one of those.")
    return read_fraction(text) if (decimal_mark or ".") in text else read_amount(text)


def find_decimal_mark(numbers: Iterable[str]) -> str | None:
    """The mark in the first number that shows it, as 90,5 does and 1,200 does not."""
    endings = (_DECIMALS.search(text) for text in numbers)
    return next((ending[1] for ending in endings if ending), None)
