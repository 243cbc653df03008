"""For each skill, its best trainings and its questions. A plan reads nothing else."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Container
from functools import cached_property
from heapq import nsmallest
from math import sqrt
from typing import NamedTuple

import numpy as np

from trainrec_state.models.ability.items import Item, Items, taught_skills
from trainrec_state.numeric.arrays import Floats

_PER_STAGE = 8
_QUESTIONS_TRIED = 40
# Every training costs some effort to start, however short it is.
_OVERHEAD_MINUTES = 480.0
_USUAL_MINUTES = 60.0
_LEAST_USUAL_GAIN = 0.1


class SkillTrainings(NamedTuple):
    """`rows` holds each training's threshold, ceiling, cost and count of links. A link is a skill's
    number, gain and need."""

    ids: list[str]
    rows: Floats
    links: Floats


class SkillIndex:
    def __init__(self, items: Items) -> None:
        self._items = items
        self._by_skill: dict[str, SkillTrainings] = {}
        self.skill_numbers: dict[str, int] = {}
        self.teaching: dict[str, list[str]] = {}
        self.skills_of_group: dict[str, Counter[str]] = defaultdict(Counter)
        for training_id, training in items.catalog.trainings.items():
            if not training.retired:
                for skill in taught_skills(items.catalog, training_id):
                    self.teaching.setdefault(skill, []).append(training_id)
                    self.skills_of_group[training.group][skill] += 1

    def cost(self, training_id: str) -> float:
        minutes = self._items.catalog.training(training_id).duration_minutes
        return (minutes or _USUAL_MINUTES) + _OVERHEAD_MINUTES

    def best_trainings(self, skill: str) -> SkillTrainings:
        if skill not in self._by_skill:
            self._by_skill[skill] = self._stock(skill)
        return self._by_skill[skill]

    def question(
        self, skill: str, theta: float, answered: Container[str], asked: Container[str]
    ) -> str | None:
        """The question on the skill that a learner at this θ finds closest to an even chance."""
        rows = self._questions.get(skill, [])
        above = bisect(rows, (theta, ""))
        below = above - 1
        for _ in range(min(len(rows), _QUESTIONS_TRIED)):
            if above == len(rows) or (below >= 0 and 2 * theta <= rows[below][0] + rows[above][0]):
                question, below = rows[below][1], below - 1
            else:
                question, above = rows[above][1], above + 1
            if question not in answered and question not in asked:
                return question
        return None

    @cached_property
    def _questions(self) -> dict[str, list[tuple[float, str]]]:
        by_skill = defaultdict(list)
        for item in self._items.known_questions():
            for skill in item.skills:
                by_skill[skill].append((item.difficulty / item.discrimination, item.id))
        return {skill: sorted(rows) for skill, rows in by_skill.items()}

    def _doubt(self, training_id: str) -> float:
        """Stronger learners choose higher levels, and the fit cannot take all of that out of the
        gains. So differences between levels count for less than those within one."""
        return sqrt(max(self._items.usual_gain(training_id), _LEAST_USUAL_GAIN))

    def _stock(self, skill: str) -> SkillTrainings:
        def rank(item: Item) -> tuple[float, float, str]:
            gain = item.gains[1 + item.skills.index(skill)]
            return -gain / self.cost(item.id), -item.support, item.id

        by_stage = defaultdict(list)
        for training_id in self.teaching[skill]:
            stage = self._items.catalog.stage(training_id)
            by_stage[stage].append(self._items.training(training_id))
        best = [item for items in by_stage.values() for item in nsmallest(_PER_STAGE, items, rank)]
        best.sort(key=lambda item: (-item.support, item.id))
        numbers = self.skill_numbers
        rows = [
            (
                item.difficulty,
                item.ceiling,
                self.cost(item.id) * self._doubt(item.id),
                len(item.skills),
            )
            for item in best
        ]
        links = [
            (numbers.setdefault(name, len(numbers)), item.gains[place], item.needs[place])
            for item in best
            for place, name in enumerate(item.skills, 1)
        ]
        return SkillTrainings([item.id for item in best], np.array(rows), np.array(links))
