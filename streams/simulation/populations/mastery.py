"""Learners who break T-BMIRT's assumptions.

A skill is at one of four tiers. A training lifts it by one tier or not at all, rarely before the
skills it builds on, and never past the training's own level. Answers slip and guess, and tiers
are forgotten.
"""

from random import Random

from streams.simulation.populations.curriculum import Course, Curriculum

_FORGETTING_PER_DAY = 0.003


class MasteryPopulation:
    def __init__(self, curriculum: Curriculum, seed: int) -> None:
        random = Random(f"mastery {seed}")
        self.curriculum = curriculum
        # The skill and tier that a question needs, and its chances of a guess and of a slip.
        self.questions = {
            question: (skill, 1 + place % 3, random.uniform(0.1, 0.3), random.uniform(0.05, 0.15))
            for skill, questions in curriculum.questions.items()
            for place, question in enumerate(questions)
        }
        self.gains: dict[str, dict[str, float]] = {}
        self.requires: dict[str, dict[str, float]] = {}
        for course in curriculum.courses.values():
            main, *side = course.skills
            lift = min(0.55 * course.quality, 0.95)
            self.gains[course.id] = {main: lift} | {
                s: lift * random.uniform(0.2, 0.7) for s in side
            }
            foundations = dict.fromkeys(curriculum.builds_on[main], 1.0)
            self.requires[course.id] = foundations | {main: course.stage - 0.5}

    def mind(self, random: Random) -> "MasteryMind":
        return MasteryMind(self, random)


class MasteryMind:
    def __init__(self, population: MasteryPopulation, random: Random) -> None:
        self._population, self._random = population, random
        self._builds_on = population.curriculum.builds_on
        experience = random.betavariate(2, 3)
        self.levels: dict[str, float] = {}
        for skill in self._builds_on:
            chance = experience * self._footing(skill)
            self.levels[skill] = sum(random.random() < chance for _ in range(3))

    def chance(self, question: str) -> float:
        skill, tier, guess, slip = self._population.questions[question]
        return 1 - slip if self.levels[skill] >= tier else guess

    def readiness(self, course: Course) -> float:
        return self._fit(course.skills[0], course.stage)

    def study(self, course: Course, fraction: float) -> None:
        for skill, lift in self._population.gains[course.id].items():
            if self._random.random() < fraction * lift * self._fit(skill, course.stage):
                self.levels[skill] += 1

    def wait(self, days: float) -> None:
        for skill, tier in self.levels.items():
            if self._random.random() < _FORGETTING_PER_DAY * days and tier:
                self.levels[skill] -= 1

    def _footing(self, skill: str) -> float:
        return 1.0 if all(self.levels[earlier] for earlier in self._builds_on[skill]) else 0.25

    def _fit(self, skill: str, stage: int) -> float:
        skipped = stage - 1 - int(self.levels[skill])
        return 0.0 if skipped < 0 else self._footing(skill) * 0.3**skipped
