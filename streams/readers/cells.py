"""Reads the text of one cell as an id, a number, a flag or a list."""

import re

from streams.admission import Rejected

# How databases and spreadsheets write an empty cell.
EMPTY = frozenset(["", "NULL", "null", "N/A", "n/a", "#N/A", "\\N", "NaN", "NaT"])
# These could be a name, so they are empty only where a date, a number or a list belongs.
NO_VALUE = EMPTY | {"-", "--", "–", "—", "NA", "None", "none", "nan", "0000-00-00"}

_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")
_DURATION = re.compile(r"(\d{1,5}):(\d\d):(\d\d)")
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_FLAGS = dict.fromkeys(["x", "oui", "ja", "vrai", "wahr", "pass", "passed", "1.0"], "true")
_FLAGS |= dict.fromkeys(["non", "nein", "faux", "falsch", "fail", "failed", "0.0"], "false")


def read_id(text: str) -> str:
    if "E+" in text and _ROUNDED_NUMBER.fullmatch(text):
        raise Rejected(f"a spreadsheet has rounded the id {text!r}. Export the column as text.")
    # ="00123" is how exports stop a spreadsheet from dropping the zeros.
    return text[2:-1] if text[0] == "=" and text[1:2] == text[-1] == '"' else text


def read_list(text: str) -> list[str]:
    return [name for part in text.split("|") if (name := part.strip())]


def read_flag(text: str) -> str:
    """Adds to the spellings that an event's own validation knows, such as yes and 0."""
    return _FLAGS.get(text.casefold(), text)


def read_fraction(text: str) -> float:
    """A number too small to have thousands, so that a comma can only be its decimal mark."""
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise Rejected(f"{text[:40]!r} is not a number") from None
    return number / 100 if text.endswith("%") else number


def read_amount(text: str) -> float:
    digits = _GROUPING.sub("", text)
    if grouped := _GROUPED.fullmatch(digits):
        if grouped[2] or grouped[3]:
            digits = digits.replace(grouped[1], "")
        elif grouped[1] == ",":
            whole, decimal = digits.replace(",", ""), digits.replace(",", ".")
            raise Rejected(f"{text!r} could be {whole} or {decimal}. Write one of those.")
    return read_fraction(digits)


def read_minutes(text: str) -> float:
    if parts := _DURATION.fullmatch(text):
        return int(parts[1]) * 60 + int(parts[2]) + int(parts[3]) / 60
    return read_amount(text)
