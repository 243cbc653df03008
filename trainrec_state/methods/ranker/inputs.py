"""From learners to shortlists and the network's inputs. Serving and fitting both come this way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.ranker import kernels
from trainrec_state.methods.ranker.catalog_index import ALIKE, CatalogIndex
from trainrec_state.methods.ranker.layout import FeatureLayout, Label
from trainrec_state.methods.ranker.network import squash
from trainrec_state.methods.ranker.situation import Situation
from trainrec_state.methods.ranker.trends import Trends
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.store.state import State

CANDIDATES = 64
# A feature that is a share is scaled so that its logarithm bends at 1 in this many.
SHARE = 300
# Few enough that a batch's arrays stay in the processor's cache.
_LEARNERS_AT_ONCE = 256
# A batch holds the trends of each of its days, which may come to this many trainings in all.
_TRENDS_AT_ONCE = 1 << 20
_CACHED_ROWS = 8192
# How many leaders of a row get votes, and the weights of the first three counters that rank them.
_LEADER_RULES = {
    tables.PAIRS: (40, 4, 2, 1),
    tables.TOGETHER: (32, 2, 1, 0),
    tables.PAIRS_LATELY: (16, 2, 1, 0),
    tables.POPULARITY: (64, 1, 0, 0),
}
_PLAIN_LEADER_RULE = 24, 1, 0, 0
_NEIGHBOURS = np.array([1, 2, 3, -1, -2])
_NEIGHBOUR_VOTES = 0.01, 0.005, 0.003, 0.003, 0.002
_ALIKE_VOTES = 0.03 / np.arange(2, 2 + ALIKE)
_GROUP_VOTES = 0.05
# During a visit, and after it.
_TREND_VOTES = np.array([0.5, 3.0])
_MANDATORY_VOTES = 0.2
_LEAST_BLEND = 0.01

# Where each learner's rows lie, and the arena of each table.
_Rows = tuple[Ints, tuple[Ints, ...]]


@dataclass(frozen=True)
class Inputs:
    """`each[learner, feature, candidate]` and `shared[learner, feature]` are squashed features.

    Line 0 of `each` is the logarithm of the blend, and the last column of `shared` is 1.
    `cited[learner, candidate]` is the recent training that gave most of the evidence TOGETHER.
    """

    situation: Situation
    each: Floats
    shared: Floats
    cited: Ints


class InputReader:
    def __init__(self, state: State, layout: FeatureLayout) -> None:
        self._state = state
        self._layout = layout
        self.index, self._trends = CatalogIndex(state), Trends(state)
        self.tables = layout.tables
        leader_rules = [
            _LEADER_RULES.get(definition, _PLAIN_LEADER_RULE) for definition in layout.tables
        ]
        self._leader_rules = np.array(leader_rules, np.int64)
        slots = len(layout.tables), _CACHED_ROWS
        self._tags = np.zeros((*slots, 5), np.int64)
        self._leaders = np.zeros((*slots, self._leader_rules[:, 0].max(), 2), np.uint32)
        self._votes = np.zeros(0)
        self.each_width = layout.blend.shape[1]
        self.shared_width = len(layout.shared) + len(layout.totalled) + 1

    def read(self, learners: Histories, forced: int = 0) -> Iterator[tuple[Ints, Inputs]]:
        """Some of the learners' lines at a time, with their inputs. The counts must stand still.

        A `forced` training is on every shortlist.
        """
        self.index.follow()
        if len(self._votes) != len(self.index.by_id):
            self._votes = np.zeros(len(self.index.by_id))
        counted = [self._state.counts[definition] for definition in self._layout.tables]
        all_rows, arenas = tuple(t.rows for t in counted), tuple(t.arena for t in counted)
        for lines in self._batches(learners):
            situation = self.situation(learners.select(lines))
            located = np.zeros(
                (len(lines), len(self._layout.probes), all_rows[0].shape[1]), np.int32
            )
            kernels.locate(all_rows, self._layout.probes, situation.context, located)
            arrays = located, arenas
            open_totals = self._shortlist(situation, arrays)
            if forced:
                situation.candidates[~(situation.candidates == forced).any(axis=1), -1] = forced
            each, cited = self._describe_candidates(situation, arrays, open_totals)
            shared = self._describe_learners(situation, open_totals)
            yield lines, Inputs(situation, each, shared, cited)

    def situation(self, learners: Histories) -> Situation:
        self.index.follow()
        return Situation(self._state, self.index, self._trends, learners)

    def _batches(self, learners: Histories) -> Iterator[Ints]:
        days = learners.times(self._state.clock) // DAY
        order, size = np.argsort(days, kind="stable"), _LEARNERS_AT_ONCE
        if len(np.unique(days)) > (most_days := 1 + _TRENDS_AT_ONCE // len(self._votes)):
            size = min(size, most_days)
        return (order[start : start + size] for start in range(0, len(order), size))

    def _shortlist(self, situation: Situation, arrays: _Rows) -> Floats:
        layout, learners, columns = self._layout, situation.learners, situation.columns
        keys = np.full((len(learners), CANDIDATES), -1, np.int64)
        open_totals = np.zeros((len(learners), len(layout.probes)), np.float32)
        kernels.nominate(
            *arrays,
            self._leader_rules,
            self._tags,
            self._leaders,
            layout.probes,
            layout.votes,
            situation.is_away + 2 * situation.just_joined,
            *self._listed(situation),
            (learners.starts, learners.ends, learners.training),
            (columns.available, columns.id_rank, self.index.by_id),
            self._votes,
            keys,
            open_totals,
        )
        keys.sort()
        situation.candidates = candidates = self.index.trainings_of(keys[:, ::-1])
        # All that could put one person's training on a newcomer's list is that person.
        newcomers = np.flatnonzero(learners.lengths == 0)
        candidates[newcomers] *= self.index.popularity[candidates[newcomers]] != 1
        return open_totals

    def _listed(self, situation: Situation) -> tuple[Ints, Floats]:
        """The trainings that the catalogue and the trends put forward, and their votes."""
        index, last = self.index, situation.recent[:, 0]
        project = situation.learners.current_project
        groups = np.column_stack([situation.columns.group[last], index.project_groups[project]])
        groups = groups[:, groups.any(axis=0)]
        days, day_of = situation.days, situation.day_of
        trend_votes = _TREND_VOTES[situation.is_away.view(np.int8), None]
        parts = [
            (index.group_leaders[groups], _GROUP_VOTES * index.group_shares[groups]),
            (index.beside(last, _NEIGHBOURS), _NEIGHBOUR_VOTES),
            (index.alike(last), _ALIKE_VOTES),
            (index.mandatory[project], _MANDATORY_VOTES),
            (
                np.array([day.leaders for day in days])[day_of],
                np.array([day.votes for day in days])[day_of] * trend_votes,
            ),
        ]
        trainings = np.hstack([own.reshape(len(last), -1) for own, _ in parts])
        votes = [np.broadcast_to(votes, own.shape).reshape(len(last), -1) for own, votes in parts]
        return np.ascontiguousarray(trainings), np.ascontiguousarray(np.hstack(votes))

    def _describe_candidates(
        self, situation: Situation, arrays: _Rows, open_totals: Floats
    ) -> tuple[Floats, Ints]:
        layout, candidates, size = self._layout, situation.candidates, len(situation.candidates)
        labels = np.empty((size, len(Label), CANDIDATES), np.int32)
        labels[:, Label.ITSELF] = candidates
        labels[:, Label.GROUP] = situation.columns.group.take(candidates)
        labels[:, Label.CHANNEL] = situation.columns.channel.take(candidates)
        labels[:, Label.PREREQUISITE] = self.index.prerequisite.take(candidates)
        each = np.zeros((size, self.each_width, CANDIDATES), np.float32)
        cited = np.zeros(candidates.shape, np.int32)
        kernels.add_terms(
            *arrays,
            labels,
            self.index.popularity,
            layout.probes,
            layout.terms,
            layout.weights,
            situation.context,
            open_totals,
            candidates,
            each,
            cited,
        )
        for line, compute in layout.computed:
            each[:, line] = compute(situation)
        shares = each[:, layout.doubted] * (candidates != 0)[:, None]
        each[:, layout.doubted] = shares * (SHARE / (shares.sum(2, keepdims=True) + layout.doubts))
        blend = layout.blend[situation.blend, None]
        log_blend = np.log((blend @ each)[:, 0] + _LEAST_BLEND)
        squash(each)
        each[:, 0] = log_blend
        return each, cited

    def _describe_learners(self, situation: Situation, open_totals: Floats) -> Floats:
        layout = self._layout
        shared = np.zeros((len(open_totals), self.shared_width), np.float32)
        shared[:, : len(layout.totalled)] = open_totals[:, layout.totalled]
        for column, compute in enumerate(layout.shared, len(layout.totalled)):
            shared[:, column] = compute(situation)
        squash(shared)
        shared[:, -1] = 1
        return shared
