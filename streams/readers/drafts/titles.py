"""Finds the catalogue's id for a training that a table names by its title."""

from collections.abc import Iterable

from streams.readers.drafts.table import BadDrafts, Fields, OpenTable
from streams.readers.headers import is_one_of
from streams.readers.kinds import TITLES

_MAX_NAMED = 5


class TitleMatcher:
    def __init__(self, table: OpenTable, field: str) -> None:
        self._table = table
        self._holds_titles = is_one_of(table.layout.heading(field), TITLES)
        self._matches: dict[str, list[str]] = {}
        self._unmatched = 0

    def id_of(self, name: str) -> str:
        if (ids := self._matches.get(name)) is None:
            ids = self._matches[name] = self._look_up(name)
        return ids[0] if len(ids) == 1 else name

    def check(self, names: Iterable[str], draft: Fields) -> None:
        """Reject a draft that is left with a title of several trainings."""
        for name in names:
            if len(ids := self._matches.get(name, ())) > 1:
                owners = " and ".join(map(repr, ids[:_MAX_NAMED]))
                raise BadDrafts(
                    f"the title {name[:80]!r} belongs to {owners}. "
                    "Export the ids too, or choose one with --aliases.",
                    [draft],
                )

    def _look_up(self, name: str) -> list[str]:
        options = self._table.options
        if name in options.aliases.trainings or options.is_training(name):
            return [name]
        if ids := options.trainings_titled(name):
            return list(ids)
        self._unmatched += self._holds_titles
        if self._holds_titles and self._unmatched <= _MAX_NAMED:
            self._table.notice(
                f"the catalogue has no training titled {name[:80]!r}, so the title is its id."
                + (" Give the catalogue too, or --aliases." if self._unmatched == 1 else "")
                + (" Any more are not named." if self._unmatched == _MAX_NAMED else "")
            )
        return [name]
