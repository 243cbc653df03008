"""What the network is told about each candidate, and about the learner."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from trainrec_state.arrays import Flags, Floats, Ints
from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import Definition
from trainrec_state.facts import SECOND
from trainrec_state.knowledge import Knowledge
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker import kernels
from trainrec_state.methods.ranker.candidates import RECENT, Shortlists, at_steps
from trainrec_state.methods.ranker.shelves import Shelves

_PAIR_ROWS = 8
# The network sees log(1 + x). Shares are scaled so that this bends at a share of 1 in 300.
_SHARE = np.float32(300)
_MINUTE = 60 * SECOND


@dataclass(frozen=True)
class Feature:
    """`evidence` is what it stands for in a reason, and `blend` its weight in the fixed blend."""

    group: str
    name: str
    evidence: Evidence | None = None
    blend: float = 0.0


class Description:
    """The features of some shortlists. All are 0 or more, and 0 where there is nothing to tell.

    `each` maps a feature to `[learner, candidate]`, and `shared` to `[learner]`.
    """

    def __init__(self, knowledge: Knowledge, shelves: Shelves, shortlists: Shortlists) -> None:
        self.each: dict[Feature, ArrayLike] = {}
        self.shared: dict[Feature, ArrayLike] = {}
        self._counts, self._traits, self._shelves = knowledge.counts, knowledge.traits, shelves
        self._lists = shortlists
        self._recent = shortlists.recent
        self._takers = shelves.popularity[self._recent]
        self._describe_learner()
        self._describe_popularity()
        self._describe_pairs()
        self._describe_trigrams()
        self._describe_together()
        self._describe_project()
        self._describe_role()
        self._describe_groups()
        self._describe_series()

    def _read(self, definition: Definition, first: Ints, second: Ints | int = 0) -> Floats:
        """The candidates' counts as `[learner, row, counter, candidate]`."""
        keys = np.empty((2, *first.shape), np.int32)
        keys[0], keys[1] = first, second
        table, trainings = self._counts[definition], self._lists.trainings
        counts = np.zeros((*first.shape, definition.width, trainings.shape[1]), np.float32)
        kernels.read_counts(table.rows, table.arena, keys, trainings, counts)
        return counts

    def _count_and_share(
        self, group: str, probe: str, counts: Floats, evidence: Evidence, blend: float
    ) -> None:
        total = self._lists.open_totals[probe]
        self.each[Feature(group, f"{probe} count", evidence)] = counts
        share = counts * (_SHARE / (total + kernels.DOUBT))[:, None]
        self.each[Feature(group, f"{probe} share", evidence, blend)] = share
        self.shared[Feature(group, f"{probe} total")] = total

    def _describe_learner(self) -> None:
        learners = self._lists.learners
        self.shared[Feature("history", "length")] = learners.lengths
        self.shared[Feature("history", "is new")] = learners.lengths == 0
        self.shared[Feature("history", "has one")] = learners.lengths == 1
        for back in range(3):
            self.shared[Feature("history", f"takers {back}")] = self._takers[:, back]
        at = at_steps(learners.at, self._lists.recent_steps)
        minutes = (at[:, :1] - at) / _MINUTE * (self._recent != 0)
        self.shared[Feature("timing", "last gap")] = minutes[:, 1]
        self.shared[Feature("timing", "last two gaps")] = minutes[:, 2]
        self.shared[Feature("timing", "sitting")] = ((minutes < 60) & (self._recent != 0)).sum(1)

    def _describe_popularity(self) -> None:
        popularity = self._shelves.popularity[self._lists.trainings]
        share = popularity * (_SHARE / (self._lists.open_totals["popular"] + 1))[:, None]
        self.each[Feature("popularity", "takers")] = popularity
        self.each[Feature("popularity", "share", Evidence.POPULAR, 0.05)] = share
        weekly = self._read(tables.WEEKLY, self._lists.week[:, None])[:, 0, 0]
        self._count_and_share("week", "week", weekly, Evidence.POPULAR, 0.1)

    def _describe_pairs(self) -> None:
        pairs = self._read(tables.PAIRS, self._recent[:, :_PAIR_ROWS])
        last = pairs[:, 0]
        self._count_and_share("pairs", "pairs 0", last[:, tables.BIGRAM], Evidence.NEXT, 1.0)
        self.each[Feature("pairs", "skipped", Evidence.TOGETHER)] = last[:, tables.SKIPPED]
        self.each[Feature("pairs", "inverse", Evidence.TOGETHER)] = last[:, tables.INVERSE]
        self.each[Feature("pairs", "in group", Evidence.SAME_GROUP)] = last[:, tables.IN_GROUP]
        weights = _decay(0.8, _PAIR_ROWS) * _SHARE / (self._takers[:, :_PAIR_ROWS] + 5)
        size, _, width, candidates = pairs.shape
        older = weights[:, None, 1:] @ pairs[:, 1:].reshape(size, _PAIR_ROWS - 1, -1)
        older = older.reshape(size, width, candidates)
        for name, counter, blend in (
            ("bigram", tables.BIGRAM, 0.3),
            ("skipped", tables.SKIPPED, 0.3),
            ("inverse", tables.INVERSE, 0.1),
            ("in group", tables.IN_GROUP, 0.1),
        ):
            self.each[Feature("older pairs", name, Evidence.TOGETHER, blend)] = older[:, counter]

    def _describe_trigrams(self) -> None:
        counts = self._read(tables.TRIGRAMS, self._recent[:, 1:2], self._recent[:, :1])[:, 0, 0]
        self._count_and_share("trigrams", "trigram", counts, Evidence.NEXT, 0.25)

    def _describe_together(self) -> None:
        together = self._read(tables.TOGETHER, self._recent)
        size, _, _, candidates = together.shape
        takers = self._takers + 5
        near, far = (_decay(rate, RECENT) * (self._recent != 0) for rate in (0.6, 0.92))
        near, far = (weight / (weight.sum(1, keepdims=True) + 1e-6) for weight in (near, far))
        self._together = together
        self._source_weights = (near + far) / takers
        weights = {
            "last": np.broadcast_to(_decay(0, RECENT), near.shape),
            "near share": near * _SHARE / takers,
            "far share": far * _SHARE / takers,
            "near count": near,
            "far count": far,
            "far cosine": far * 30 / np.sqrt(takers),
        }
        sums = np.stack(list(weights.values()), axis=1) @ together.reshape(size, RECENT, -1)
        sums = sums.reshape(size, len(weights), 2, candidates)
        for line, name in enumerate(weights):
            for side, counter in (("after", tables.AFTER), ("before", tables.BEFORE)):
                blend = 0.15 * (name == "near share")
                feature = Feature("together", f"{name} {side}", Evidence.TOGETHER, blend)
                self.each[feature] = sums[:, line, counter]

    def _describe_project(self) -> None:
        learners, trainings = self._lists.learners, self._lists.trainings
        project = learners.current_project
        for definition, probe in ((tables.TEAM, "team"), (tables.IN_PROJECT, "in project")):
            counts = self._read(definition, project[:, None])[:, 0, 0]
            self._count_and_share("project", probe, counts, Evidence.TEAM, 0.3)
        groups = self._shelves.project_groups[project]
        wanted = _matches(groups, self._traits.group[trainings]).any(axis=1)
        self.each[Feature("project", "its group", Evidence.PROJECT_GROUP, 0.5)] = wanted
        mandatory = _matches(self._shelves.mandatory[project], trainings).any(axis=1)
        self.each[Feature("project", "mandatory")] = mandatory
        here = _matches(at_steps(learners.project, self._lists.recent_steps), project[:, None])
        self.shared[Feature("project", "has one")] = project != 0
        self.shared[Feature("project", "just joined")] = learners.changed_project()
        self.shared[Feature("project", "trainings in it")] = here.sum(axis=(1, 2))

    def _describe_role(self) -> None:
        counts = self._read(tables.ROLE, self._lists.learners.current_role[:, None])[:, 0, 0]
        self._count_and_share("role", "role", counts, Evidence.ROLE, 0.1)

    def _describe_groups(self) -> None:
        traits, trainings, recent = self._traits, self._lists.trainings, self._recent
        for name, labels, evidence in (
            ("group", traits.group, Evidence.SAME_GROUP),
            ("channel", traits.channel, None),
        ):
            alike = _matches(labels[recent], labels[trainings]).astype(np.float32)
            self.each[Feature("catalogue", f"last {name}", evidence)] = alike[:, 0]
            self.each[Feature("catalogue", f"recent {name}", evidence)] = (
                _decay(0.85, RECENT) @ alike
            )
        self.each[Feature("catalogue", "stage")] = traits.stage[trainings]
        self.shared[Feature("catalogue", "last stage")] = traits.stage[recent[:, 0]]
        needed = self._shelves.prerequisite[trainings]
        met = _matches(recent, needed)
        self.each[Feature("catalogue", "has prerequisite")] = needed != 0
        self.each[Feature("catalogue", "needs last")] = met[:, 0]
        self.each[Feature("catalogue", "needs recent")] = met.any(axis=1)

    def _describe_series(self) -> None:
        place = self._shelves.place
        own, recent = place[self._lists.trainings], place[self._recent]
        ahead = (own - recent[:, :1]) * (recent[:, :1] != 0)
        nearness = 8 / np.maximum(np.abs(ahead), 1)
        self.each[Feature("series", "ahead", Evidence.SERIES, 0.2)] = nearness * (ahead > 0)
        self.each[Feature("series", "behind", Evidence.SERIES)] = nearness * (ahead < 0)
        self.each[Feature("series", "distance")] = np.abs(ahead)
        self.each[Feature("series", "place")] = own / self._shelves.size
        self.shared[Feature("series", "last place")] = recent[:, 0] / self._shelves.size
        self.shared[Feature("series", "latest place")] = recent.max(axis=1) / self._shelves.size
        step = (recent[:, 0] - recent[:, 1]) * (recent[:, 1] != 0)
        self.shared[Feature("series", "last stride")] = np.abs(step)
        self.shared[Feature("series", "went ahead")] = step > 0

    def sources(self, places: Ints, evidence: Ints) -> Ints:
        """For the candidates at these places, the recent training that gave the evidence most."""
        lines = np.arange(len(places))[:, None]
        counts = self._together[lines, :, :, places]
        support = (counts[..., 0] + counts[..., 1]) * self._source_weights[:, None, :]
        group = self._traits.group
        alike = group[self._lists.trainings[lines, places], None] == group[self._recent][:, None]
        back = np.select(
            [evidence == Evidence.TOGETHER, evidence == Evidence.SAME_GROUP],
            [support.argmax(axis=2), alike.argmax(axis=2)],
        )
        sources: Ints = self._recent[lines, back]
        return sources


def _decay(rate: float, length: int) -> Floats:
    return np.float32(rate) ** np.arange(length, dtype=np.float32)


def _matches(held: Ints, labels: Ints) -> Flags:
    """Whether `held[learner, i]` is `labels[learner, j]`, with 0 matching nothing."""
    same: Flags = np.where(held, held, -1)[:, :, None] == labels[:, None, :]
    return same
