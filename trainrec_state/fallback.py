"""What to offer when a method has too little: the team's, the project's groups', the popular."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from trainrec_state.arrays import Flags, Ints
from trainrec_state.counts.definitions import POPULARITY, TEAM
from trainrec_state.knowledge import Knowledge
from trainrec_state.methods.protocol import Evidence
from trainrec_state.rules import Pick


class Fallback:
    """Lives for one batch, during which the counts stand still."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._teams: dict[int, list[int]] = {}
        self._groups: dict[int, set[int]] = {}
        self._in_groups: dict[int, Ints] = {}

    def candidates(self, project: int) -> Iterator[Pick]:
        if project:
            if project not in self._teams:
                self._teams[project] = self._team(project)
            for training in self._teams[project]:
                yield training, 0.0, Evidence.TEAM, 0, False
            if project not in self._in_groups:
                self._in_groups[project] = self._popular[self._suits(self._popular, project)]
            for training in self._in_groups[project]:
                yield int(training), 0.0, Evidence.PROJECT_GROUP, 0, False
        for training in self._popular:
            yield int(training), 0.0, Evidence.POPULAR, 0, False

    def groups(self, project: int) -> set[int]:
        if project not in self._groups:
            knowledge = self._knowledge
            named = knowledge.catalog.project(knowledge.vocabulary.projects.ids[project]).groups
            numbers = knowledge.traits.groups.numbers
            self._groups[project] = {numbers[name] for name in named if name in numbers}
        return self._groups[project]

    def _suits(self, trainings: Ints, project: int) -> Flags:
        wanted = np.zeros(len(self._knowledge.traits.groups), np.bool_)
        wanted[list(self.groups(project))] = True
        return wanted[self._knowledge.traits.group[trainings]]

    def _team(self, project: int) -> list[int]:
        """What the project's people have completed, with its own groups first."""
        cells = self._knowledge.counts[TEAM].row(project)
        trainings, id_rank = cells[:, 2], self._knowledge.traits.id_rank
        order = np.lexsort((id_rank[trainings], -cells[:, 3], ~self._suits(trainings, project)))
        ordered: list[int] = trainings[order].tolist()
        return ordered

    @cached_property
    def _popular(self) -> Ints:
        """Every training that is listed or that someone has completed, most completed first."""
        traits = self._knowledge.traits
        completions = self._knowledge.counts[POPULARITY].get(np.arange(len(traits.group)))[:, 0]
        trainings = np.flatnonzero(traits.available & (traits.listed | (completions > 0)))
        precedence = traits.id_rank[trainings] - completions[trainings] * np.int64(len(completions))
        return trainings[np.argsort(precedence)]
