"""Groups and levels from the keyphrases in a title (next-training paper, §3 and §10.1)."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

import msgspec

from trainrec_state.errors import TrainrecError

DEFAULT_KEYPHRASES = Path(__file__).with_name("keyphrases.toml")
BASIC, INTERMEDIATE, ADVANCED = 1, 2, 3
STAGES = {"basic": BASIC, "intermediate": INTERMEDIATE, "advanced": ADVANCED}
# Words keep the signs of C++ and C#. Scripts without spaces are matched a character at a time.
_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+[+#]*")


class Keyphrases(msgspec.Struct, forbid_unknown_fields=True):
    groups: dict[str, list[str]] = {}
    levels: dict[str, list[str]] = {}


class Matcher:
    def __init__(self, phrases_by_tag: Mapping[str, Sequence[str]]) -> None:
        self._by_first_word: dict[str, list[tuple[list[str], str]]] = {}
        for tag, phrases in phrases_by_tag.items():
            for words in filter(None, map(words_of, phrases)):
                self._by_first_word.setdefault(words[0], []).append((words, tag))

    def __call__(self, text: str) -> str:
        """The tag of the phrase with the most words; among those, the earliest in the text."""
        best, longest = "", 0
        words = words_of(text)
        for start, word in enumerate(words):
            for phrase, tag in self._by_first_word.get(word, ()):
                if len(phrase) > longest and words[start : start + len(phrase)] == phrase:
                    best, longest = tag, len(phrase)
        return best


class Tagger:
    def __init__(self, keyphrases: Keyphrases) -> None:
        self.keyphrases = keyphrases
        self.group = Matcher(keyphrases.groups)
        self.level = Matcher(keyphrases.levels)
        self.stage = lru_cache(maxsize=1024)(self._stage)

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        path = path or DEFAULT_KEYPHRASES
        try:
            return cls(msgspec.toml.decode(path.read_text("utf-8-sig"), type=Keyphrases))
        except (OSError, UnicodeError, msgspec.DecodeError) as error:
            raise TrainrecError(f"{path}: cannot read the keyphrases: {error}") from error

    def _stage(self, level: str) -> int:
        numbered = {"1": 1, "2": 2, "3": 3}
        return numbered.get(level) or STAGES.get(self.level(level) or level.casefold(), 0)


def words_of(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold())
