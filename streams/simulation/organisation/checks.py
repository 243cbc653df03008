"""Check questions, and the hidden ability with which a learner answers them.

P(correct) = guess + (1 - guess) * sigmoid(discrimination * (ability in the skill - difficulty))
"""

from math import exp
from random import Random
from typing import NamedTuple

from streams.simulation.organisation.catalog import LEVELS, Catalog, Training

_DIFFICULTY_OF_LEVEL = (-0.4, 0.5, 1.3)
_GUESS = 0.1


class Question(NamedTuple):
    number: int
    skill: str
    difficulty: float
    discrimination: float
    # A question in two parts can earn half marks.
    parts: int

    @property
    def id(self) -> str:
        return f"Q{self.number + 1:04d}"


class QuestionBank:
    def __init__(self, catalog: Catalog, rng: Random) -> None:
        self.questions: list[Question] = []
        self._by_topic: dict[tuple[str, int], list[Question]] = {}
        per_level = 3 + len(catalog.trainings) // 1000
        for skill in sorted({skill for t in catalog.trainings for skill in t.skills}):
            for level in range(len(LEVELS)):
                questions = [
                    Question(
                        len(self.questions) + offset,
                        skill,
                        difficulty=rng.gauss(_DIFFICULTY_OF_LEVEL[level], 0.5),
                        discrimination=rng.uniform(0.8, 1.8),
                        parts=2 if rng.random() < 0.15 else 1,
                    )
                    for offset in range(per_level)
                ]
                self._by_topic[skill, level] = questions
                self.questions += questions

    def about(self, training: Training, count: int, rng: Random) -> list[Question]:
        return rng.sample(self._by_topic[rng.choice(training.skills), training.level], count)


class Ability:
    """A general aptitude, and for each skill a head start and what study has added."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        self._aptitude = rng.gauss(-0.2, 0.7)
        self._skills: dict[str, float] = {}

    def study(self, training: Training, fraction: float) -> None:
        for rank, skill in enumerate(training.skills):
            ability = self._in(skill)
            # A training far above or below the learner teaches less.
            fit = exp(-((ability - _DIFFICULTY_OF_LEVEL[training.level]) ** 2) / 4)
            gain = fraction * fit * self._rng.uniform(0.5, 1.3) / (rank + 1)
            self._skills[skill] = ability + gain

    def answer(self, question: Question) -> float:
        margin = question.discrimination * (self._in(question.skill) - question.difficulty)
        chance = _GUESS + (1 - _GUESS) / (1 + exp(-margin))
        return sum(self._rng.random() < chance for _ in range(question.parts)) / question.parts

    def _in(self, skill: str) -> float:
        if skill not in self._skills:
            self._skills[skill] = self._rng.gauss(self._aptitude, 0.6)
        return self._skills[skill]
