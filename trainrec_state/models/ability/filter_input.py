"""Facts as the filter's steps and links. Serving and fitting both go through here."""

from collections.abc import Iterable

import numpy as np

from trainrec_state.facts.fact import DAY, Fact, Kind
from trainrec_state.models.ability.filter import (
    ANSWERS,
    LINK_WIDTH,
    STATE_WIDTH,
    STEP_WIDTH,
    STREAK,
)
from trainrec_state.models.ability.items import Item, Items
from trainrec_state.numeric.arrays import Floats

_ANSWERED, _VIEWED, _COMPLETED = Kind.ANSWERED, Kind.VIEWED, Kind.COMPLETED


class Ability:
    """One learner. Row 0 of `state` is general ability, and only skills they touched have a row."""

    __slots__ = ("answered", "failed", "rows", "state", "viewed", "watched")

    def __init__(self) -> None:
        self.state: Floats = np.zeros((1, STATE_WIDTH))
        self.rows: dict[str, int] = {}
        self.watched: dict[str, float] = {}
        # The courses in `watched` that are not completed.
        self.viewed: set[str] = set()
        # Each question met, with its item if the last answer to it failed.
        self.answered: dict[str, Item | None] = {}
        # The day of each skill's last failure with no training in it since, the latest last.
        self.failed: dict[str, float] = {}

    def answers(self, skill: str) -> int:
        return int(self.state[self.rows[skill], ANSWERS]) if skill in self.rows else 0

    def streak(self, skill: str) -> float:
        """How many of its last answers were right in a row, or wrong if this is negative."""
        return self.state.item(self.rows[skill], STREAK) if skill in self.rows else 0.0

    def studied_skills(self, items: Items) -> set[str]:
        """Those tested or taught. A row may also stand for one that a training only needs."""
        trainings = map(items.training, self.watched)
        taught = {skill for item in trainings for skill in item.skills[: item.taught]}
        return taught.union(filter(self.answers, self.rows))


class FilterInput:
    def __init__(self, items: Items, views: bool = True) -> None:
        self._items, self._views = items, views
        self._steps: list[float] = []
        self._links: list[float] = []
        self.facts: list[Fact] = []
        self.items: list[Item] = []

    @property
    def link_count(self) -> int:
        return len(self._links) // LINK_WIDTH

    def record(self, ability: Ability, facts: Iterable[Fact], first_row: int = 0) -> None:
        """Add one learner's facts, giving rows to new skills. `state` is left for the filter."""
        steps, links, rows, failed = self._steps, self._links, ability.rows, ability.failed
        for fact in facts:
            kind = fact.kind
            if kind is _ANSWERED:
                item, amount = self._items.question(fact.object_id, fact.skills), fact.value
                ability.answered[item.id] = None if fact.passed else item
                if not fact.passed:
                    for skill in item.skills:
                        failed.pop(skill, None)
                        failed[skill] = fact.at / DAY
            elif self._views and (kind is _COMPLETED or kind is _VIEWED):
                # Players report progress again and again, so only what is new teaches.
                reached = 1.0 if kind is _COMPLETED else fact.value
                item = self._items.training(fact.object_id)
                amount = reached - ability.watched.get(item.id, 0.0)
                if kind is _COMPLETED:
                    ability.viewed.discard(item.id)
                elif amount > 0:
                    ability.viewed.add(item.id)
                if amount <= 0:
                    continue
                ability.watched[item.id] = reached
                if failed and reached == 1:
                    for skill in item.skills[: item.taught]:
                        failed.pop(skill, None)
            else:
                continue
            self.facts.append(fact)
            self.items.append(item)
            gains, needs = item.gains, item.needs
            steps += (item.is_question, fact.at / DAY, amount, len(gains), item.difficulty)
            steps += (item.discrimination, item.support, *item.quiz, item.ceiling, 0, 0)
            links += (first_row, gains[0], needs[0])
            for place, skill in enumerate(item.skills, 1):
                row = rows.get(skill) or rows.setdefault(skill, len(rows) + 1)
                links += (first_row + row, gains[place], needs[place])

    def arrays(self) -> tuple[Floats, Floats]:
        steps, links = np.array(self._steps, np.float64), np.array(self._links, np.float64)
        return steps.reshape(-1, STEP_WIDTH), links.reshape(-1, LINK_WIDTH)
