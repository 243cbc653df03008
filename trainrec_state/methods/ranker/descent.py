"""Gradient descent on the network's softmax loss."""

from collections.abc import Iterator

import numpy as np

from trainrec_state.methods.ranker import network
from trainrec_state.methods.ranker.pool import Examples, Pool
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.numeric.optimiser import AdamW

_FIRST, _SECOND = 32, 16
_LISTS_PER_STEP = 48
_WANTED_LISTS = 200_000
_MOST_PASSES = 2
_RATE = 0.005
# Weight decay is spread over the whole fit, so a short fit on little data gets more at each step.
_DECAY_IN_ALL = 1.5
_WARM_UP_STEPS = 20
_RIDGE = 0.3
_LEAST_SPREAD = 0.2


def loss(weights: Parameters, examples: Pool, chosen: Ints) -> float:
    """The sum of -log P(answer)."""
    total = 0.0
    for batch in _batches(examples, chosen):
        run = network.forward(weights, batch.each(), batch.shared)
        right = network.softmax(run.logits, batch.present)[np.arange(len(run.logits)), batch.answer]
        total -= float(np.log(right + 1e-9).sum(dtype=np.float64))
    return total


def descend(examples: Pool, chosen: Ints, random: np.random.Generator) -> Parameters:
    """AdamW. The features are strongly correlated, so it works on whitened ones."""
    passes = min(_MOST_PASSES, max(1, round(_WANTED_LISTS / len(chosen))))
    order = np.concatenate([random.permutation(chosen) for _ in range(passes)])
    steps = -(-len(order) // _LISTS_PER_STEP)
    whiten = _whitening(sample := examples.select(order[:1000]))
    width, whiten_each = len(whiten), whiten[:, : sample.packed.shape[1]]
    start = {
        "first": random.normal(0, 0.5 / width**0.5, (_FIRST, width)),
        "second": random.normal(0, 1 / _FIRST**0.5, (_SECOND, _FIRST)),
        "out": random.normal(0, 0.1, _SECOND),
        "direct": np.zeros((network.GATES, width)),
    }
    fitted = {name: values.astype(np.float32) for name, values in start.items()}
    optimiser = AdamW(fitted, 2 * _DECAY_IN_ALL / _RATE / max(steps, _WARM_UP_STEPS))

    def for_plain_features() -> Parameters:
        return fitted | {
            "first": fitted["first"] @ whiten,
            "direct": fitted["direct"] @ whiten_each,
        }

    for step, batch in enumerate(_batches(examples, order)):
        weights, each = for_plain_features(), batch.each()
        run = network.forward(weights, each, batch.shared)
        errors = network.softmax(run.logits, batch.present)
        errors[np.arange(len(errors)), batch.answer] -= 1
        gradients = network.gradients(weights, each, batch.shared, run, errors)
        gradients["first"] = gradients["first"] @ whiten.T
        gradients["direct"] = gradients["direct"] @ whiten_each.T
        optimiser.step(gradients, _RATE * (1 - step / steps) * min(1, (step + 1) / _WARM_UP_STEPS))
    return for_plain_features()


def _batches(examples: Pool, chosen: Ints) -> Iterator[Examples]:
    for start in range(0, len(chosen), _LISTS_PER_STEP):
        yield examples.select(chosen[start : start + _LISTS_PER_STEP])


def _whitening(sample: Examples) -> Floats:
    """The matrix that centres and decorrelates a candidate's features. The last one stays 1."""
    lists, places = np.nonzero(sample.present)
    lines = np.hstack([sample.each()[lists, :, places], sample.shared[lists]], dtype=np.float64)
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
