"""Text as search compares it: without case, accents or differences of width."""

import re
import unicodedata

# Letters that Unicode does not decompose, and the apostrophes that word processors put in names.
_PLAIN = str.maketrans(
    dict(zip("øłđðħı’‘ʼ", "olddhi'''", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
) | dict.fromkeys(range(0x300, 0x370))
_BETWEEN_WORDS = re.compile(r"[\s,;<>]+|(?<=[^\W\d])-(?=[^\W\d])")


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)


def words_of(query: str) -> list[str]:
    """What a match must hold, in any order. The longest rules out the most, so it comes first."""
    return sorted(filter(None, set(_BETWEEN_WORDS.split(folded(query)))), key=len, reverse=True)
