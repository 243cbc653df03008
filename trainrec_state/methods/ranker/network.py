"""A network with two hidden layers that corrects the fixed blend, and its gradients.

Inputs are `each[list, feature, candidate]`, whose first feature is the blend's logarithm, and
`shared[list, feature]`. Each list is multiplied on its own, so that its scores do not depend on
the other lists of the batch.

A model has a pair of networks, stacked: one for learners in a visit, and one for those away.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainrec_state.numeric.arrays import Flags, Floats, Parameters

# So many of the last shared features, the constant among them, scale the direct weights.
# The first of them says whether the learner is away.
GATES = 3
_LAYERS = "first", "second", "out", "direct"
_BITS_OF_ONE = np.float32(1).view(np.int32)
_LOG_PER_BIT = np.float32(np.log(2) / 2**23)


@dataclass(frozen=True)
class Pass:
    """Each list's direct weights, and the outputs of each layer."""

    direct: Floats
    first: Floats
    second: Floats
    logits: Floats


def squashed(values: Floats) -> Floats:
    """log(1 + x) for each float32 x, to within 0.06. The values are overwritten.

    A float's bits, read as an integer, rise as its logarithm does, at a fifth of the cost.
    """
    values += 1
    bits = values.view(np.int32)
    bits -= _BITS_OF_ONE
    logarithms = bits.astype(np.float32)
    logarithms *= _LOG_PER_BIT
    return logarithms


def blend_only(each_width: int, shared_width: int) -> Parameters:
    """The pair that corrects nothing."""
    return {
        "first": np.zeros((2, 1, each_width + shared_width), np.float32),
        "second": np.zeros((2, 1, 1), np.float32),
        "out": np.zeros((2, 1), np.float32),
        "direct": np.zeros((2, GATES, each_width), np.float32),
    }


def stacked(pair: Sequence[Parameters]) -> Parameters:
    return {name: np.stack([one[name] for one in pair]) for name in _LAYERS}


def chances(pair: Parameters, each: Floats, shared: Floats, present: Flags) -> Floats:
    """Each list's probabilities, by the network for its learner."""
    logits, is_away = np.empty(present.shape, np.float32), shared[:, -GATES] > 0
    for number, is_own in enumerate((~is_away, is_away)):
        if count := np.count_nonzero(is_own):
            lines = is_own if count < len(is_own) else slice(None)
            weights = {name: pair[name][number] for name in _LAYERS}
            logits[lines] = forward(weights, each[lines], shared[lines]).logits
    return softmax(logits, present)


def forward(weights: Parameters, each: Floats, shared: Floats) -> Pass:
    split = each.shape[1]
    first = weights["first"][:, :split] @ each
    first += weights["first"][:, split:] @ shared[:, :, None]
    _rectify(first)
    second = weights["second"] @ first
    _rectify(second)
    direct = shared[:, None, -GATES:] @ weights["direct"]
    return Pass(direct, first, second, each[:, 0] + (direct @ each)[:, 0] + weights["out"] @ second)


def softmax(logits: Floats, present: Flags) -> Floats:
    logits = np.where(present, logits, np.float32(-1e30))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


def gradients(
    weights: Parameters, each: Floats, shared: Floats, run: Pass, by_logit: Floats
) -> Parameters:
    """From a loss's gradient by the logits, its gradient by each weight."""
    by_second = weights["out"][:, None] * by_logit[:, None, :]
    by_second *= run.second > 0
    by_first = weights["second"].T @ by_second
    by_first *= run.first > 0
    by_each = (by_first @ each.mT).sum(axis=0)
    by_shared = (by_first @ np.ones(each.shape[2], np.float32)).T @ shared
    return {
        "first": np.concatenate([by_each, by_shared], axis=1),
        "second": (by_second @ run.first.mT).sum(axis=0),
        "out": (run.second @ by_logit[:, :, None]).sum(axis=(0, 2)),
        "direct": shared[:, -GATES:].T @ (each @ by_logit[:, :, None])[:, :, 0],
    }


def _rectify(layer: Floats) -> None:
    # NumPy compares with an array of zeros twice as fast as with the number.
    np.maximum(layer, np.zeros(layer.shape[1:], layer.dtype), out=layer)
