"""Reads a day whose month is named in a language other than English."""

import re
import unicodedata
from datetime import date, datetime
from functools import cache

_LANGUAGES = "fr de de_AT es pt it nl sv da nb fi pl cs sk hr sl hu ro bg el tr ru uk ca id"
_WORDS_AND_NUMBERS = re.compile(r"\d+|[^\W\d_]+")


def day_with_month_name(text: str) -> date | None:
    """Takes "mardi 5 mars 2024" or "05-févr.-24". A name of two months, by language, gives None."""
    parts = _WORDS_AND_NUMBERS.findall(_bare(text))
    numbers = [part for part in parts if part.isdecimal()]
    if len(numbers) != 2 or len(parts) == 2:
        return None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    # The month stands between the numbers, and a weekday such as "mar." outside them.
    after_first = parts[parts.index(numbers[0]) + 1 :]
    between = after_first[: after_first.index(numbers[1])]
    named = next((_months()[word] for word in between if word in _months()), ())
    if len(named) != 1:
        return None
    spelling = "%d %m %Y" if len(year) == 4 else "%d %m %y"
    return datetime.strptime(f"{day} {min(named)} {year}", spelling).date()


@cache
def _months() -> dict[str, set[int]]:
    from babel import Locale

    months: dict[str, set[int]] = {}
    for language in _LANGUAGES.split():
        for widths in Locale.parse(language).months.values():
            for number, name in (*widths["wide"].items(), *widths["abbreviated"].items()):
                word = _WORDS_AND_NUMBERS.findall(_bare(name))[-1]
                months.setdefault(word, set()).add(number)
    months["mrz"] = {3}  # Excel's German, which is not the Unicode Consortium's.
    return months


def _bare(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
