"""The catalogue as the ranker reads it: neighbours by id and text, groups and projects' needs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.counts.kernels import CAPACITY, START, VERSION
from trainrec_state.methods.ranker import kernels
from trainrec_state.methods.ranker.texts import Texts, Wordings
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

PROJECT_GROUPS = 6
MANDATORY = 8
_GROUP_LEADERS = 10
ALIKE = 8
_LEAST_LIKENESS = 0.1
_KINSHIP_OF_A_GROUP = 0.3


class CatalogIndex:
    """Call `follow` before each use. It redoes only what the latest events have outdated."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._id_lengths: Ints = np.zeros(0, np.int64)
        self._known = np.zeros(0, np.bool_)
        self._projects_as_of: tuple[int, ...] = ()
        self._counts_as_of: tuple[int, ...] = ()
        self._revision = -1
        self.kinship = lru_cache(64)(self._kinship)
        self.prerequisite: Ints = np.zeros(0, np.int32)

    def follow(self) -> None:
        state = self._state
        size, revision = len(state.columns.group), state.catalog.revision
        if size != len(self._id_lengths):
            self._take_in_new_ids(size)
            self.kinship.cache_clear()
        if revision != self._revision:
            self._read_prerequisites()
            self._read_publication()
            self.kinship.cache_clear()
            self._read_texts(size)
            self._revision = revision
        if self._projects_as_of != (projects := (revision, len(state.vocabulary.projects))):
            self._projects_as_of = projects
            self._read_projects()
        table = state.counts[POPULARITY]
        row = table.rows[table.rows[:, CAPACITY].argmax()]
        if self._counts_as_of != (counts := (size, revision, row[VERSION])):
            self._counts_as_of = counts
            self._read_popularity(table.arena[row[START] : row[START] + row[CAPACITY]])

    def trainings_of(self, keys: Ints) -> Ints:
        """The trainings that sort keys stand for. A key of `kernels.LOW` is none."""
        return self.by_id.take(kernels.LOW - (keys & kernels.LOW))

    def beside(self, trainings: Ints, offsets: Ints) -> Ints:
        """The trainings at these offsets in the order of ids, or 0 where there are none."""
        places = self.place[trainings][:, None] + offsets
        return np.where(trainings[:, None], self._by_place.take(places, mode="clip"), 0)

    def alike(self, trainings: Ints) -> Ints:
        """For each training, those that read most like it, the nearest first and padded with 0."""
        if self.texts.is_empty:
            return np.zeros((len(trainings), ALIKE), np.int32)
        described = np.where(trainings < len(self._alike), trainings, 0)
        for training in set(described[self._alike[described, 0] < 0].tolist()):
            likeness = self.texts.like(training)
            likeness[training] = 0
            near = np.flatnonzero(likeness >= _LEAST_LIKENESS)
            best = near[np.lexsort((self._state.columns.id_rank[near], -likeness[near]))[:ALIKE]]
            self._alike[training] = 0
            self._alike[training, : len(best)] = best
        return self._alike[described]

    def published_since(self, time: int) -> int:
        """How many of `latest_published` were published then or later."""
        return int(np.searchsorted(self._publication_order, -time, "right"))

    def _kinship(self, training: int) -> Floats:
        """How strongly having taken each training suggests this one, whatever the counts say."""
        group, likeness = self._state.columns.group, self.texts.like(training)
        kinship = np.pad(likeness, (0, len(group) - len(likeness)))
        kinship[training] = 0
        if group[training]:
            kinship[(group != group[training]) & (group != 0)] = 0
        kinship[kinship < max(1.5 * _LEAST_LIKENESS, 0.6 * kinship.max())] = 0
        kinship += _KINSHIP_OF_A_GROUP * ((group == group[training]) & (group != 0))
        kinship[self.prerequisite[training]] += 1
        kinship[0] = 0
        return kinship

    def _read_texts(self, size: int) -> None:
        state = self._state
        ids = state.vocabulary.trainings.ids[:size]
        wordings = Wordings.of(state.catalog, ids, self.latest_published)
        if self._revision < 0 or wordings != self.texts.wordings:
            self.texts: Texts = Texts(wordings)
            self._alike = np.full((size, ALIKE), -1, np.int32)

    def _read_publication(self) -> None:
        state = self._state
        listed = np.flatnonzero(state.columns.listed)
        ids, self.published_at = state.vocabulary.trainings.ids, np.zeros(len(self.by_id), np.int64)
        self.published_at[listed] = [
            state.catalog.published_at(ids[one]) for one in listed.tolist()
        ]
        order = np.lexsort((state.columns.id_rank[listed], -self.published_at[listed]))
        self.latest_published = listed[order]
        self._publication_order = -self.published_at[self.latest_published]
        self.bulk_published_at = -self._publication_order[len(order) // 2] if len(order) else 0

    def _take_in_new_ids(self, size: int) -> None:
        new = self._state.vocabulary.trainings.ids[len(self._id_lengths) : size]
        self._id_lengths = np.append(self._id_lengths, [len(name) for name in new])
        self.prerequisite = np.pad(self.prerequisite, (0, len(new)))
        self.by_id: Ints = np.empty(size, np.int32)
        self.by_id[self._state.columns.id_rank] = np.arange(size)

    def _read_prerequisites(self) -> None:
        numbers = self._state.vocabulary.trainings.numbers
        self.prerequisite[:] = 0
        for name, training in self._state.catalog.trainings.items():
            if training.prerequisites:
                self.prerequisite[numbers[name]] = numbers[training.prerequisites[-1]]

    def _read_projects(self) -> None:
        state = self._state
        trainings, groups = state.vocabulary.trainings.numbers, state.columns.groups.numbers
        projects = [state.catalog.project(name) for name in state.vocabulary.projects.ids]
        self.project_groups = _numbered([p.groups for p in projects], groups, PROJECT_GROUPS)
        self.mandatory = _numbered([p.mandatory for p in projects], trainings, MANDATORY)

    def _read_popularity(self, cells: Ints) -> None:
        columns = self._state.columns
        self.popularity = np.zeros(len(columns.group), np.float32)
        keys = np.full((len(columns.groups), _GROUP_LEADERS), kernels.LOW, np.int64)
        kernels.read_popularity(cells, columns.group, columns.id_rank, self.popularity, keys)
        self.group_leaders, counts = self.trainings_of(keys), keys >> 32
        self.group_shares = counts / (counts.sum(axis=1, keepdims=True) + 1)
        # An id that only a withdrawn event named stays numbered, and must leave no trace.
        known = columns.listed | (self.popularity > 0)
        if not np.array_equal(known, self._known):
            self._known = known
            self._order_by_id(self.by_id[known[self.by_id]])

    def _order_by_id(self, known: Ints) -> None:
        # Shorter ids first, so that 9 comes before 10.
        order = known[np.argsort(self._id_lengths[known], kind="stable")]
        self._by_place = np.pad(order, 1)
        self.places = len(order) + 1
        self.place = np.zeros(len(self._known), np.int32)
        self.place[order] = np.arange(1, self.places)


def _numbered(lists: Sequence[Sequence[str]], numbers: dict[str, int], width: int) -> Ints:
    """A line of numbers for each list of names, padded with 0."""
    lines = np.zeros((len(lists), width), np.int32)
    for line, names in enumerate(lists):
        if names:
            lines[line, : len(names)] = [numbers.get(name, 0) for name in names[:width]]
    return lines
