"""For each skill, its best trainings and its questions. A plan reads nothing else."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Container
from functools import cached_property
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.vocabulary import Names
from trainrec_state.models.ability.items import Item, Items
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.paths.ability import kernels as k
from trainrec_state.paths.ability.teaching import Teaching

_PER_STAGE = 24
_QUESTIONS_TRIED = 40
# Every training costs some effort to start, however short it is.
_OVERHEAD_MINUTES = 1440.0
_USUAL_MINUTES = 60.0
# A training that seems to teach nothing may still be the only way up to the next level.
_LEAST_GAIN = 0.01


class SkillTrainings(NamedTuple):
    """The numbers of all courses that teach a skill, and the kernel's tables of the best."""

    teaching: Ints
    courses: Ints
    candidates: Floats
    links: Floats


class SkillIndex:
    def __init__(self, items: Items, teaching: Teaching, courses: Names) -> None:
        self._items, self._teaching, self._courses = items, teaching, courses
        self._by_skill: dict[str, SkillTrainings] = {}
        self.skill_numbers: dict[str, int] = {}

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

    def _stock(self, skill: str) -> SkillTrainings:
        def rank(item: Item) -> tuple[float, float, str]:
            return -self._gain(item, skill) / self.cost(item.id), -item.support, item.id

        catalog, by_stage = self._items.catalog, defaultdict(list)
        for course in self._teaching.courses(skill):
            if not catalog.trainings[course].retired:
                by_stage[catalog.stage(course)].append(self._items.training(course))
        best = [item for items in by_stage.values() for item in nsmallest(_PER_STAGE, items, rank)]
        best.sort(key=lambda item: (-item.support, item.id))
        links = [self._links(item, skill) for item in best]
        candidates = np.zeros((len(best), k.CANDIDATE_WIDTH))
        candidates[:, k.UNWATCHED] = 1
        candidates[:, : k.LINKS + 1] = [
            (catalog.stage(item.id), item.difficulty, item.ceiling, self.cost(item.id), len(own))
            for item, own in zip(best, links, strict=True)
        ]
        return SkillTrainings(
            np.sort(self._courses.find(self._teaching.courses(skill))),
            self._courses.find(item.id for item in best).astype(np.int64),
            candidates,
            np.array([link for own in links for link in own], np.float64),
        )

    def _links(self, item: Item, skill: str) -> list[tuple[int, float, float, bool]]:
        taught, numbers = {skill, *item.skills[: item.taught]}, self.skill_numbers
        needs = dict(zip(item.skills, item.needs[1:], strict=True))
        if skill not in item.skills[: item.taught]:
            needs = {skill: 1.0}
        return [
            (
                numbers.setdefault(name, len(numbers)),
                self._gain(item, name) if name in taught else 0.0,
                need,
                name in taught,
            )
            for name, need in needs.items()
        ]

    def _gain(self, item: Item, skill: str) -> float:
        """A skill that only the title or the group names has no gain of its own."""
        if skill not in item.skills[: item.taught]:
            return self._items.usual_gain(item.id)
        return max(item.gains[1 + item.skills.index(skill)], _LEAST_GAIN)
