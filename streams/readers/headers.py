"""Matches the cells of a header with the fields that they could name."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache

from streams.readers.kinds import TableKind
from streams.readers.options import ReadOptions

_LONGEST_HEADER = 200
# Cornerstone puts a field's section before it, as in "Transcript - Transcript Status".
_SECTION = re.compile(r"^\s*(user|training|transcript) - ", re.IGNORECASE)

Candidates = dict[str, dict[int, int]]
"""For each field, the columns that could hold it and their ranks, best first."""


@lru_cache(maxsize=1024)
def plain(text: str) -> str:
    """Without letter case, spaces or punctuation."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST_HEADER])
    return re.sub(r"[\W_]+", "", text.casefold().replace("%", "percent").replace("#", "number"))


def is_one_of(header: str, names: str) -> bool:
    return not _split(names).keys().isdisjoint(_spellings(header))


def columns_named(header: Sequence[str], name: str) -> list[int]:
    """The columns that a user means by a name, which need be exact only to tell two apart."""
    exact = [column for column, cell in enumerate(header) if cell.strip() == name.strip()]
    return exact or [c for c, cell in enumerate(header) if cell and plain(name) in _spellings(cell)]


def find_candidates(header: Sequence[str], kind: TableKind, options: ReadOptions) -> Candidates:
    ignored = {column for name in options.ignored_columns for column in columns_named(header, name)}
    cells = [(c, _spellings(cell)) for c, cell in enumerate(header) if cell and c not in ignored]
    found: Candidates = {}
    for field, usual in kind.headers.items():
        if field in options.columns:
            if named := columns_named(header, options.columns[field]):
                found[field] = dict.fromkeys(named, 0)
                continue
            if field in kind.required:
                usual = ""
        ranks = _ranks(field, usual)
        matches = sorted(
            (2 * ranks[name] + (name != whole), column)
            for column, (whole, bare) in cells
            if (name := whole if whole in ranks else bare) in ranks
        )
        if matches:
            found[field] = {column: rank for rank, column in matches}
    return found


def quoted(header: Sequence[str]) -> str:
    cells = [repr(cell.strip()[:40]) for cell in header if cell.strip()]
    return f"{', '.join(cells[:30])}{', …' if cells[30:] else ''}"


def _spellings(cell: str) -> tuple[str, str]:
    """Whole, and without a section or a note in brackets."""
    cell = cell[:_LONGEST_HEADER]
    return plain(cell), plain(_SECTION.sub("", cell).partition("(")[0])


@cache
def _split(names: str) -> dict[str, int]:
    return {name: rank for rank, name in enumerate(map(plain, names.split(","))) if name}


@cache
def _ranks(field: str, usual: str) -> dict[str, int]:
    return {plain(field): -1} | _split(usual)
