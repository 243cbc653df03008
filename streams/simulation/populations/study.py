"""How simulated learners behave, whichever theory their minds follow."""

from collections.abc import Iterator
from random import Random
from statistics import fmean
from typing import Any, Protocol

from streams.simulation.populations.curriculum import START, Course, Curriculum
from trainrec_state.facts.fact import DAY, SECOND, Fact, Kind, as_details

# Newcomers arrive once every past learner has finished, and set their goal ten days later.
_ARRIVAL_DAY, _GOAL_DAY = 300, 310


class Mind(Protocol):
    levels: dict[str, float]

    def chance(self, question: str) -> float: ...
    def readiness(self, course: Course) -> float: ...
    def study(self, course: Course, fraction: float) -> None: ...
    def wait(self, days: float) -> None: ...


class Population(Protocol):
    """`gains` and `requires` are each training's planted g and h, by skill."""

    curriculum: Curriculum
    gains: dict[str, dict[str, float]]
    requires: dict[str, dict[str, float]]

    def mind(self, random: Random) -> Mind: ...


class Student:
    """Joins a track and sits a placement test. The same id and seed give the same person."""

    def __init__(self, population: Population, learner_id: str, seed: int, day: int = 0) -> None:
        self.id = learner_id
        self._curriculum = population.curriculum
        self._random = Random(f"student {seed} {learner_id}")
        self.mind = population.mind(Random(f"mind {seed} {learner_id}"))
        self.track = self._random.choice(list(self._curriculum.tracks))
        self.skills = self._curriculum.tracks[self.track]
        self.completed: set[str] = set()
        self.facts: list[Fact] = []
        self._now = START + (day or self._random.randrange(1, 200)) * DAY
        self._log(Kind.JOINED, self.track, details=as_details({"role": self.track}))
        self.sit_test(self.skills, 2)

    def answer(self, question: str) -> None:
        right = self._random.random() < self.mind.chance(question)
        self._log(Kind.ANSWERED, question, float(right), right)

    def sit_test(self, skills: tuple[str, ...], questions_each: int) -> None:
        for skill in skills:
            for question in self._random.sample(self._curriculum.questions[skill], questions_each):
                self.answer(question)

    def study(self, course: Course, fraction: float = 1.0) -> None:
        self.mind.study(course, fraction)
        if fraction < 1:
            self._log(Kind.VIEWED, course.id, fraction)
        else:
            self._log(Kind.COMPLETED, course.id)
            self.completed.add(course.id)

    def wait(self, days: int) -> None:
        self.mind.wait(days)
        self._now += days * DAY

    def study_unguided(self, rounds: int) -> None:
        """People lean to what is popular, good and at their level, and often take its quiz."""
        untried = list(self._curriculum.offered[self.track])
        for _ in range(rounds):
            self.wait(self._random.randint(1, 5))
            weights = [
                course.appeal * (0.2 + course.quality * self.mind.readiness(course))
                if self.completed.issuperset(course.prerequisites)
                else 0.0
                for course in untried
            ]
            course = self._random.choices(untried, weights)[0]
            untried.remove(course)
            finishes = self._random.random() < 0.75
            self.study(course, 1.0 if finishes else round(self._random.uniform(0.1, 0.9), 2))
            if self._random.random() < 0.7:
                self.sit_test(course.skills[:1], 3)

    def set_goal(self, day: int) -> None:
        self.wait(day - (self._now - START) // DAY)
        self._log(Kind.GOAL, "", skills=self.skills)

    def leave(self) -> None:
        self._log(Kind.DEACTIVATED, "")

    def exam_score(self) -> float:
        """The expected share right of all the track's questions."""
        questions = self._curriculum.questions
        return fmean(self.mind.chance(q) for skill in self.skills for q in questions[skill])

    def _log(self, kind: Kind, object_id: str, *values: Any, **fields: Any) -> None:
        self._now += 60 * SECOND
        self.facts.append(Fact(self._now, kind, object_id, self.id, "", *values, **fields))


def newcomer(population: Population, learner_id: str, seed: int) -> Student:
    """Has made two choices of their own, and now aims at the skills of their track."""
    student = Student(population, learner_id, seed, _ARRIVAL_DAY)
    student.study_unguided(2)
    student.set_goal(_GOAL_DAY)
    return student


def histories(population: Population, learners: int, seed: int) -> Iterator[list[Fact]]:
    """Past learners, who chose their own trainings, sat a final test and left."""
    random = Random(f"histories {seed}")
    for number in range(learners):
        student = Student(population, f"L{seed}-{number:06}", seed)
        student.study_unguided(random.randint(6, 16))
        student.sit_test(student.skills, 2)
        student.leave()
        yield student.facts
