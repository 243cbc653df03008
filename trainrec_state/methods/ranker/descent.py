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


def loss(pair: Parameters, examples: Pool, chosen: Ints) -> float:
    """The sum of -log P(candidate), each times how much it is wanted."""
    total = 0.0
    for batch in _batches(examples, chosen):
        chances = network.chances(pair, batch.each(), batch.shared, batch.present)
        total -= float((batch.targets() * np.log(chances + 1e-9)).sum(dtype=np.float64))
    return total


def descend(
    examples: Pool, chosen: Ints, emphases: Floats, random: np.random.Generator
) -> Parameters:
    """A pair of networks. Each meets an example in proportion to `emphases[network, chosen]`."""
    count = len(chosen) * min(_MOST_PASSES, max(1, round(_WANTED_LISTS / len(chosen))))
    pair = []
    for sums in emphases.cumsum(axis=1):
        drawn = chosen[np.searchsorted(sums, (np.arange(count) + 0.5) * (sums[-1] / count))]
        pair.append(_fitted(examples, random.permutation(drawn), random))
    return network.stacked(pair)


def _fitted(examples: Pool, order: Ints, random: np.random.Generator) -> Parameters:
    """AdamW. The features are strongly correlated, so it works on whitened ones."""
    steps = -(-len(order) // _LISTS_PER_STEP)
    sample = list(_batches(examples, order[:1000]))
    whiten = _whitening(sample)
    width, whiten_each = len(whiten), whiten[:, : sample[0].packed.shape[1]]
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
        chances, targets = network.softmax(run.logits, batch.present), batch.targets()
        errors = chances * targets.sum(axis=1, keepdims=True) - targets
        gradients = network.gradients(weights, each, batch.shared, run, errors)
        gradients["first"] = gradients["first"] @ whiten.T
        gradients["direct"] = gradients["direct"] @ whiten_each.T
        optimiser.step(gradients, _RATE * (1 - step / steps) * min(1, (step + 1) / _WARM_UP_STEPS))
    return for_plain_features()


def _batches(examples: Pool, chosen: Ints) -> Iterator[Examples]:
    for start in range(0, len(chosen), _LISTS_PER_STEP):
        yield examples.select(chosen[start : start + _LISTS_PER_STEP])


def _whitening(sample: list[Examples]) -> Floats:
    """The matrix that centres and decorrelates a candidate's features. The last one stays 1."""
    moments = np.sum([_products(batch) for batch in sample], axis=0)
    moments /= moments[-1, -1]
    mean = np.append(moments[-1, :-1], 0)
    covariance = moments - np.outer(moments[-1], moments[-1])
    covariance[-1, -1] = 1
    spread = np.sqrt(covariance.diagonal().clip(0))
    # A feature that never varies here must have no say when it does.
    scale = (spread > 1e-5) / np.maximum(spread, _LEAST_SPREAD)
    variances, axes = np.linalg.eigh(covariance * np.outer(scale, scale))
    whiten: Floats = (axes / np.sqrt(variances + _RIDGE)) @ axes.T * scale
    whiten[:, -1] -= whiten @ mean
    return whiten.astype(np.float32)


def _products(batch: Examples) -> Floats:
    """Every two features' product, summed over the candidates."""
    lists, places = np.nonzero(batch.present)
    lines = np.hstack([batch.each()[lists, :, places], batch.shared[lists]], dtype=np.float64)
    return lines.T @ lines
