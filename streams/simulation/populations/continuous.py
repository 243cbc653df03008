"""Learners who follow the T-BMIRT equations to the letter."""

from math import exp, hypot, sqrt
from random import Random

from streams.simulation.populations.curriculum import Course, Curriculum

# The slides' θ and h are positive, so a typical newcomer starts here rather than at zero.
_NEWCOMER = 2.0
_DRIFT_PER_WEEK = 0.15


class ContinuousPopulation:
    def __init__(self, curriculum: Curriculum, seed: int) -> None:
        random = Random(f"continuous {seed}")
        self.curriculum = curriculum
        self.questions: dict[str, tuple[str, float, float]] = {}
        for skill, questions in curriculum.questions.items():
            typical = _NEWCOMER + random.gauss(0.8, 0.4)
            for question in questions:
                slope = random.lognormvariate(0, 0.25)
                self.questions[question] = (skill, slope, slope * random.gauss(typical, 0.7))
        self.gains: dict[str, dict[str, float]] = {}
        self.requires: dict[str, dict[str, float]] = {}
        for course in curriculum.courses.values():
            main, *side = course.skills
            gain = course.quality * (0.45, 0.6, 0.8)[course.stage - 1]
            self.gains[course.id] = {main: gain} | {
                s: gain * random.uniform(0.2, 0.7) for s in side
            }
            mix = {main: 1.0} | {s: random.uniform(0, 0.8) for s in curriculum.builds_on[main]}
            length = hypot(*mix.values())
            threshold = random.gauss((-1.2, 0.0, 1.0)[course.stage - 1], 0.4)
            size = max(_NEWCOMER * sum(mix.values()) / length + threshold, 0.1)
            self.requires[course.id] = {s: size * part / length for s, part in mix.items()}

    def mind(self, random: Random) -> "ContinuousMind":
        return ContinuousMind(self, random)


class ContinuousMind:
    def __init__(self, population: ContinuousPopulation, random: Random) -> None:
        self._population, self._random = population, random
        general = random.gauss(_NEWCOMER, 0.7)
        self.levels = {s: random.gauss(general, 0.8) for s in population.curriculum.builds_on}

    def chance(self, question: str) -> float:
        skill, slope, difficulty = self._population.questions[question]
        return 1 / (1 + exp(difficulty - slope * self.levels[skill]))

    def readiness(self, course: Course) -> float:
        requires = self._population.requires[course.id]
        size = hypot(*requires.values())
        projection = sum(self.levels[skill] * part for skill, part in requires.items()) / size
        return 1 / (1 + exp(size - projection))

    def study(self, course: Course, fraction: float) -> None:
        share = fraction * self.readiness(course)
        for skill, gain in self._population.gains[course.id].items():
            self.levels[skill] += share * gain

    def wait(self, days: float) -> None:
        deviation = _DRIFT_PER_WEEK * sqrt(days / 7)
        for skill in self.levels:
            self.levels[skill] += self._random.gauss(0, deviation)
