"""Next-training lists: candidates and scores, then business rules, then reasons."""

from collections.abc import Sequence
from itertools import islice, repeat

from trainrec_state.fallback import Fallback
from trainrec_state.histories import Histories
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.methods.protocol import Method
from trainrec_state.reasons import explain
from trainrec_state.rules import Pick, Standing
from trainrec_state.store.sent import Entry

# The rules may strike out or merge candidates, so a method is asked for this many more.
_SPARE_CANDIDATES = 5


def pick_lists(
    method: Method, fallback: Fallback, standings: Sequence[Standing], length: int
) -> list[list[Pick]]:
    learners = [standing.learner for standing in standings]
    dismissed = max((len(learner.dismissed) for learner in learners), default=0)
    limit = length + _SPARE_CANDIDATES
    lists = _pick(method, fallback, standings, length, limit)
    # Asking again for those who dismissed much keeps a list the same in any batch.
    if dismissed > _SPARE_CANDIDATES // 2:
        for place, learner in enumerate(learners):
            if len(learner.dismissed) > _SPARE_CANDIDATES // 2:
                deeper = limit + min(len(learner.dismissed), 200)
                (lists[place],) = _pick(method, fallback, [standings[place]], length, deeper)
    return lists


def _pick(
    method: Method, fallback: Fallback, standings: Sequence[Standing], length: int, limit: int
) -> list[list[Pick]]:
    ranking = method.rank(Histories.of([standing.learner for standing in standings]), limit)
    lists = []
    for standing, found, trainings, scores, evidence, sources in zip(
        standings,
        (ranking.trainings != 0).sum(axis=1).tolist(),
        ranking.trainings.tolist(),
        ranking.scores.astype(float).round(4).tolist(),
        ranking.evidence.tolist(),
        ranking.sources.tolist(),
        strict=True,
    ):
        picks = standing.list_head(length)
        ranked = zip(trainings, scores, evidence, sources, repeat(False))
        standing.offer(picks, islice(ranked, found), length)
        if len(picks) < length:
            standing.offer(picks, fallback.candidates(standing.learner.project), length)
        lists.append(list(picks.values()))
    return lists


def describe_lists(
    knowledge: Knowledge, learners: Sequence[Learner], lists: Sequence[Sequence[Pick]]
) -> list[list[Entry]]:
    reasons = iter(explain(knowledge, learners, lists))
    ids, training_of = knowledge.vocabulary.trainings.ids, knowledge.catalog.training
    described = []
    for picks in lists:
        entries = []
        for number, score, _, _, mandatory in picks:
            training_id = ids[number]
            training = training_of(training_id)
            title = training.title or training_id
            entries.append(Entry(training_id, title, training.url, score, next(reasons), mandatory))
        described.append(entries)
    return described
