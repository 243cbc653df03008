"""Any method, adapted to a learner who has just joined a project (paper, §6)."""

from typing import ClassVar

import numpy as np

from trainrec_state.counts.definitions import IN_PROJECT, Definition, Steps, cells
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.lookback import Lookback
from trainrec_state.methods.merging import in_turn, one_after_another
from trainrec_state.methods.next_frequent import NextFrequent
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Ints, Parameters
from trainrec_state.store.state import State

# Lenient trigrams are quadratic in the length of a run, so both kinds look back this far.
REACH = 10
_INFERRED_GROUPS = 2


def _recent(steps: Steps) -> tuple[Ints, Ints, Ints]:
    """For each step that enters a group: its training, and the earlier ones and their groups."""
    group = steps.groups[steps.training]
    index = np.flatnonzero((group != 0) & (group != steps.groups[steps.earlier(1)]))
    earlier = np.stack([steps.earlier(back)[index] for back in range(1, REACH + 1)])
    return steps.training[index], earlier, steps.groups[earlier]


def _lenient_bigrams(steps: Steps) -> Ints:
    """⟨a b⟩, either adjacent or with only a's group between them and b in another."""
    found = [cells(steps.training, steps.earlier(1))]
    training, earlier, groups = _recent(steps)
    for a in range(1, REACH):
        lenient = (groups[:a] == groups[a]).all(axis=0)
        found.append(cells(training[lenient], earlier[a, lenient]))
    return np.concatenate(found)


def _lenient_trigrams(steps: Steps) -> Ints:
    """⟨p q r⟩, either adjacent or with only p's and q's groups between them and r in another."""
    found = [cells(steps.training, steps.earlier(2), steps.earlier(1))]
    training, earlier, groups = _recent(steps)
    for p in range(2, REACH):
        for q in range(p):
            lenient = ((groups[:p] == groups[p]) | (groups[:p] == groups[q])).all(axis=0)
            lenient &= (groups[[p, q]] != steps.groups[training]).all(axis=0)
            found.append(cells(training[lenient], earlier[p, lenient], earlier[q, lenient]))
    return np.concatenate(found)


LENIENT_BIGRAMS = Definition(
    "lenient_bigrams", ("training", "", "training"), 1, _lenient_bigrams, uses_groups=True
)
LENIENT_TRIGRAMS = Definition(
    "lenient_trigrams", ("training", "training", "training"), 1, _lenient_trigrams, uses_groups=True
)


class ProjectChange(Method):
    """After a change, every other place goes to the new project's groups, each in its turn.

    A group offers its trainings with the most lenient n-grams from the learner's last `lookback`
    trainings. With the groups A and B, the list reads: A, base, B, base, A. Without a change it is
    the base method's. A subclass names the base.
    """

    base: ClassVar[type[Method]]
    lookback: ClassVar[int] = 1

    def __init__(self, name: str, state: State, model: Model) -> None:
        super().__init__(name, state, model)
        self._base = self.base(name, state, model)

    def fit(self) -> Parameters | None:
        return self._base.fit()

    def rank(self, learners: Histories, limit: int) -> Ranking:
        ranking = self._base.rank(learners, limit)
        moved = np.flatnonzero(learners.changed_project() & (learners.lengths > 0))
        movers = learners.select(moved)
        groups = self._groups(movers.current_project, limit)
        by_group = [self._in_group(movers, limit, group) for group in groups.T if group.any()]
        if not by_group:
            return ranking
        fields = [np.array(field) for field in vars(ranking).values()]
        usual = Ranking(*(field[moved] for field in fields))
        for_project = in_turn(by_group, limit)
        adapted = in_turn([for_project, usual], limit)
        helped = for_project.trainings[:, 0] != 0
        for field, values in zip(fields, vars(adapted).values(), strict=True):
            field[moved[helped]] = values[helped]
        return Ranking(*fields)

    def _in_group(self, learners: Histories, limit: int, group: Ints) -> Ranking:
        counts, columns = self.state.counts, self.state.columns
        last = np.where(group != 0, learners.last(), 0)
        tops = [counts[LENIENT_BIGRAMS].top(learners, columns, limit, last, group=group)]
        if self.lookback == 2:
            trigrams = counts[LENIENT_TRIGRAMS]
            tops.insert(
                0, trigrams.top(learners, columns, limit, learners.last(2), last, group=group)
            )
        lists = [Ranking.of(*top, Evidence.PROJECT_GROUP, last) for top in tops]
        return one_after_another(lists, limit)

    def _groups(self, projects: Ints, limit: int) -> Ints:
        """A line of groups for each project, padded with 0."""
        distinct, line_of = np.unique(projects, return_inverse=True)
        lines = np.zeros((len(distinct), limit), np.int32)
        for line, project in zip(lines, distinct, strict=True):
            groups = self._groups_of(project)[:limit]
            line[: len(groups)] = groups
        return lines[line_of]

    def _groups_of(self, project: int) -> list[int]:
        """The catalogue's groups for a project, or else those most studied during it."""
        state, names = self.state, self.state.columns.groups
        listed = state.catalog.project(state.vocabulary.projects.ids[project]).groups
        if listed:
            return [group for group in names.find(listed).tolist() if group]
        _, _, trainings, taken = state.counts[IN_PROJECT].row(project).T
        totals = np.bincount(state.columns.group[trainings], taken)
        studied = [group for group in np.flatnonzero(totals).tolist() if group]
        studied.sort(key=lambda group: (-totals[group], names.ids[group]))
        return studied[:_INFERRED_GROUPS]


class NextFrequentAfterChange(ProjectChange):
    """Next-Frequent-PC."""

    base = NextFrequent


class LookbackAfterChange(ProjectChange):
    """NF-Lookback-PC(2)."""

    base = Lookback
    lookback = 2
