"""One spelling for each id, address, skill and language, however an export wrote it."""

import re
import unicodedata
from functools import cache, lru_cache

_NO_BREAK_SPACES = dict.fromkeys(map(ord, "\u00a0\u2007\u202f"), " ")
_ADDRESS = re.compile(r"[^\s@/]+@[^\s@/]+\.[^\s@/]+")
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")
# HR systems name a language in English or in their own; these are the ones that we look in.
_NAMING_LOCALES = ("en", "fr", "de", "es", "it", "nl", "pt")


def canonical_id(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).translate(_NO_BREAK_SPACES).strip()


def canonical_learner(learner_id: str) -> str:
    text = learner_id if learner_id.isascii() else canonical_id(learner_id)
    if "@" in text and (lower := text.lower()) != text and _ADDRESS.fullmatch(text):
        return lower
    return text


def caseless(text: str) -> str:
    return canonical_id(text).casefold()


@lru_cache(maxsize=1024)
def languages_of(text: str) -> tuple[str, ...]:
    """Primary tags: `en-GB`, `English (UK)` and `eng` are all `en`. An unknown name is itself."""
    names = re.split(r"[,;|/]", re.sub(r"\(.*?\)", "", caseless(text)))
    return tuple(dict.fromkeys(_language(name.strip()) for name in names if name.strip()))


def _language(name: str) -> str:
    tag = _LANGUAGE_TAG.fullmatch(name)
    if tag and len(tag[1]) == 2:
        return "nb" if tag[1] == "no" else tag[1]
    tags = _language_tags()
    return tags.get(tag[1] if tag else name) or tags.get(re.split(r"\W", name)[0], name)


@cache
def _language_tags() -> dict[str, str]:
    from babel import Locale, core, localedata  # Slow to load, and most exports give tags.

    tags = dict(core.get_global("language_aliases"))
    for own in localedata.locale_identifiers():
        if len(own) == 2 and (name := Locale(own).language_name):
            tags[caseless(name)] = own
    for locale in _NAMING_LOCALES:
        tags |= {caseless(name): tag for tag, name in Locale(locale).languages.items()}
    return {name: "nb" if tag == "no" else tag.partition("_")[0] for name, tag in tags.items()}
