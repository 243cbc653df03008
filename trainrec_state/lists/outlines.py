"""Many learners' messages as numbers, from planning until they are encoded.

`entries[learner, place]` holds the fields below, or zeros. A text is its number in the process's
`texts`, so nothing here may reach the disk.
"""

from functools import cache
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from trainrec_state.facts.triggers import BITS
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.messages import Cause
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.numeric.compiled import inner

# ITEM is twice the text of an id, plus 1 for a question. TERMS is twice the time that it is due,
# plus 1 if it is mandatory. Those two are what a learner would act on. REASON has a phrase's
# number, a figure and the text that it is about. The score is not remembered.
ITEM, TERMS, REASON, POINTS, WORDS = range(5)
PHRASE_BITS, ABOUT_SHIFT = 6, 34
PHRASE = {kind: number for number, kind in enumerate(PHRASES, 1)}
# A reason that an earlier release put into words, which are the text that it is about.
VERBATIM = len(PHRASE) + 1
CAUSES = list(Cause)
CAUSE = {cause: number for number, cause in enumerate(CAUSES)}
_CAUSE_OF_BIT = np.zeros(max(BITS.values()) + 1, np.uint8)
_CAUSE_OF_BIT[list(BITS.values())] = [CAUSE[cause] for cause in BITS]

# A sequence of 0 is no message. The goal, the groups and the arm are texts of JSON.
# Those begin with a lone surrogate, which no id can hold.
JSON = "\ud800"
HEAD = np.dtype(
    [
        *((name, np.int64) for name in ("sequence", "at")),
        *((name, np.int32) for name in ("goal", "groups", "arm")),
        ("cause", np.uint8),
        ("followed", np.bool_),
    ]
)


class Outlines(NamedTuple):
    heads: NDArray[Any]
    entries: Ints

    @classmethod
    def of(cls, entries: Ints, **heads: Ints | Flags) -> Self:
        outlines = cls(np.zeros(len(entries), HEAD), entries)
        for name, values in heads.items():
            outlines.heads[name] = values
        return outlines

    @property
    def exists(self) -> Flags:
        exists: Flags = self.heads["sequence"] != 0
        return exists

    @property
    def has_entries(self) -> Flags:
        return np.asarray(self.entries[:, 0, ITEM] != 0)

    def select(self, lines: Ints) -> Self:
        return type(self)(self.heads.take(lines), self.entries.take(lines, axis=0))

    def trimmed(self) -> Self:
        """Without the places that are free on every line."""
        places = np.count_nonzero(self.entries[..., ITEM].any(axis=0))
        return type(self)(self.heads, self.entries[:, :places])

    def blanked(self, is_blank: Flags) -> Self:
        """As if some had no message."""
        if not np.count_nonzero(is_blank):
            return self
        blanked = type(self)(self.heads.copy(), self.entries.copy())
        blanked.heads[is_blank], blanked.entries[is_blank] = 0, 0
        return blanked

    def says_the_same_as(self, last: Self) -> Flags:
        """Titles, links, scores and reasons do not count."""
        own, other = same_width(self.entries, last.entries)
        is_same: Flags = last.exists & (own[..., :REASON] == other[..., :REASON]).all(axis=(1, 2))
        for name in ("goal", "arm"):
            is_same &= self.heads[name] == last.heads[name]
        return is_same


def causes_of(bits: Ints) -> Ints:
    """The number of the cause that each trigger names."""
    causes: Ints = _CAUSE_OF_BIT.take(bits & -bits).astype(np.int64)
    return causes


def as_text(texts: Names, value: object) -> int:
    """For a field of the head."""
    return 0 if value is None else texts.add(JSON + msgspec.json.encode(value).decode())


def json_of(text: str) -> str:
    return text.removeprefix(JSON)


def no_words(learners: int, places: int) -> Ints:
    return np.zeros((learners, places, WORDS), np.int64)


def same_width(*entries: Ints) -> list[Ints]:
    width = max(own.shape[1] for own in entries)
    return [
        own
        if own.shape[1] == width
        else np.concatenate((own, no_words(len(own), width - own.shape[1])), axis=1)
        for own in entries
    ]


def only(entries: Ints, *, mandatory: bool) -> Ints:
    """The trainings that are mandatory, or else those that are not, with the gaps closed."""
    kept = no_words(*entries.shape[:2])
    _keep(np.ascontiguousarray(entries), int(mandatory), kept)
    return kept


@inner
def _keep(entries: Ints, mandatory: int, kept: Ints) -> None:
    for line in range(len(entries)):
        count = 0
        for entry in entries[line]:
            if entry[ITEM] and not entry[ITEM] & 1 and entry[TERMS] & 1 == mandatory:
                for word in range(WORDS):
                    kept[line, count, word] = entry[word]
                count += 1


def make_reason(phrase: Any, figure: Any = 0, about: Any = 0) -> Any:
    """Of numbers or of arrays, as are its three parts below."""
    return phrase | figure << PHRASE_BITS | about << ABOUT_SHIFT


def phrase_of(reason: Any) -> Any:
    return reason & (1 << PHRASE_BITS) - 1


def figure_of(reason: Any) -> Any:
    return (reason & (1 << ABOUT_SHIFT) - 1) >> PHRASE_BITS


def about_of(reason: Any) -> Any:
    return reason >> ABOUT_SHIFT


def has_phrase(entries: Ints, *kinds: str) -> Flags:
    found: Flags = _among(kinds).take(phrase_of(entries[..., REASON]))
    return found


@cache
def _among(kinds: tuple[str, ...]) -> Flags:
    return np.array([number in map(PHRASE.get, kinds) for number in range(VERBATIM + 1)])
