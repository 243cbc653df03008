"""The sample company's catalogue, roles and projects, sized for its number of learners."""

from collections import defaultdict
from dataclasses import dataclass
from random import Random

from streams.simulation.organisation.catalog import (
    Catalog,
    Group,
    Subjects,
    Training,
    build_catalog,
)
from streams.simulation.organisation.lottery import Lottery

PAPER_LEARNERS = 118_587
PAPER_TRAININGS = 5_019
PAPER_GROUPS = 45
_LEARNERS_PER_PROJECT = 30


@dataclass(slots=True, eq=False)
class Project:
    number: int
    groups: list[Group]
    mandatory: list[Training]
    # The series that people on this team tell each other to take.
    habits: list[Training]

    @property
    def id(self) -> str:
        return f"P{self.number + 1:04d}"


class Company:
    def __init__(self, learners: int, rng: Random) -> None:
        subjects = Subjects.load()
        scale = min(1, max(learners, 100) / PAPER_LEARNERS)
        self.catalog = catalog = build_catalog(
            subjects, round(PAPER_TRAININGS * scale**0.66), round(PAPER_GROUPS * scale**0.28), rng
        )
        self.taken: set[Training] = set()
        self._electives = [t for t in catalog.trainings if t not in catalog.compliance]
        self._untried = list(self._electives)
        self.popular_groups = _by_popularity(catalog.groups)
        self.groups_of_role = {
            name: _by_popularity(groups)
            for name, role in subjects.roles.items()
            if (groups := [group for group in catalog.groups if group.area in role.areas])
        }
        self.roles = Lottery((name, subjects.roles[name].share) for name in self.groups_of_role)
        self._groups_of_area = {
            area: _by_popularity([group for group in catalog.groups if group.area == area])
            for area in {group.area for group in catalog.groups}
        }
        count = max(6, learners // _LEARNERS_PER_PROJECT)
        self.projects = [self._project(number, rng) for number in range(count)]
        sizes = [(project, rng.lognormvariate(0, 0.7)) for project in self.projects]
        self.any_project = Lottery(sizes)
        using = defaultdict(list)
        for project, size in sizes:
            for group in project.groups:
                using[group].append((project, size))
        self._projects_using = {group: Lottery(sized) for group, sized in using.items()}

    def browse(self, rng: Random) -> Training:
        """Any training; while there are some that nobody has taken, one of those."""
        untried = self._untried
        while untried:
            index = rng.randrange(len(untried))
            if untried[index] not in self.taken:
                return untried[index]
            untried[index] = untried[-1]
            untried.pop()
        return rng.choice(self._electives)

    def project_using(self, group: Group, rng: Random) -> Project:
        return self._projects_using.get(group, self.any_project).draw(rng)

    def _project(self, number: int, rng: Random) -> Project:
        main = self.popular_groups.draw(rng)
        groups = [main, self._groups_of_area[main.area].draw(rng), self.popular_groups.draw(rng)]
        groups = list(dict.fromkeys(groups))
        habits = [rng.choice(groups).openers.draw(rng) for _ in range(4)]
        return Project(number, groups, _mandatory(self.catalog, main, rng), habits)


def _by_popularity(groups: list[Group]) -> Lottery[Group]:
    return Lottery((group, group.popularity) for group in groups)


def _mandatory(catalog: Catalog, main: Group, rng: Random) -> list[Training]:
    mandatory = []
    if rng.random() < 0.3:
        mandatory.append(rng.choice(catalog.compliance))
    if rng.random() < 0.5 and not (training := main.openers.draw(rng)).twin:
        mandatory.append(training)
    return mandatory
