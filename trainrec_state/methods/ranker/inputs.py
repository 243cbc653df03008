"""From learners to shortlists and the network's inputs. Serving and fitting both come this way."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trainrec_state.counts.definitions import ENDS, POPULARITY, Definition
from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker import kernels
from trainrec_state.methods.ranker.catalog_index import CatalogIndex, Listing, Trait
from trainrec_state.methods.ranker.kernels import CANDIDATES
from trainrec_state.methods.ranker.layout import KINDS, SOURCED, FeatureLayout
from trainrec_state.methods.ranker.leaders import MOST_KEPT_CELLS, Leaders
from trainrec_state.methods.ranker.network import squashed
from trainrec_state.methods.ranker.situation import ALIKE_LOOKBACK, RECENT, Situation
from trainrec_state.methods.ranker.tastes import Tastes
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

_LEARNERS_AT_ONCE = 2048
# Few enough that their features stay in the processor's cache.
_LISTS_AT_ONCE = 128
_NEIGHBOUR_VOTES = np.array([0.03, 0.012, 0.006, 0.008, 0.004, 0.002])
_EVIDENCE = np.array(KINDS, np.int32)


class Shortlists(NamedTuple):
    """`voted` has each learner's trainings by their votes, padded with 0. The first are candidates.

    `shared[learner, feature]` is squashed, and its last column is 1.
    """

    situation: Situation
    voted: Ints
    shared: Floats
    spans: Ints
    open_totals: Floats


class Inputs(NamedTuple):
    """For some `lines` of the shortlists, `each[line, feature, candidate]`, with sums squashed.

    Its first feature is the logarithm of the blend.
    """

    lines: slice
    candidates: Ints
    each: Floats
    shared: Floats
    context: Ints
    kinds: Ints
    cited: Ints

    def evidence(self, places: Ints) -> tuple[Ints, Ints]:
        """What adds most to the blend of these candidates, and its source."""
        lines = np.arange(len(places))[:, None]
        kinds = self.kinds.take(lines * CANDIDATES + places)
        claims = self.cited.take((lines * len(SOURCED) + kinds) * CANDIDATES + places, mode="clip")
        columns = np.where(kinds < len(SOURCED), claims & 255, RECENT[0])
        return _EVIDENCE.take(kinds), self.context.take(lines * self.context.shape[1] + columns)


class InputReader:
    """The counts must stand still from `situations` to the last use of what follows from them."""

    def __init__(
        self, state: State, layout: FeatureLayout, most_kept: int = MOST_KEPT_CELLS
    ) -> None:
        self._state, self._layout = state, layout
        self.index = CatalogIndex(state)
        read = [table for table in layout.reads if isinstance(table, Definition)]
        # What must be taken back to ask about the past. The counts by day need not be.
        self.tables = list(dict.fromkeys([POPULARITY, ENDS, *read]))
        self._leaders = Leaders(len(layout.probes), layout.most_leaders, most_kept)
        self.each_width = layout.blend.shape[1] + len(layout.fadings)
        self.shared_width = len(layout.shared) + len(layout.totalled) + 1

    def situations(self, learners: Histories) -> Iterator[tuple[Ints, Situation]]:
        """Some of the learners' lines at a time. Those who share a last training come together."""
        self.index.follow()
        days = learners.times(self._state.clock) // DAY
        order = np.argsort(
            (days << 32) + self._state.columns.id_rank[learners.last()], kind="stable"
        )
        for of_day in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
            for start in range(0, len(of_day), _LEARNERS_AT_ONCE):
                lines = of_day[start : start + _LEARNERS_AT_ONCE]
                yield lines, Situation(self._state, self.index, learners.select(lines))

    def shortlists(self, situation: Situation, length: int = CANDIDATES) -> Shortlists:
        layout, learners, columns = self._layout, situation.learners, situation.columns
        spans, leaders = self._find_leaders(situation), self._leaders
        keys = np.full((len(learners), max(length, CANDIDATES)), -1, np.int64)
        open_totals = np.zeros(spans.shape[:2], np.float32)
        kernels.nominate(
            spans,
            leaders.items,
            leaders.counts,
            layout.probes,
            layout.votes,
            situation.is_away + 2 * situation.just_joined,
            self.index.beside.take(situation.recent[0], axis=0),
            _NEIGHBOUR_VOTES,
            learners.starts,
            learners.ends,
            learners.training,
            columns.available,
            columns.id_rank,
            np.zeros(len(columns.id_rank)),
            np.zeros(len(columns.id_rank) + 1, np.int64),
            keys,
            open_totals,
        )
        keys.sort()
        voted = self.index.trainings_of(keys[:, ::-1])
        # All that could put one person's training on a newcomer's list is that person.
        voted[situation.is_new] *= self.index.popularity[voted[situation.is_new]] != 1
        shared = np.ones((self.shared_width, len(learners)), np.float32)
        shared[: len(layout.totalled)] = open_totals[:, layout.totalled].T
        for column, compute in enumerate(layout.shared, len(layout.totalled)):
            shared[column] = compute(situation)
        shared[:-1] = squashed(shared[:-1])
        return Shortlists(situation, voted, shared.T.copy(), spans, open_totals)

    def describe(self, shortlists: Shortlists, tastes: Tastes) -> Iterator[Inputs]:
        layout, leaders, index = self._layout, self._leaders, self.index
        situation, learners = shortlists.situation, shortlists.situation.learners
        marks, leader_at = (
            np.zeros(len(index.traits), np.uint8),
            np.zeros(1 + CANDIDATES, np.uint32),
        )
        own, parts = (np.zeros((n, CANDIDATES), np.float32) for n in (len(Trait), len(KINDS) + 1))
        own[Trait.STANDING] = np.arange(CANDIDATES)
        for start in range(0, len(learners), _LISTS_AT_ONCE):
            lines = slice(start, start + _LISTS_AT_ONCE)
            candidates = np.ascontiguousarray(shortlists.voted[lines, :CANDIDATES])
            context, size = situation.context[lines], len(candidates)
            each = np.zeros((size, self.each_width, CANDIDATES), np.float32)
            cited = np.zeros((size, len(SOURCED), CANDIDATES), np.int32)
            kinds = np.full(candidates.shape, KINDS.index(Evidence.POPULAR), np.int32)
            kernels.add_counts(
                shortlists.spans[lines],
                leaders.items,
                leaders.counts,
                layout.probes,
                layout.terms,
                layout.weights,
                context,
                shortlists.open_totals[lines],
                index.popularity,
                candidates,
                marks,
                leader_at,
                own[0],
                each,
                cited,
            )
            kernels.add_traits(
                index.traits,
                layout.trait_terms,
                layout.trait_weights,
                context,
                learners.starts[lines],
                learners.ends[lines],
                learners.training,
                candidates,
                marks,
                own,
                each,
                cited,
            )
            kernels.finish(
                layout.blend,
                layout.doubts,
                layout.kinds,
                situation.blend[lines],
                parts,
                each,
                cited,
                kinds,
            )
            log_blend = np.log(each[:, 0])
            each = squashed(each)
            each[:, 0] = log_blend
            latest, by_taste = situation.latest[:, lines].T, each[:, layout.blend.shape[1] :]
            tastes.likeness(layout.fadings, latest, candidates, by_taste)
            yield Inputs(lines, candidates, each, shortlists.shared[lines], context, kinds, cited)

    def _find_leaders(self, situation: Situation) -> Ints:
        context, counts, listings = situation.context, self._state.counts, self.index.listings
        if Listing.ALIKE in self._layout.reads:
            self.index.list_alike(situation.recent[:ALIKE_LOOKBACK])
        spans = np.zeros((len(context), len(self._layout.probes), 4), np.int32)
        self._leaders.begin(len(context), situation.columns.id_rank)
        for rows, (rule, probes) in self._layout.reads.items():
            table = listings[rows] if isinstance(rows, Listing) else counts[rows]
            self._leaders.find(table, rule, probes, context, spans)
        return spans
