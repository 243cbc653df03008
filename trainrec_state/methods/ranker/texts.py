"""How alike two trainings read: the cosine of TF-IDF vectors of character n-grams."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.histories import expand
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner

_BITS = 18
_HEADING_CHARACTERS, _DESCRIPTION_CHARACTERS = 200, 300
# A description as a whole weighs this much beside the title, the group and the skills.
_DESCRIPTION_WEIGHT = 0.7
_TRANSLATIONS = 4
# From here on, scripts write a word in one or two characters.
_IDEOGRAPHS = 0x2E80
# An n-gram that more trainings share does not help to find the few nearest.
_MOST_SHARED = 1000
_NOISE = re.compile(r"<[^<>\0]*>|[\u0300-\u036f]")
_PUNCTUATION = re.compile(r"[\1-\"$-*,-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f]+")


class Texts:
    """Lives as long as one revision of the catalogue. Later trainings have no text."""

    def __init__(self, catalog: Catalog, ids: list[str]) -> None:
        self.size = len(ids)
        headings, descriptions = zip(*(_described(catalog, name) for name in ids), strict=True)
        levels = _level_phrases(catalog)
        parts = _grams(headings, levels), _grams(descriptions, levels)
        keys, places = np.unique(np.concatenate(parts), return_inverse=True)
        owners, self._grams = keys >> _BITS, (keys & (1 << _BITS) - 1).astype(np.uint32)
        self._holders = np.bincount(self._grams, minlength=1 << _BITS)
        described = sum(map(any, zip(headings, descriptions, strict=True)))
        rarity = np.log((described + 1) / self._holders[self._grams])
        weights = np.zeros(len(keys))
        for own, weight in zip(
            np.split(places, [len(parts[0])]), (1, _DESCRIPTION_WEIGHT), strict=True
        ):
            weights[own] += weight * _of_unit_length(rarity[own], owners[own])
        self._weights = _of_unit_length(weights, owners).astype(np.float32)
        self._starts = np.searchsorted(owners, np.arange(self.size + 1))
        by_gram = np.sort(self._grams.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF
        self._postings = owners[by_gram].astype(np.int32), self._weights[by_gram]
        self._first_posting = np.cumsum(self._holders) - self._holders
        self._scratch = np.zeros((1 << _BITS, 2), np.float32)
        self.is_empty = not len(keys)

    def likeness(self, trainings: Ints, weights: Floats, others: Ints) -> Floats:
        """`[line, 2, place]`: how like each of a line's `others` is to two mixes of `trainings`."""
        found = np.zeros((len(others), 2, others.shape[1]), np.float32)
        if not self.is_empty:
            vectors = self._starts, self._grams, self._weights
            _compare(*vectors, trainings, weights, others, self._scratch, found)
        return found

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


def _level_phrases(catalog: Catalog) -> re.Pattern[str]:
    """ "Advanced" or "Introduction" is not much to have in common."""
    phrases = {_plain(one) for own in catalog.tagger.keyphrases.levels.values() for one in own}
    longest_first = sorted(filter(str.strip, phrases), key=lambda one: (-len(one), one))
    return re.compile(f" (?:{'|'.join(map(re.escape, longest_first))})(?= )")


def _plain(text: str) -> str:
    return _PUNCTUATION.sub(" ", _NOISE.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _grams(texts: tuple[str, ...], ignored: re.Pattern[str]) -> Ints:
    """Each text's distinct n-grams, as its number followed by the bits of a hash."""
    joined = " \0 ".join(text.replace("\0", " ") for text in texts)
    padded = (ignored.sub("", f" {_plain(joined)} ") + "\0\0").encode("utf-32-le", "replace")
    points = np.frombuffer(padded, np.uint32)
    one, two, three, four = (points[at : len(points) - 3 + at] for at in range(4))
    is_pair = (one >= _IDEOGRAPHS) & (two >= _IDEOGRAPHS)
    is_in_word = (one != 0) & (two > 32) & (three != 0) & ((three > 32) | (one == 32))
    rest = (three * np.uint32(0x9E3779B1) + four * (three > 32)) * ~is_pair
    mixed = ((one * np.uint32(0x85EBCA6B) + two) * np.uint32(0xC2B2AE35)) ^ rest
    hashes = (mixed * np.uint32(0x27D4EB2F)) >> np.uint32(32 - _BITS)
    keys: Ints = np.sort((np.cumsum(one == 0) << _BITS | hashes)[is_pair | is_in_word])
    return keys.compress(np.diff(keys, prepend=-1) != 0)


def _of_unit_length(weights: Floats, owners: Ints) -> Floats:
    scaled: Floats = weights / np.sqrt(np.bincount(owners, weights * weights))[owners]
    return scaled


@inner
def _compare(
    starts: Ints,
    grams: NDArray[np.uint32],
    values: Floats,
    trainings: Ints,
    weights: Floats,
    others: Ints,
    mixes: Floats,
    out: Floats,
) -> None:
    size = len(starts) - 1
    for line in range(len(trainings)):
        own = trainings[line, : weights.shape[1]]
        for back, one in enumerate(own):
            for at in range(starts[min(one, size)], starts[min(one + 1, size)]):
                mixes[grams[at], 0] += weights[0, back] * values[at]
                mixes[grams[at], 1] += weights[1, back] * values[at]
        for place, other in enumerate(others[line]):
            first = second = np.float32(0)
            for at in range(starts[min(other, size)], starts[min(other + 1, size)]):
                first += mixes[grams[np.uint64(at)], 0] * values[np.uint64(at)]
                second += mixes[grams[np.uint64(at)], 1] * values[np.uint64(at)]
            out[line, 0, place], out[line, 1, place] = first, second
        for one in own:
            for at in range(starts[min(one, size)], starts[min(one + 1, size)]):
                mixes[grams[at], 0] = mixes[grams[at], 1] = 0
