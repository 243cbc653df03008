"""Asking each method for lists, as the engine serves them, and scoring those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import process_time

import numpy as np

from streams.evaluation.next import intervals
from streams.evaluation.next.baselines import BASELINES
from streams.evaluation.next.results import SHORT_HISTORY, MethodResult, Scores
from trainrec_state.engine import Engine
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner, last_event_times
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists.building import build_lists
from trainrec_state.lists.fallback import Fallback
from trainrec_state.methods.replaceable import Replacements
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.outbox.outbox import LEARNERS_AT_ONCE
from trainrec_state.rules.entries import TRAINING

# Told what is about to be done.
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Question:
    """A learner as they stood at their last event, and the trainings that they took next."""

    learner: Learner
    hidden: list[str]


@dataclass
class _Answers:
    lists: list[Ints] = field(default_factory=list)
    # For each question: a hit, a relaxed hit, and the NDCG.
    marks: list[Floats] = field(default_factory=list)
    fit_seconds: float = 0.0
    list_seconds: float = 0.0


class Scoreboard:
    def __init__(self, methods: Sequence[str], length: int, trainings: int) -> None:
        self._answers = {name: _Answers() for name in methods}
        self._length = length
        self._trainings = trainings
        self._learners = Names()
        self._learner_of: list[int] = []
        self._short: list[bool] = []
        self._moved: list[bool] = []
        self.replaceable_pairs = 0

    def ask(
        self, engine: Engine, questions: Sequence[Question], progress: Progress = lambda _: None
    ) -> None:
        """Put the questions to every method, with the engine's rules and fallbacks."""
        state, recommender = engine.state, engine.recommender
        learners = [question.learner for question in questions]
        histories = Histories.of(learners)
        self._learner_of += [self._learners.add(question.learner.id) for question in questions]
        self._short += (histories.lengths <= SHORT_HISTORY).tolist()
        self._moved += (histories.changed_project() & (histories.lengths > 0)).tolist()
        eligibility = recommender.eligibility(learners, last_event_times(learners, engine.now()))
        replacements = Replacements(engine.model)
        self.replaceable_pairs = len(replacements)
        hidden = [question.hidden for question in questions]
        alike = [[other for one in own for other in replacements.of(one)] for own in hidden]
        wanted, accepted = (_lines(ids, state.vocabulary.trainings) for ids in (hidden, alike))
        gains = 1 / np.log2(2 + np.arange(self._length))
        ideal = np.cumsum(gains)[np.minimum([len(own) for own in hidden], self._length) - 1]

        for name, answers in self._answers.items():
            progress(name)
            started = process_time()
            method = BASELINES[name](state) if name in BASELINES else recommender.method(name)
            # Tables and compiled code load on first use, which is no part of a list's time.
            method.rank(histories.select(slice(1)), 1)
            fitted = process_time()
            lists, fallback = (
                np.zeros((len(questions), self._length), np.int32),
                Fallback(state),
            )
            for start in range(0, len(questions), LEARNERS_AT_ONCE):
                lines = np.arange(start, min(start + LEARNERS_AT_ONCE, len(questions)))
                entries = build_lists(method, fallback, eligibility.select(lines), self._length)
                lists[lines] = entries[..., TRAINING]
            answers.fit_seconds += fitted - started
            answers.list_seconds += process_time() - fitted
            found, replaced = _held(lists, wanted), _held(lists, accepted)
            marks = found.any(axis=1), (found | replaced).any(axis=1), found @ gains / ideal
            answers.lists.append(lists)
            answers.marks.append(np.column_stack(marks))

    def results(self) -> list[MethodResult]:
        """Best first, by hit rate and then by NDCG."""
        learners = np.array(self._learner_of)
        slices = {
            "all": np.ones(len(learners), np.bool_),
            "short_history": np.array(self._short),
            "after_project_change": np.array(self._moved),
        }
        marks = {name: np.concatenate(answers.marks) for name, answers in self._answers.items()}
        order = sorted(marks, key=lambda name: (*-marks[name].mean(axis=0)[[0, 2]], name))
        best = {
            title: max((marks[name][which, 0] for name in order), key=np.sum)
            for title, which in slices.items()
        }
        results = []
        for name in order:
            answers = self._answers[name]
            lists = np.concatenate(answers.lists)
            scores = {
                title: self._scores(marks[name][which], best[title], lists[which], learners[which])
                for title, which in slices.items()
                if which.any()
            }
            each = round(1e6 * answers.list_seconds / len(learners), 1)
            results.append(MethodResult(name, scores, round(answers.fit_seconds, 3), each))
        return results

    def _scores(self, marks: Floats, best: Floats, lists: Ints, learners: Ints) -> Scores:
        hit_rate, relaxed, ndcg = (intervals.mean_share(column, learners) for column in marks.T)
        coverage = intervals.coverage(lists, learners, self._trainings)
        behind = intervals.mean_difference(best - marks[:, 0], learners)
        return Scores(len(learners), hit_rate, relaxed, ndcg, coverage, behind)


def _lines(ids: Sequence[Sequence[str]], trainings: Names) -> Ints:
    lines = np.zeros((len(ids), max(map(len, ids))), np.int32)
    for line, own in zip(lines, ids, strict=True):
        line[: len(own)] = trainings.find(own)
    return lines


def _held(lists: Ints, wanted: Ints) -> Flags:
    held: Flags = (lists[:, :, None] == wanted[:, None, :]).any(axis=2) & (lists != 0)
    return held
