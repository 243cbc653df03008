"""The catalogue as the ranker reads it: neighbours by id, groups and what projects ask for."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.arrays import Ints
from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.counts.kernels import CAPACITY, START, VERSION
from trainrec_state.knowledge import Knowledge
from trainrec_state.methods.ranker import kernels

GROUP_LEADERS = 10
_PROJECT_GROUPS = 6
_MANDATORY = 8


class Shelves:
    """Call `follow` before each use. It redoes only what the latest events have outdated."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._records_as_of: tuple[int, ...] = ()
        self._counts_as_of: tuple[int, ...] = ()
        self._known = np.zeros(0, np.bool_)

    def follow(self) -> None:
        knowledge = self._knowledge
        catalog = len(knowledge.traits.group), knowledge.catalog.revision
        if self._records_as_of != (records := (*catalog, len(knowledge.vocabulary.projects))):
            self._records_as_of = records
            self._read_records()
        table = knowledge.counts[POPULARITY]
        row = table.rows[table.rows[:, CAPACITY].argmax()]
        if self._counts_as_of != (counts := (*catalog, row[VERSION])):
            self._counts_as_of = counts
            self._read_popularity(table.arena[row[START] : row[START] + row[CAPACITY]])

    def beside(self, trainings: Ints, offsets: Ints) -> Ints:
        """The trainings at these offsets in the order of ids, or 0 where there are none."""
        places = self.place[trainings].astype(np.int64)[:, None] + offsets
        return np.where(trainings[:, None], self._by_place.take(places, mode="clip"), 0)

    def _read_popularity(self, cells: Ints) -> None:
        traits = self._knowledge.traits
        self.popularity = np.zeros(len(traits.group), np.float32)
        self.group_leaders = np.zeros((len(traits.groups), GROUP_LEADERS), np.int32)
        counts = np.zeros(self.group_leaders.shape)
        kernels.read_popularity(
            cells, traits.group, traits.id_rank, self.popularity, self.group_leaders, counts
        )
        self.group_shares = counts / (counts.sum(axis=1, keepdims=True) + 1)
        # An id that only a withdrawn event named stays numbered, and must leave no trace.
        known = self._listed | (self.popularity > 0)
        if not np.array_equal(known, self._known):
            self._known = known
            self._order_by_id(np.flatnonzero(known))

    def _order_by_id(self, known: Ints) -> None:
        # Shorter ids first, so that 9 comes before 10.
        keys = self._id_lengths[known] * len(self._known) + self._knowledge.traits.id_rank[known]
        order = known[np.argsort(keys)]
        self._by_place = np.pad(order, 1).astype(np.int32)
        self.size = len(order) + 1
        self.place = np.zeros(len(self._known), np.float32)
        self.place[order] = np.arange(1, len(order) + 1)

    def _read_records(self) -> None:
        knowledge = self._knowledge
        trainings, groups = knowledge.vocabulary.trainings.numbers, knowledge.traits.groups.numbers
        projects = [knowledge.catalog.project(name) for name in knowledge.vocabulary.projects.ids]
        self.project_groups = _numbered([p.groups for p in projects], groups, _PROJECT_GROUPS)
        self.mandatory = _numbered([p.mandatory for p in projects], trainings, _MANDATORY)
        ids = knowledge.vocabulary.trainings.ids
        self._id_lengths = np.fromiter(map(len, ids), np.int64, len(ids))
        self._listed = np.fromiter(map(knowledge.catalog.trainings.__contains__, ids), np.bool_)
        needs = {
            trainings[name]: trainings[training.prerequisites[-1]]
            for name, training in knowledge.catalog.trainings.items()
            if training.prerequisites
        }
        self.prerequisite = np.zeros(len(ids), np.int32)
        self.prerequisite[list(needs)] = list(needs.values())


def _numbered(lists: Sequence[Sequence[str]], numbers: dict[str, int], most: int) -> Ints:
    """A line of numbers for each list of names, padded with 0 and no wider than needed."""
    width = min(most, max(map(len, lists), default=0))
    lines = np.zeros((len(lists), width), np.int32)
    for line, names in zip(lines, lists, strict=True):
        line[: len(names)] = [numbers.get(name, 0) for name in names[:width]]
    return lines
