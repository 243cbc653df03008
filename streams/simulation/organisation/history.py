"""Puts each learner's career on the calendar, with their answers, views, goals and dismissals."""

from enum import IntEnum
from itertools import pairwise
from math import log
from random import Random

import numpy as np

from streams.simulation.organisation.career import Career, Goal
from streams.simulation.organisation.checks import Ability, QuestionBank
from streams.simulation.organisation.company import Company
from streams.simulation.organisation.timeline import END, NEVER, WORKING_DAY, Timeline

_ANSWERS_QUESTIONS = 0.2
_VIEWS = 0.15
_DISMISSES = 0.02
_SECONDS_PER_QUESTION = 90
# Between two completions there is always time for the questions after one and before the next.
_LEAST_PAUSE = 1800


class Action(IntEnum):
    VIEW = 0
    DISMISSAL = 1
    GOAL = 2


class History:
    def __init__(self, learners: int, seed: int) -> None:
        self._rng = rng = Random(seed)
        self.company = Company(learners, rng)
        self.bank = QuestionBank(self.company.catalog, rng)
        self.roles: list[str] = []
        self.hired: list[int] = []
        self.goals: dict[int, Goal] = {}
        self.allocations = Timeline(4, times=2)  # start, end, learner, project
        self.completions = Timeline(3)  # at, learner, training
        self.answers = Timeline(4)  # at, learner, question, per cent
        self.actions = Timeline(5)  # at, learner, action, training, per cent
        longest = min(150, len(self.company.catalog.trainings) // 2)
        self._lengths = [min(_length((i + 0.5) / learners), longest) for i in range(learners)]
        rng.shuffle(self._lengths)

    def add_learner(self) -> None:
        rng, learner = self._rng, len(self.roles)
        career = Career(self.company, self._lengths[learner], rng)
        self.roles.append(career.role)
        times = _schedule(career, rng)
        self.hired.append(times[0])
        for at, training in zip(times[1:], career.trainings, strict=False):
            self.completions.add((at, learner, training.number))
        self._allocate(learner, career, times)
        if career.goal:
            self.goals[learner] = career.goal
            self.actions.add((_between(times, career.goal.step, 0.4), learner, Action.GOAL, 0, 0))
        answers, views = rng.random() < _ANSWERS_QUESTIONS, rng.random() < _VIEWS
        if answers or views:
            self._study(learner, career, times, answers, views)
        if rng.random() < _DISMISSES and (unwanted := career.passing_fancy()):
            at = rng.randrange(times[1], END)
            self.actions.add((at, learner, Action.DISMISSAL, unwanted.number, 0))

    def last_seen(self) -> list[int]:
        """The time of each learner's last event."""
        latest = np.zeros(len(self.roles), np.intc)
        moves = self.allocations.unsorted()
        np.maximum.at(latest, moves[:, 2], moves[:, 0])
        for timeline in (self.completions, self.answers, self.actions):
            rows = timeline.unsorted()
            np.maximum.at(latest, rows[:, 1], rows[:, 0])
        times: list[int] = latest.tolist()
        return times

    def _allocate(self, learner: int, career: Career, times: list[int]) -> None:
        starts = [_between(times, step, 0.3) if step else times[0] for step in career.moves]
        spans = pairwise([*starts, NEVER])
        for (start, end), project in zip(spans, career.moves.values(), strict=True):
            self.allocations.add((start, end, learner, project.number))

    def _study(
        self, learner: int, career: Career, times: list[int], answers: bool, views: bool
    ) -> None:
        rng = self._rng
        ability = Ability(rng)
        for step, training in enumerate(career.trainings):
            if views and rng.random() < 0.25 and (dropped := career.passing_fancy()):
                seen = rng.randrange(5, 50)
                ability.study(dropped, seen / 100)
                at = _between(times, step, 0.5)
                self.actions.add((at, learner, Action.VIEW, dropped.number, seen))
            if answers and rng.random() < 0.5:
                [question] = self.bank.about(training, 1, rng)
                score = round(100 * ability.answer(question))
                self.answers.add((_between(times, step, 0.7), learner, question.number, score))
            if views and rng.random() < 0.5:
                at, seen = _between(times, step, 0.85), rng.randrange(20, 90)
                self.actions.add((at, learner, Action.VIEW, training.number, seen))
            if answers:
                ability.study(training, 1)
                at = times[step + 1]
                for question in self.bank.about(training, rng.randint(1, 3), rng):
                    at += _SECONDS_PER_QUESTION
                    score = round(100 * ability.answer(question))
                    self.answers.add((at, learner, question.number, score))


def _length(quantile: float) -> int:
    """Two, plus a Weibull variable that fits the mean, deviation and quartiles of the paper."""
    return 2 + int(5.45 * (-log(1 - quantile)) ** (1 / 0.77))


def _schedule(career: Career, rng: Random) -> list[int]:
    """When the learner was hired, when they completed each training, and the end of the log."""
    trainings = career.trainings
    least = [60 * training.minutes + _LEAST_PAUSE for training in trainings] + [_LEAST_PAUSE]
    pauses = [rng.expovariate(1) for _ in least]
    for step, (earlier, later) in enumerate(pairwise(trainings), 1):
        if step in career.moves:
            pauses[step] += 1
        elif earlier.sequel in (later, later.twin or later):
            pauses[step] *= 0.25
    # Those with long histories have mostly been here longer.
    spare = END - sum(least) - WORKING_DAY
    free = WORKING_DAY + spare * rng.random() ** (4 / (len(trainings) + 1))
    at = int(END - sum(least) - free)
    per_pause = free / sum(pauses)
    times = [at]
    for needed, pause in zip(least, pauses, strict=True):
        at += needed + int(pause * per_pause)
        times.append(at)
    return times


def _between(times: list[int], step: int, share: float) -> int:
    """A moment in the pause before the completion at `step`."""
    return times[step] + int(share * (times[step + 1] - times[step]))
