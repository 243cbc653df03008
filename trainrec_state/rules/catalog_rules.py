"""What the catalogue asks: retirements, validity, prerequisites, and the department's rules."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import DAY
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.experiments import Experiments
from trainrec_state.rules.kernels import WORK_ROWS
from trainrec_state.rules.offers import Offers
from trainrec_state.rules.packing import Packed, packed
from trainrec_state.rules.terms import Terms
from trainrec_state.store.state import State


class RuleArrays(NamedTuple):
    """The last two are the kernels' scratch space."""

    validity: Ints
    prerequisites: Packed
    groups: Packed
    status: Ints
    work: Ints


class Rules:
    """The rules of one revision of the catalogue, by course number."""

    def __init__(self, state: State) -> None:
        catalog, vocabulary = state.catalog, state.vocabulary
        numbers = vocabulary.trainings.numbers
        self._state, self.revision = state, catalog.revision
        self.ids, self.course = vocabulary.trainings.ids, vocabulary.course
        self.retired: set[int] = set()
        self.validity: dict[int, int] = {}
        self.prerequisites: dict[int, list[int]] = {}
        for key, training in catalog.trainings.items():
            if training.retired:
                self.retired.add(numbers[key])
            if training.valid_for_days:
                self.validity[numbers[key]] = max(int(training.valid_for_days * DAY), 1)
            if training.prerequisites:
                self.prerequisites[numbers[key]] = [numbers[one] for one in training.prerequisites]
        number_of_group = state.columns.groups.numbers.get
        self._groups = {
            vocabulary.projects.numbers[project_id]: [
                *filter(None, map(number_of_group, project.groups))
            ]
            for project_id, project in catalog.projects.items()
        }
        self.cycles = self._cut_cycles() if _has_cycle(self.prerequisites) else []
        self.terms = Terms(state, self.validity, self.retired)
        periods = [(one.starts_at, one.ends_at) for one in self.terms.rules]
        self.experiments = Experiments(catalog)
        periods += [(run.start, run.end) for run in self.experiments.runs]
        # The courses whose availability turns at each time. 0 stands for a rule or an experiment.
        self._turns = {time: {0} for period in [(0, 0), *periods] for time in period}
        for name, one in catalog.versions.items():
            for time in filter(None, (one.available_from, one.available_until)):
                self._turns.setdefault(time, set()).add(self.course(name))
        self._turning_points = sorted(self._turns)
        self._arrays: RuleArrays | None = None
        self._offers: tuple[tuple[int, int], Offers] | None = None

    @property
    def arrays(self) -> RuleArrays:
        """Made with room to spare, since trainings and projects appear between revisions."""
        trainings, projects = len(self.ids), len(self._state.vocabulary.projects)
        held = self._arrays
        if held is None or len(held.validity) < trainings or len(held.groups[0]) <= projects:
            trainings, projects = 2 * trainings, 2 * projects
            validity = np.zeros(trainings, np.int64)
            validity[list(self.validity)] = list(self.validity.values())
            held = self._arrays = RuleArrays(
                validity,
                packed(self.prerequisites, trainings),
                packed(self._groups, projects),
                np.zeros(trainings, np.int8),
                np.zeros((WORK_ROWS, trainings), np.int64),
            )
        return held

    def last_turn(self, now: int) -> int:
        """When a rule, an experiment or a training's availability last began or ended, or 0."""
        return self._turning_points[max(bisect_right(self._turning_points, now) - 1, 0)]

    def turned_courses(self, after: int, until: int) -> frozenset[str]:
        """Those that opened or closed in a period, and all that build on them.

        Empty if what turned may concern someone who was neither offered nor has started any.
        """
        first, last = (bisect_right(self._turning_points, time) for time in (after, until))
        found = {course for at in self._turning_points[first:last] for course in self._turns[at]}
        needed_by = defaultdict(list)
        for course, needed in self.prerequisites.items():
            for one in needed:
                needed_by[one].append(course)
        waiting = list(found)
        while waiting:
            new = set(needed_by[waiting.pop()]) - found
            found |= new
            waiting += new
        courses = frozenset(self.ids[course] for course in found)
        mandatory = (one for own in self._state.catalog.projects.values() for one in own.mandatory)
        put_first = chain([0], self.validity, *self.terms.courses)
        return (
            courses
            if found.isdisjoint(put_first) and courses.isdisjoint(mandatory)
            else frozenset()
        )

    def offers(self, now: int) -> Offers:
        key = self.last_turn(now), len(self.arrays.validity)
        if self._offers is None or self._offers[0] != key:
            self._offers = key, Offers(self._state, self.terms, self.terms.in_force(now), key[1])
        return self._offers[1]

    def _cut_cycles(self) -> list[list[int]]:
        """Drop the prerequisites that lie on a cycle, and return the trainings of each."""
        # SciPy is slow to import, and a sound catalogue does not need it.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        edges = np.array([(a, b) for a, needed in self.prerequisites.items() for b in needed])
        size = len(self.ids)
        graph = coo_array((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), (size, size))
        component = connected_components(graph.tocsr(), connection="strong")[1]
        cycles: dict[int, list[int]] = {}
        for training in np.unique(edges[component[edges[:, 0]] == component[edges[:, 1]], 0]):
            own = int(component[training])
            cycles.setdefault(own, []).append(training)
            needed = self.prerequisites[training]
            self.prerequisites[training] = [other for other in needed if component[other] != own]
        return list(cycles.values())


def _has_cycle(prerequisites: Mapping[int, Sequence[int]]) -> bool:
    try:
        TopologicalSorter(prerequisites).prepare()
    except CycleError:
        return True
    return False
