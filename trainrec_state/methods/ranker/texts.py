"""How alike two trainings read: the cosine of TF-IDF vectors of character n-grams."""

import re
import unicodedata
from typing import NamedTuple, Self

import numpy as np

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.histories import expand
from trainrec_state.numeric.arrays import Floats, Ints

_BITS = 18
_HEADING_CHARACTERS, _DESCRIPTION_CHARACTERS = 200, 300
# A description as a whole weighs this much beside the title, the group and the skills.
_DESCRIPTION_WEIGHT = 0.7
_ALL_DESCRIPTIONS, _LATEST_IN_FULL = 600_000, 200
_TRANSLATIONS = 4
# From here on, scripts write a word in one or two characters.
_IDEOGRAPHS = 0x2E80
# An n-gram that more trainings share does not help to find the few nearest.
_MOST_SHARED = 1000
_NOISE = re.compile(r"<[^<>\0]*>|[\u0300-\u036f]")
_PUNCTUATION = re.compile(r"[\1-\"$-*,-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f]+")


class Wordings(NamedTuple):
    """Each training's heading and description by its number, and the phrases that name levels."""

    headings: list[str]
    descriptions: list[str]
    levels: dict[str, list[str]]

    @classmethod
    def of(cls, catalog: Catalog, ids: list[str], latest: Ints) -> Self:
        """In a large catalogue, descriptions are cut shorter, except those of the `latest`."""
        described = [_described(catalog, name) for name in ids]
        whole = [description for _, description in described]
        share = _ALL_DESCRIPTIONS // (1 + sum(map(bool, whole)))
        descriptions = [one[:share] for one in whole]
        for number in latest[:_LATEST_IN_FULL].tolist():
            descriptions[number] = whole[number]
        return cls([one for one, _ in described], descriptions, catalog.tagger.keyphrases.levels)


class Texts:
    """Trainings that are numbered later have no text."""

    def __init__(self, wordings: Wordings) -> None:
        self.wordings, self.size = wordings, len(wordings.headings)
        levels = _level_phrases(wordings.levels)
        parts = (
            _grams(wordings.headings, levels) << 1,
            _grams(wordings.descriptions, levels) << 1 | 1,
        )
        keys = np.sort(np.concatenate(parts))
        keys = keys.compress(np.diff(keys >> 1, prepend=-1) != 0)
        owners, self._grams = keys >> _BITS + 1, (keys >> 1 & (1 << _BITS) - 1).astype(np.uint32)
        self._holders = np.bincount(self._grams, minlength=1 << _BITS)
        self._starts = np.searchsorted(owners, np.arange(self.size + 1))
        described = np.count_nonzero(np.diff(self._starts))
        rarity = np.log((described + 1) / np.maximum(self._holders, 1)).take(self._grams)
        part = 2 * owners + (keys & 1)
        lengths = np.sqrt(np.bincount(part, rarity * rarity, 2 * self.size)).reshape(-1, 2)
        shares = (lengths > 0) * np.array([1, _DESCRIPTION_WEIGHT])
        scales = shares / np.maximum(np.hypot(*shares.T)[:, None] * lengths, 1e-9)
        self._weights = (rarity * scales.take(part)).astype(np.float32)
        by_gram = np.sort(self._grams.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF
        self._postings = owners.astype(np.int32).take(by_gram), self._weights.take(by_gram)
        self._first_posting = np.cumsum(self._holders) - self._holders
        self.is_empty = not len(keys)

    def like(self, training: int) -> Floats:
        """How like one training is to each other, by all but the commonest n-grams."""
        own = slice(*self._starts[training : training + 2]) if training < self.size else slice(0)
        holders = self._holders[self._grams[own]]
        gram, lines = expand(
            self._first_posting[self._grams[own]], holders * (holders <= _MOST_SHARED)
        )
        owners, weights = self._postings
        products = weights[lines] * self._weights[own][gram]
        return np.bincount(owners[lines], products, self.size).astype(np.float32)


def _described(catalog: Catalog, key: str) -> tuple[str, str]:
    """A course's heading and description. Its translations' titles match each language."""
    course = catalog.trainings.get(key)
    if course is None:
        return "", ""
    titles, description = [course.title], course.description
    if len(members := catalog.members[key]) > 1:
        versions = [catalog.versions[one] for one in sorted(members)]
        titles = list(dict.fromkeys([*titles, *(one.title for one in versions)]))[:_TRANSLATIONS]
        description = description or max(one.description for one in versions)
    heading = " ".join([course.group, *titles, *course.skills[:10]]).strip()
    return heading[:_HEADING_CHARACTERS], description[:_DESCRIPTION_CHARACTERS]


def _level_phrases(levels: dict[str, list[str]]) -> re.Pattern[str]:
    """Words such as "advanced" are not much to have in common."""
    phrases = {_plain(one) for own in levels.values() for one in own}
    longest_first = sorted(filter(str.strip, phrases), key=lambda one: (-len(one), one))
    return re.compile(f" (?:{'|'.join(map(re.escape, longest_first))})(?= )")


def _plain(text: str) -> str:
    return _PUNCTUATION.sub(" ", _NOISE.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _grams(texts: list[str], ignored: re.Pattern[str]) -> Ints:
    """Each text's n-grams, as its number followed by the bits of a hash."""
    joined = " \0 ".join(text.replace("\0", " ") for text in texts)
    padded = (ignored.sub("", f" {_plain(joined)} ") + "\0\0").encode("utf-32-le", "replace")
    points = np.frombuffer(padded, np.uint32)
    one, two, three, four = (points[at : len(points) - 3 + at] for at in range(4))
    is_pair = (one >= _IDEOGRAPHS) & (two >= _IDEOGRAPHS)
    is_in_word = (one != 0) & (two > 32) & (three != 0) & ((three > 32) | (one == 32))
    rest = (three * np.uint32(0x9E3779B1) + four * (three > 32)) * ~is_pair
    mixed = ((one * np.uint32(0x85EBCA6B) + two) * np.uint32(0xC2B2AE35)) ^ rest
    hashes = (mixed * np.uint32(0x27D4EB2F)) >> np.uint32(32 - _BITS)
    keys: Ints = (np.cumsum(one == 0) << _BITS | hashes).compress(is_pair | is_in_word)
    return keys
