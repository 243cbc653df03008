import numpy as np

from trainrec_state.counts.definitions import PAIRS, Definition, Steps, cells
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.merging import in_turn, one_after_another
from trainrec_state.methods.next_frequent import NextFrequent
from trainrec_state.methods.protocol import Evidence, Ranking
from trainrec_state.numeric.arrays import Ints


def _group_transitions(steps: Steps) -> Ints:
    return cells(steps.groups[steps.training], steps.groups[steps.earlier(1)])


GROUP_TRANSITIONS = Definition(
    "group_transitions", ("", "", ""), 1, _group_transitions, uses_groups=True
)


class GroupTransition(NextFrequent):
    """NF-TG-Transition: Next-Frequent in turn with one training from each likely group (§4).

    If Java trainings are most often followed by Java, then Web, a learner who has just finished one
    gets its most frequent successor in Java in second place, and the one in Web in fourth.
    """

    def rank(self, learners: Histories, limit: int) -> Ranking:
        lists = [super().rank(learners, limit)]
        columns, pairs, last = self.state.columns, self.state.counts[PAIRS], learners.last()
        entries = [
            Ranking.of(
                *pairs.top(learners, columns, 1, np.where(group != 0, last, 0), group=group),
                Evidence.NEXT,
                last,
            )
            for group in self._likely_groups(columns.group[last], limit // 2).T
            if group.any()
        ]
        if entries:
            lists.append(one_after_another(entries, len(entries)))
        return in_turn(lists, limit)

    def _likely_groups(self, groups: Ints, limit: int) -> Ints:
        """A line for each group: those that most often follow it, padded with 0."""
        table, names = self.state.counts[GROUP_TRANSITIONS], self.state.columns.groups.ids
        distinct, line_of = np.unique(groups, return_inverse=True)
        likely = np.zeros((len(distinct), limit), np.int32)
        for line, group in zip(likely, distinct, strict=True):
            edges = sorted((-count, names[to], to) for *_, to, count in table.row(group).tolist())
            line[: len(edges)] = [to for *_, to in edges[:limit]]
        return likely[line_of]
