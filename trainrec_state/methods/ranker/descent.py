"""Gradient descent on the network's softmax loss."""

from typing import NamedTuple, Self

import numpy as np

from trainrec_state.methods.ranker import network
from trainrec_state.numeric.arrays import Flags, Floats, Ints, Parameters
from trainrec_state.numeric.optimiser import AdamW

_FIRST, _SECOND = 32, 16
_LISTS_PER_STEP = 64
_RATE = 0.005
# Weight decay is spread over the whole fit, so a short fit on little data gets more at each step.
_DECAY_IN_ALL = 1.5
_WARM_UP_STEPS = 20
_RIDGE = 0.3
_LEAST_SPREAD = 0.2


class Examples(NamedTuple):
    """Shortlists, each with the place of the training that was taken next."""

    each: Floats
    shared: Floats
    present: Flags
    answer: Ints

    def select(self, which: Ints | Flags | slice) -> Self:
        return type(self)(
            self.each[which], self.shared[which], self.present[which], self.answer[which]
        )


def loss(weights: Parameters, examples: Examples) -> float:
    """The sum of -log P(answer)."""
    run = network.forward(weights, examples.each, examples.shared)
    probabilities = network.softmax(run.logits, examples.present)
    right = probabilities[np.arange(len(examples.answer)), examples.answer]
    return float(-np.log(right + 1e-9).sum(dtype=np.float64))


class Descent:
    """AdamW. The features are strongly correlated, so it works on whitened ones."""

    def __init__(self, sample: Examples, random: np.random.Generator, lists: int) -> None:
        """`lists` is about how many the whole fit will go over."""
        decay = 2 * _DECAY_IN_ALL / _RATE / max(lists / _LISTS_PER_STEP, _WARM_UP_STEPS)
        self._random = random
        self._whiten = _whitening(sample)
        self._each_width, width = sample.each.shape[1], len(self._whiten)
        start = {
            "first": random.normal(0, 0.5 / width**0.5, (_FIRST, width)),
            "second": random.normal(0, 1 / _FIRST**0.5, (_SECOND, _FIRST)),
            "out": random.normal(0, 0.1, _SECOND),
            "direct": np.zeros(width),
        }
        self._weights = {name: values.astype(np.float32) for name, values in start.items()}
        self._optimiser = AdamW(self._weights, decay)

    def weights(self) -> Parameters:
        """The weights for features as they come."""
        return self._weights | {
            "first": self._weights["first"] @ self._whiten,
            "direct": self._weights["direct"] @ self._whiten[:, : self._each_width],
        }

    def learn(self, examples: Examples, passes: int, begin: float, end: float) -> None:
        """Go over the examples, which make up the part from `begin` to `end` of the whole fit."""
        size = len(examples.answer)
        order = np.concatenate([self._random.permutation(size) for _ in range(passes)])
        for start in range(0, len(order), _LISTS_PER_STEP):
            progress = begin + (end - begin) * start / len(order)
            self._step(examples.select(order[start : start + _LISTS_PER_STEP]), 1 - progress)

    def _step(self, batch: Examples, pace: float) -> None:
        weights = self.weights()
        run = network.forward(weights, batch.each, batch.shared)
        errors = network.softmax(run.logits, batch.present)
        errors[np.arange(len(errors)), batch.answer] -= 1
        gradients = network.gradients(weights, batch.each, batch.shared, run, errors)
        gradients["first"] = gradients["first"] @ self._whiten.T
        gradients["direct"] = self._whiten[:, : self._each_width] @ gradients["direct"]
        warmth = min(1, (self._optimiser.steps + 1) / _WARM_UP_STEPS)
        self._optimiser.step(gradients, _RATE * pace * warmth)


def _whitening(sample: Examples) -> Floats:
    """The matrix that centres and decorrelates a candidate's features. The last one stays 1."""
    sample = sample.select(slice(None, None, 1 + len(sample.answer) // 500))
    lists, places = np.nonzero(sample.present)
    lines = np.hstack([sample.each[lists, :, places], sample.shared[lists]], dtype=np.float64)
    mean = lines.mean(axis=0)
    mean[-1] = 0
    lines -= mean
    spread = np.sqrt((lines * lines).mean(axis=0))
    # A feature that never varies here must have no say when it does.
    scale = (spread > 1e-6) / np.maximum(spread, _LEAST_SPREAD)
    lines *= scale
    variances, axes = np.linalg.eigh(lines.T @ lines / len(lines))
    whiten: Floats = (axes / np.sqrt(variances + _RIDGE)) @ axes.T * scale
    whiten[:, -1] -= whiten @ mean
    return whiten.astype(np.float32)
