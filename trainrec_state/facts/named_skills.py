"""The skills that answers name for each question, which stand in where an answer names none."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from trainrec_state.facts.fact import Fact, Kind

# A question, and the skills that an answer to it names.
Naming = tuple[str, tuple[str, ...]]
_ANSWERED = Kind.ANSWERED


def namings(facts: Iterable[Fact]) -> list[Naming]:
    return [(one.object_id, one.skills) for one in facts if one.skills and one.kind is _ANSWERED]


class NamedSkills:
    """Counts the answers in effect, so their order makes no difference. Loads on first use.

    `revision` rises whenever what `of` has returned for a question no longer holds.
    """

    def __init__(self, load: Callable[[], Iterable[tuple[Naming, int]]] = tuple) -> None:
        self._load = load
        self._commonest: dict[str, tuple[str, ...]] = {}
        self.revision = 0

    @cached_property
    def _counts(self) -> dict[str, dict[tuple[str, ...], int]]:
        counts: dict[str, dict[tuple[str, ...], int]] = {}
        for (question_id, skills), count in self._load():
            counts.setdefault(question_id, {})[skills] = count
        return counts

    def of(self, question_id: str) -> tuple[str, ...]:
        """What most of its answers name, so that one mislabelled answer changes nothing."""
        if question_id not in self._commonest:
            self._commonest[question_id] = self._find_commonest(question_id)
        return self._commonest[question_id]

    def add(self, changes: Mapping[Naming, int]) -> None:
        doubted = set()
        for (question_id, skills), change in changes.items():
            own = self._counts.setdefault(question_id, {})
            own[skills] = own.get(skills, 0) + change
            if not own[skills]:
                del own[skills]
            if (told := self._commonest.get(question_id)) is not None and (
                change < 0 if skills == told else own.get(skills, 0) >= own.get(told, 0)
            ):
                doubted.add(question_id)
        for question_id in doubted:
            self.revision += self._commonest.pop(question_id) != self.of(question_id)

    def count(self, naming: Naming) -> int:
        return self._counts.get(naming[0], {}).get(naming[1], 0)

    def counts(self) -> Counter[Naming]:
        held = self._counts.items()
        return Counter({(one, skills): n for one, own in held for skills, n in own.items()})

    def _find_commonest(self, question_id: str) -> tuple[str, ...]:
        own = self._counts.get(question_id, {})
        return min(own, key=lambda skills: (-own[skills], skills), default=())
