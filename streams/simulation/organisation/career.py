"""One learner's projects, and the trainings that they choose along the way."""

from enum import Enum, auto
from random import Random
from typing import NamedTuple

from streams.simulation.organisation.catalog import Training
from streams.simulation.organisation.company import Company, Project
from streams.simulation.organisation.lottery import Lottery


class _Motive(Enum):
    SAME_GROUP = auto()
    UNFINISHED_SERIES = auto()
    INTEREST = auto()
    ROLE = auto()
    PROJECT = auto()
    TEAM = auto()
    POPULARITY = auto()
    BROWSING = auto()


# These are set so that a company of the paper's size has the statistics of its §3 and §6.
_MOVES = 0.06
_STAFFED_FOR_LAST_GROUP = 0.3
_TAKES_MANDATORY = 0.5
_CONTINUES_SERIES = 0.4
_CONTINUES_SERIES_AFTER_MOVE = 0.155
_MOTIVES = Lottery(zip(_Motive, (9, 10, 16, 13, 20, 18, 12, 2), strict=True))
_MOTIVES_AFTER_MOVE = Lottery(zip(_Motive, (3, 3, 5, 5, 45, 33, 3, 1), strict=True))
_HAS_GOAL = 0.1


class Goal(NamedTuple):
    """Set before the completion at index `step`. It names a role, or else skills."""

    step: int
    role: str | None
    skills: list[str] | None


class Career:
    """`trainings` in order, and `moves`: the project joined before the completion at an index.

    A move at `len(trainings)` comes after the last completion.
    """

    def __init__(self, company: Company, length: int, rng: Random) -> None:
        self._company = company
        self._rng = rng
        self.role = company.roles.draw(rng)
        self._role_groups = company.groups_of_role[self.role]
        self._interests = [self._role_groups.draw(rng), company.popular_groups.draw(rng)]
        self.trainings: list[Training] = []
        self.moves: dict[int, Project] = {}
        self.goal: Goal | None = None
        self._covered: set[Training] = set()
        self._join(company.project_using(self._interests[0], rng))
        goal_step = rng.randrange(length) if rng.random() < _HAS_GOAL else None
        for step in range(length):
            if step == goal_step:
                self._set_goal(step)
            self._complete(self._choose(just_moved=step in self.moves))
            if rng.random() < _MOVES:
                self._move()

    def passing_fancy(self) -> Training | None:
        """A training that catches the learner's eye, but that they never complete."""
        training = self._wanted(_MOTIVES.draw(self._rng))
        return None if training in self._covered else training

    def _join(self, project: Project) -> None:
        self._project = self.moves[len(self.trainings)] = project
        self._owed = project.mandatory

    def _move(self) -> None:
        company, rng = self._company, self._rng
        if rng.random() < _STAFFED_FOR_LAST_GROUP:
            project = company.project_using(self.trainings[-1].group, rng)
        else:
            project = company.project_using(self._role_groups.draw(rng), rng)
        while project is self._project:
            project = company.any_project.draw(rng)
        self._join(project)

    def _set_goal(self, step: int) -> None:
        company, rng = self._company, self._rng
        role = company.roles.draw(rng)
        group = company.groups_of_role[role].draw(rng)
        self._interests[0] = group
        if role != self.role:
            self.goal = Goal(step, role, None)
        else:
            self.goal = Goal(step, None, rng.sample(group.skills, min(2, len(group.skills))))

    def _complete(self, training: Training) -> None:
        self.trainings.append(training)
        self._company.taken.add(training)
        self._covered.add(training)
        if training.twin:
            self._covered.add(training.twin)

    def _choose(self, just_moved: bool) -> Training:
        rng = self._rng
        wanted = None
        if self._owed:
            self._owed = [training for training in self._owed if training not in self._covered]
            if self._owed and rng.random() < _TAKES_MANDATORY:
                wanted = self._owed[0]
        continues = _CONTINUES_SERIES_AFTER_MOVE if just_moved else _CONTINUES_SERIES
        if not wanted and self.trainings and rng.random() < continues:
            wanted = self._first_open(self.trainings[-1])
        motives = _MOTIVES_AFTER_MOVE if just_moved else _MOTIVES
        while not wanted:
            wanted = self._first_open(self._wanted(motives.draw(rng)))
        while wanted.prerequisite and wanted.prerequisite not in self._covered:
            wanted = wanted.prerequisite
        return wanted.twin if wanted.twin and rng.random() < 0.5 else wanted

    def _first_open(self, training: Training | None) -> Training | None:
        while training and training in self._covered:
            training = training.sequel
        return training

    def _wanted(self, motive: _Motive) -> Training | None:
        rng = self._rng
        match motive:
            case _Motive.TEAM:
                return rng.choice(self._project.habits)
            case _Motive.UNFINISHED_SERIES:
                return rng.choice(self.trainings).sequel if self.trainings else None
            case _Motive.BROWSING:
                return self._company.browse(rng)
            case _Motive.SAME_GROUP:
                if not self.trainings or self.trainings[-1].valid_for_days:
                    return None
                group = self.trainings[-1].group
            case _Motive.PROJECT:
                group = rng.choice(self._project.groups)
            case _Motive.INTEREST:
                group = rng.choice(self._interests)
            case _Motive.ROLE:
                group = self._role_groups.draw(rng)
            case _Motive.POPULARITY:
                group = self._company.popular_groups.draw(rng)
        opener = group.openers.draw(rng)
        # Some know the basics already, and come in at the second part.
        return opener.sequel if opener.sequel and rng.random() < 0.15 else opener
