"""The catalogue as the ranker reads it: each training's traits, and lists that act as tables."""

from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from functools import lru_cache

import numpy as np

from trainrec_state.counts.definitions import ENDS, FOLLOWED, OPENED, POPULARITY, cells
from trainrec_state.counts.table import Table
from trainrec_state.methods.ranker.kernels import SHARE
from trainrec_state.methods.ranker.leaders import LOW
from trainrec_state.methods.ranker.texts import Texts, Wordings
from trainrec_state.methods.ranker.trends import Trend, Trends
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.store.state import State

PROJECT_GROUPS = 6
ALIKE = 12
TRENDING = 48
# A listing holds a fraction as a count of so many parts.
PARTS = 1 << 12
_LEAST_LIKENESS = 0.1
_KINSHIP_OF_A_GROUP = 0.3
_VOTES_OF_TRENDS = np.array([0.1, 0.2, 0.2, 0.15, 0.15, 0.2])[:, None]


class Trait(IntEnum):
    """The first six are shares of those `Trend`s. NEXT and the five after it are by id."""

    DAY, DAYS, WEEKS, MONTHS, BEGUN_DAYS, BEGUN_WEEKS, AGE = range(7)
    TAKERS, SHARE, TAKEN_FIRST, TAKEN_LAST = range(7, 11)
    GROUP, CHANNEL, PREREQUISITE, HAS_PREREQUISITE, PLACE, SHARE_OF_PLACES = range(11, 17)
    NEXT, SECOND_NEXT, THIRD_NEXT, PREVIOUS, SECOND_PREVIOUS, THIRD_PREVIOUS = range(17, 23)
    # A candidate's place by votes. It differs with the shortlist, so `traits` has no column for it.
    STANDING = 23


_NEIGHBOURS = np.array([1, 2, 3, -1, -2, -3])


class Listing(Enum):
    """Tables that are worked out here, with rows by group, by training, by project, and one row."""

    TAKERS_IN_GROUP, ALIKE, MANDATORY, TRENDING = auto(), auto(), auto(), auto()


class CatalogIndex:
    """Call `follow` before each use. It redoes only what the latest events have outdated."""

    def __init__(self, state: State) -> None:
        self._state, self._trends = state, Trends(state)
        self._id_lengths: Ints = np.zeros(0, np.int64)
        self._catalog_as_of: tuple[int, ...] = ()
        self._projects_as_of: tuple[int, ...] = ()
        self._counts_as_of = -1
        self.trends: Floats = np.zeros(0)
        self._texts: Texts | None = None
        self._kinship = lru_cache(64)(self._work_out_kinship)
        self.kinship = lru_cache(1)(self._kinships)
        self.listings = {listing: Table(1) for listing in Listing}

    def follow(self) -> None:
        state = self._state
        size, revision = len(state.columns.group), state.catalog.revision
        if size != len(self._id_lengths):
            self._take_in_new_ids(size)
        if self._catalog_as_of[:1] != (revision,):
            self._read_prerequisites()
            self._read_publication()
            self._texts_are_current = False
        if self._catalog_as_of != (revision, size):
            self._catalog_as_of = revision, size
            self._start_traits(size)
        if self._projects_as_of != (projects := (revision, len(state.vocabulary.projects))):
            self._projects_as_of = projects
            self._read_projects()
        if self._counts_as_of != state.counts.revision:
            self._counts_as_of = state.counts.revision
            self._read_popularity()

    @property
    def version(self) -> tuple[int, ...]:
        return *self._catalog_as_of, self._counts_as_of

    def turn_to(self, day: int) -> None:
        """Give the traits, `trends` and the trending list for the start of a day."""
        if (sums := self._trends.on(day)) is self.trends:
            return
        self.trends, id_rank = sums, self._state.columns.id_rank
        fading = sums[: Trait.AGE]
        # Whole numbers, so that the order of the trainings cannot sway a total.
        totals = (fading * PARTS).astype(np.int64).sum(axis=1, keepdims=True) / PARTS
        shares = fading / (totals + 1)
        self.traits[:, : Trait.AGE], self.traits[:, Trait.AGE] = SHARE * shares.T, sums[Trend.AGE]
        votes = ((shares * _VOTES_OF_TRENDS).sum(axis=0) * PARTS**2).astype(np.int64)
        best = np.argpartition((votes << 32) - id_rank, -min(TRENDING, len(votes)))[-TRENDING:]
        self.listings[Listing.TRENDING] = Table(1)
        self._list(Listing.TRENDING, best, 0, votes[best])

    def trainings_of(self, keys: Ints) -> Ints:
        """The trainings that sort keys stand for. A key whose lower half is `LOW` is none."""
        return self._by_id.take(LOW - (keys & LOW))

    def list_alike(self, trainings: Ints) -> None:
        """See that each has its row of those that read most like it, by likeness squared."""
        if not trainings.any():
            return
        texts, id_rank = self._current_texts(), self._state.columns.id_rank
        for training in set(trainings[trainings != 0].tolist()) - self._compared:
            self._compared.add(training)
            if training < texts.size and not texts.is_empty:
                likeness = texts.like(training)
                likeness[training] = 0
                near = np.flatnonzero(likeness >= _LEAST_LIKENESS)
                best = near[np.lexsort((id_rank[near], -likeness[near]))[:ALIKE]]
                self._list(Listing.ALIKE, best, training, np.rint(PARTS * likeness[best] ** 2))

    def published_since(self, time: int) -> int:
        """How many of `latest_published` were published then or later."""
        return int(np.searchsorted(self._publication_order, -time, "right"))

    def _list(
        self, listing: Listing, items: Ints, first: Ints | int, counts: Floats | Ints
    ) -> None:
        listed = cells(items[items != 0], first if isinstance(first, int) else first[items != 0])
        listed[:, 3] = counts[items != 0]
        self.listings[listing].add(listed)

    def _kinships(self, trainings: tuple[int, ...]) -> tuple[Floats, Flags]:
        """How strongly having taken each training suggests each of these, and whether any."""
        kinship = np.array([self._kinship(one) for one in trainings])
        return kinship.T.copy(), kinship.max(axis=0) > 0

    def _work_out_kinship(self, training: int) -> Floats:
        group, likeness = self._state.columns.group, self._current_texts().like(training)
        kinship = np.pad(likeness, (0, len(group) - len(likeness)))
        kinship[training] = 0
        if group[training]:
            kinship[(group != group[training]) & (group != 0)] = 0
        kinship[kinship < max(1.5 * _LEAST_LIKENESS, 0.6 * kinship.max())] = 0
        kinship += _KINSHIP_OF_A_GROUP * ((group == group[training]) & (group != 0))
        kinship[self._prerequisite[training]] += 1
        kinship[0] = 0
        return kinship

    def _current_texts(self) -> Texts:
        """Most lists need no text, so it is read only when one does."""
        if self._texts is None or not self._texts_are_current:
            state, self._texts_are_current = self._state, True
            ids = state.vocabulary.trainings.ids[: len(self._by_id)]
            wordings = Wordings.of(state.catalog, ids, self.latest_published)
            if self._texts is None or wordings != self._texts.wordings:
                self._texts, self._compared = Texts(wordings), set[int]()
                self.listings[Listing.ALIKE] = Table(1)
        return self._texts

    def _read_publication(self) -> None:
        state = self._state
        listed = np.flatnonzero(state.columns.listed)
        ids = state.vocabulary.trainings.ids
        self.published_at = np.zeros(len(self._by_id), np.int64)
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
        self._by_id: Ints = np.empty(size, np.int32)
        self._by_id[self._state.columns.id_rank] = np.arange(size)

    def _read_prerequisites(self) -> None:
        numbers = self._state.vocabulary.trainings.numbers
        self._prerequisite: Ints = np.zeros(len(self._by_id), np.int32)
        for name, training in self._state.catalog.trainings.items():
            if training.prerequisites:
                self._prerequisite[numbers[name]] = numbers[training.prerequisites[-1]]

    def _start_traits(self, size: int) -> None:
        """Those of the catalogue. The counts and the day then fill in theirs."""
        columns = self._state.columns
        self._prerequisite = np.pad(self._prerequisite, (0, size - len(self._prerequisite)))
        self.traits: Floats = np.zeros((size, Trait.STANDING), np.float32)
        self.traits[:, Trait.GROUP], self.traits[:, Trait.CHANNEL] = columns.group, columns.channel
        self.traits[:, Trait.PREREQUISITE] = self._prerequisite
        self.traits[:, Trait.HAS_PREREQUISITE] = self._prerequisite != 0
        self.popularity: Floats = np.zeros(size, np.float32)
        self.trends = np.zeros(0)
        self._known, self._counts_as_of = np.zeros(0, np.bool_), -1
        self.listings[Listing.TAKERS_IN_GROUP] = Table(1)
        self._kinship.cache_clear()
        self.kinship.cache_clear()

    def _read_projects(self) -> None:
        state = self._state
        projects = [state.catalog.project(name) for name in state.vocabulary.projects.ids]
        groups = state.columns.groups.numbers
        self.project_groups = _numbered([p.groups for p in projects], groups, PROJECT_GROUPS)
        owners = np.repeat(np.arange(len(projects)), [len(one.mandatory) for one in projects])
        mandatory = state.vocabulary.trainings.find(n for one in projects for n in one.mandatory)
        self.listings[Listing.MANDATORY] = Table(1)
        self.listings[Listing.MANDATORY].add(cells(mandatory, owners))

    def _read_popularity(self) -> None:
        counts, columns, traits = self._state.counts, self._state.columns, self.traits
        (takers,), ends = (counts[one].spread(len(traits)) for one in (POPULARITY, ENDS))
        changed = np.flatnonzero((takers != self.popularity) & (columns.group != 0))
        gained = takers[changed] - self.popularity[changed]
        self._list(Listing.TAKERS_IN_GROUP, changed, columns.group[changed], gained)
        self.popularity, self.with_history = takers.astype(np.float32), int(ends[OPENED].sum())
        traits[:, Trait.TAKERS] = self.popularity
        traits[:, Trait.SHARE] = self.popularity * np.float32(SHARE / (takers.sum() + 1))
        traits[:, Trait.TAKEN_FIRST] = ends[OPENED]
        traits[:, Trait.TAKEN_LAST] = takers - ends[FOLLOWED]
        # An id that only a withdrawn event named stays numbered, and must leave no trace.
        known = columns.listed | (takers > 0)
        if not np.array_equal(known, self._known):
            self._known = known
            self._order_by_id(self._by_id[known[self._by_id]])

    def _order_by_id(self, known: Ints) -> None:
        # Shorter ids first, so that 9 comes before 10.
        order = known[np.argsort(self._id_lengths[known], kind="stable")]
        self.places = len(order) + 1
        self.place = np.zeros(len(self._known), np.int32)
        self.place[order] = np.arange(1, self.places)
        self.beside: Ints = np.pad(order, 1).take(self.place[:, None] + _NEIGHBOURS, mode="clip")
        self.beside[self.place == 0] = 0
        self.traits[:, Trait.PLACE], self.traits[:, Trait.NEXT :] = self.place, self.beside
        self.traits[:, Trait.SHARE_OF_PLACES] = self.place / self.places


def _numbered(lists: Sequence[Sequence[str]], numbers: dict[str, int], width: int) -> Ints:
    """A line of numbers for each list of names, padded with 0."""
    lines = np.zeros((len(lists), width), np.int32)
    for line, names in enumerate(lists):
        if names:
            lines[line, : len(names)] = [numbers.get(name, 0) for name in names[:width]]
    return lines
