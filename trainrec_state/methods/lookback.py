"""Sequence matching on two trainings (paper, §4).

The paper does not say what follows a pair that was never seen. Here a short list is filled up from
Next-Frequent.
"""

import numpy as np

from trainrec_state.counts.definitions import BIGRAM, PAIRS, TRIGRAMS
from trainrec_state.facts.histories import Histories, expand
from trainrec_state.methods.merging import in_turn, one_after_another
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.numeric.arrays import Ints


class Lookback(Method):
    """NF-Lookback(2): score(x) = trigram(one but last, last, x).

    After the histories `a b c`, `d b e` and `d b e`, a learner with `a b` gets `c`, then `e`.
    """

    def rank(self, learners: Histories, limit: int) -> Ranking:
        return self._backing_off(learners, limit, learners.last(2), learners.last())

    def _backing_off(self, learners: Histories, limit: int, earlier: Ints, last: Ints) -> Ranking:
        lists = self._trigrams(learners, limit, earlier, last), self._bigrams(learners, limit, last)
        return one_after_another(lists, limit)

    def _trigrams(
        self, learners: Histories, limit: int, earlier: Ints, last: Ints, group: Ints | int = -1
    ) -> Ranking:
        table, columns = self.state.counts[TRIGRAMS], self.state.columns
        top = table.top(learners, columns, limit, earlier, last, group=group)
        return Ranking.of(*top, Evidence.NEXT, last)

    def _bigrams(
        self, learners: Histories, limit: int, last: Ints, group: Ints | int = -1
    ) -> Ranking:
        top = self.state.counts[PAIRS].top(learners, self.state.columns, limit, last, group=group)
        return Ranking.of(*top, Evidence.NEXT, last)

    def _earlier(self, learners: Histories, back: int, *, same_group: bool) -> tuple[Ints, Ints]:
        """The owners and trainings before place `back` from the end, in or out of its group.

        Trainings with no group count as one group.
        """
        group = self.state.columns.group
        owners, steps = expand(learners.starts, np.maximum(learners.lengths - back, 0))
        trainings = learners.training[steps]
        wanted = (group[trainings] == group[learners.last(back)][owners]) == same_group
        return owners[wanted], trainings[wanted]


class LookbackUnion(Lookback):
    """NF-Lookback-U(2): NF-Lookback and Next-Frequent in turn."""

    def rank(self, learners: Histories, limit: int) -> Ranking:
        lists = self._matches(learners, limit), self._bigrams(learners, limit, learners.last())
        return in_turn(lists, limit)

    def _matches(self, learners: Histories, limit: int) -> Ranking:
        return self._trigrams(learners, limit, learners.last(2), learners.last())


class SkipGroupUnion(LookbackUnion):
    """NF-Lookback-SkipTG-U: the trigram starts at the latest training of another group, if any."""

    def _matches(self, learners: Histories, limit: int) -> Ranking:
        other = _last_of_each(len(learners), *self._earlier(learners, 1, same_group=False))
        earlier = np.where(other != 0, other, learners.last(2))
        return self._trigrams(learners, limit, earlier, learners.last())


class MatchGroup(LookbackUnion):
    """NF-Lookback-MatchTG: the trigram's three trainings are all in the last one's group."""

    def _matches(self, learners: Histories, limit: int) -> Ranking:
        earlier = _last_of_each(len(learners), *self._earlier(learners, 1, same_group=True))
        last = learners.last()
        return self._trigrams(learners, limit, earlier, last, self.state.columns.group[last])


class BiMax(Lookback):
    """NF-Lookback-BiMax: score(y) = trigram(x, last, y).

    x is the learner's earlier training in the last one's group with the highest bigram(x, last).
    """

    def rank(self, learners: Histories, limit: int) -> Ranking:
        return self._from(learners, limit, back=1)

    def _from(self, learners: Histories, limit: int, back: int) -> Ranking:
        anchor = learners.last(back)
        owners, trainings = self._earlier(learners, back, same_group=True)
        bigrams = self.state.counts[PAIRS].get(anchor[owners], trainings)[:, BIGRAM]
        order = np.lexsort((-self.state.columns.id_rank[trainings], bigrams, owners))
        earlier = _last_of_each(len(learners), owners[order], trainings[order])
        return self._backing_off(learners, limit, earlier, anchor)


class BiMaxUnion(BiMax):
    """NF-Lookback-BiMax-U: BiMax from the last training and from the one before it, in turn."""

    def rank(self, learners: Histories, limit: int) -> Ranking:
        return in_turn([self._from(learners, limit, back) for back in (1, 2)], limit)


def _last_of_each(size: int, owners: Ints, trainings: Ints) -> Ints:
    """Each owner's last training, or 0. The owners are in order."""
    result = np.zeros(size, np.int32)
    ends = np.flatnonzero(np.diff(owners, append=size))
    result[owners[ends]] = trainings[ends]
    return result
