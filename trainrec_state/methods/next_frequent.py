from trainrec_state.counts.definitions import PAIRS
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence, Method, Ranking


class NextFrequent(Method):
    """The trainings most often taken right after the learner's last one (paper, §4).

    score(b) = bigram(last, b). After the histories `a b`, `a b` and `a c`, a learner whose last
    training is `a` gets `b` with score 2, then `c` with score 1.
    """

    def rank(self, learners: Histories, limit: int) -> Ranking:
        last = learners.last()
        pairs = self.state.counts[PAIRS]
        trainings, scores = pairs.top(learners, self.state.columns, limit, first=last)
        return Ranking.of(trainings, scores, Evidence.NEXT, last)
