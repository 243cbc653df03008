"""Fitting the network from the state alone.

An example is a learner as they stood before one of their completions. It is described from counts
that lack that learner's whole fold, so the answer is not in its own features.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from more_itertools import chunked

from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import STEP
from trainrec_state.methods.ranker.descent import Descent, Examples, loss
from trainrec_state.methods.ranker.inputs import InputReader
from trainrec_state.numeric.arrays import Ints, Parameters
from trainrec_state.store.state import State

_FOLDS = 10
# With fewer completions than this the fixed blend serves.
LEAST_COMPLETIONS = 1000
_MOST_COMPLETIONS = 500_000
_MOST_QUESTIONS_PER_FOLD = 16_000
_QUESTIONS_PER_LEARNER = 4
_LEAST_QUESTIONS_PER_FOLD = 1000
_POOL = 8000
_WANTED_LISTS = 60_000
_MOST_PASSES = 3
_FIRST_STEP_WEIGHT = 0.1


@dataclass(frozen=True)
class _Fold:
    learners: Histories
    questions: Histories
    answers: Ints


def fit(state: State, reader: InputReader, rival: Parameters) -> Parameters | None:
    """New weights, if there is enough to learn from and they validate better than `rival`."""
    random = np.random.default_rng(0)
    samples = _sample_folds(state)
    if sum(int(learners.lengths.sum()) for learners in samples) < LEAST_COMPLETIONS:
        return None
    validation, *training = (_ask(learners, random) for learners in samples)
    asked = sum(len(fold.answers) for fold in training)
    passes = min(_MOST_PASSES, max(1, round(_WANTED_LISTS / max(asked, 1))))
    descent, begin = None, 0.0
    for pool, answered in _pools(state, reader, training):
        descent = descent or Descent(
            pool, random, round(passes * len(pool.answer) * asked / answered)
        )
        descent.learn(pool, passes, begin, answered / asked)
        begin = answered / asked
    if descent is None:
        return None
    weights = descent.weights()
    gain = sum(
        loss(rival, examples) - loss(weights, examples)
        for examples, _ in _examples(state, reader, validation)
    )
    return weights if gain > 0 else None


def _sample_folds(state: State) -> list[Histories]:
    """A learner's fold never changes, so no model has learned from those it is validated on."""
    chosen, folds, completions = [], [], 0
    for learners in chunked(state.learners.scan(), 2000):
        chosen += [learner for _, learner in learners]
        folds += [int.from_bytes(key[-4:]) % _FOLDS for key, _ in learners]
        completions += sum(len(learner.steps) for _, learner in learners) // STEP.itemsize
        if completions >= _MOST_COMPLETIONS:
            break
    sample, fold_of = Histories.of(chosen), np.array(folds, np.int64)
    return [sample.select(fold_of == fold) for fold in range(_FOLDS)]


def _ask(learners: Histories, random: np.random.Generator) -> _Fold:
    """Draw steps to predict. A learner's latest are likeliest: they are most like the next one."""
    owners, steps = learners.steps()
    weights = np.where(steps == learners.starts[owners], _FIRST_STEP_WEIGHT, 1)
    weights /= learners.ends[owners] - steps
    wanted = max(_LEAST_QUESTIONS_PER_FOLD, _QUESTIONS_PER_LEARNER * len(learners))
    drawn = np.argsort(random.exponential(size=len(steps)) / weights, kind="stable")
    drawn = np.sort(drawn[: min(wanted, _MOST_QUESTIONS_PER_FOLD)])
    questions = learners.before(owners[drawn], steps[drawn])
    return _Fold(learners, questions, learners.training[steps[drawn]])


def _examples(state: State, reader: InputReader, fold: _Fold) -> Iterator[tuple[Examples, int]]:
    """The shortlists that hold their answer, in pieces, each with how many questions it took."""
    done = 0
    with state.counts.without(fold.learners):
        for inputs in reader.read(fold.questions):
            candidates = inputs.situation.candidates
            these = slice(done, done := done + len(candidates))
            right = candidates == fold.answers[these, None]
            examples = Examples(inputs.each, inputs.shared, candidates != 0, right.argmax(axis=1))
            yield examples.select(right.any(axis=1)), len(candidates)


def _pools(state: State, reader: InputReader, folds: list[_Fold]) -> Iterator[tuple[Examples, int]]:
    """Examples in lots of bounded size, each with the number of questions used up so far."""
    pool, held, answered = None, 0, 0
    for fold in folds:
        for examples, size in _examples(state, reader, fold):
            if pool is None:
                pool = Examples._make(np.empty((_POOL, *a.shape[1:]), a.dtype) for a in examples)
            count = len(examples.answer)
            if held + count > _POOL:
                yield pool.select(slice(held)), answered
                held = 0
            for kept, new in zip(pool, examples, strict=True):
                kept[held : held + count] = new
            held, answered = held + count, answered + size
    if pool is not None and held:
        yield pool.select(slice(held)), answered
