"""What the catalogue asks: retirements, validity, prerequisites and mandatory trainings."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import DAY
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.kernels import RETIRED, WORK_ROWS
from trainrec_state.store.state import State

# Lists of numbers, one after another: that of key i is `values[offsets[i]:offsets[i + 1]]`.
Packed = tuple[Ints, Ints]


class RuleArrays(NamedTuple):
    """The last two are the kernels' scratch space. Between calls `status` marks the retired."""

    validity: Ints
    prerequisites: Packed
    mandatory: Packed
    groups: Packed
    status: Ints
    work: Ints


class Rules:
    """The rules of one revision of the catalogue, by training number."""

    def __init__(self, state: State) -> None:
        catalog, vocabulary = state.catalog, state.vocabulary
        numbers = vocabulary.trainings.numbers
        self.revision = catalog.revision
        self.ids = vocabulary.trainings.ids
        self._project_ids = vocabulary.projects.ids
        self.retired: set[int] = set()
        self.validity: dict[int, int] = {}
        self.prerequisites: dict[int, list[int]] = {}
        for training_id, training in catalog.trainings.items():
            if training.retired:
                self.retired.add(numbers[training_id])
            if training.valid_for_days:
                self.validity[numbers[training_id]] = int(training.valid_for_days * DAY)
            if training.prerequisites:
                needed = [numbers[name] for name in training.prerequisites]
                self.prerequisites[numbers[training_id]] = needed
        self.mandatory = {
            vocabulary.projects.numbers[project_id]: [numbers[name] for name in project.mandatory]
            for project_id, project in catalog.projects.items()
            if project.mandatory
        }
        self._groups = {
            vocabulary.projects.numbers[project_id]: state.columns.groups.find(project.groups)
            for project_id, project in catalog.projects.items()
        }
        self._cycles = self._cut_cycles() if _has_cycle(self.prerequisites) else []
        self._arrays: RuleArrays | None = None

    @property
    def arrays(self) -> RuleArrays:
        """Made with room to spare, since trainings and projects appear between revisions."""
        trainings, projects = len(self.ids), len(self._project_ids)
        held = self._arrays
        if held is None or len(held.validity) < trainings or len(held.groups[0]) <= projects:
            trainings, projects = 2 * trainings, 2 * projects
            validity = np.zeros(trainings, np.int64)
            validity[list(self.validity)] = list(self.validity.values())
            status = np.zeros(trainings, np.int8)
            status[list(self.retired)] = RETIRED
            groups = {project: own[own != 0].tolist() for project, own in self._groups.items()}
            held = self._arrays = RuleArrays(
                validity,
                _packed(self.prerequisites, trainings),
                _packed(self.mandatory, projects),
                _packed(groups, projects),
                status,
                np.zeros((WORK_ROWS, trainings), np.int64),
            )
        return held

    def problems(self) -> list[str]:
        """What in the catalogue keeps the rules from working as its authors meant."""
        problems = [
            f"the prerequisites of {_some(self.ids[member] for member in cycle)} form a cycle; "
            "they are offered in any order until it is broken"
            for cycle in self._cycles
        ]
        problems += [
            f"{self.ids[training]} needs {self.ids[needed]}, which is retired; "
            "it is offered only to those who have that already"
            for training, prerequisites in self.prerequisites.items()
            for needed in prerequisites
            if needed in self.retired and training not in self.retired
        ]
        return sorted(problems)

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


def _packed(lists: Mapping[int, Sequence[int]], keys: int) -> Packed:
    lengths = np.zeros(keys + 1, np.int64)
    lengths[1:][list(lists)] = [len(values) for values in lists.values()]
    values = chain.from_iterable(lists[key] for key in sorted(lists))
    return np.cumsum(lengths), np.fromiter(values, np.int64)


def _some(names: Iterable[str], most: int = 8) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + more
