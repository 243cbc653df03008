"""A small network that corrects the filter's logit from what the filter saw.

It learns what item response theory leaves out, such as guessing and runs of right answers. It
changes predictions only: ability itself stays the filter's.
"""

import numpy as np

from trainrec_state.models.ability.filter import LINKS, LOGIT, QUIZ
from trainrec_state.numeric.arrays import Flags, Floats, Ints, Parameters
from trainrec_state.numeric.optimiser import AdamW

MIN_ANSWERS = 5_000
_HIDDEN = 96
# The quizzes most used have biases of their own, and the others share those of number 0.
_QUIZZES = 256
_BATCH = 512
_EPOCHS = 8
_MAX_EXAMPLES = 1_200_000
_RATE = 0.015
_DECAY = 0.15


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chances


def log_loss(logits: Floats, scores: Floats) -> float:
    return float(np.mean(np.logaddexp(0, logits) - scores * logits))


def correct(parameters: Parameters, steps: Floats, seen: Floats) -> Floats:
    """The logits of the steps, corrected if a read-out was fitted."""
    if "readout_quizzes" not in parameters:
        return seen[:, LOGIT]
    low, high, centre, scale = parameters["readout_inputs"]
    # Outside what it was fitted on, such as after a far longer history, it must not extrapolate.
    inputs = (np.minimum(np.maximum(_describe(steps, seen), low), high) - centre) * scale
    biases = parameters["readout_quizzes"][_quizzes(steps)]
    hidden = np.maximum(inputs @ parameters["readout_hidden"] + biases, 0)
    logits: Floats = seen[:, LOGIT] + hidden @ parameters["readout_output"]
    return logits


def fit_readout(steps: Floats, seen: Floats, scores: Floats, held_out: Flags) -> Parameters:
    """Empty unless there are enough answers and it predicts the held-out ones better."""
    if len(scores) < MIN_ANSWERS or held_out.all() or not held_out.any():
        return {}
    inputs = _describe(steps, seen)
    centre, deviation = inputs.mean(axis=0), inputs.std(axis=0)
    scale = (deviation > 1e-3) / np.maximum(deviation, 1e-3)
    centre[-1], scale[-1] = 0, 1
    ranges = np.array([inputs.min(axis=0), inputs.max(axis=0), centre, scale])
    inputs -= centre
    inputs *= scale
    quizzes = _quizzes(steps)
    layers = _train(inputs, quizzes, seen[:, LOGIT], scores, np.flatnonzero(~held_out))
    names = ("readout_inputs", "readout_hidden", "readout_quizzes", "readout_output")
    fitted: Parameters = dict(zip(names, (ranges, *layers), strict=True))
    steps, seen, scores = steps[held_out], seen[held_out], scores[held_out]
    better = log_loss(correct(fitted, steps, seen), scores) < log_loss(seen[:, LOGIT], scores)
    return fitted if better else {}


def _quizzes(steps: Floats) -> Ints:
    return (steps[:, QUIZ] * (steps[:, QUIZ] < _QUIZZES)).astype(np.intp)


def _describe(steps: Floats, seen: Floats) -> Floats:
    """The last column is a constant, which gives each hidden unit its bias."""
    columns = (seen, steps[:, LINKS:QUIZ], np.ones((len(steps), 1)))
    inputs: Floats = np.arcsinh(np.concatenate(columns, axis=1, dtype=np.float32))
    return inputs


def _train(
    inputs: Floats, quizzes: Ints, logits: Floats, scores: Floats, rows: Ints
) -> list[Floats]:
    """AdamW with a rate that falls to zero."""
    random = np.random.default_rng(0)
    width = inputs.shape[1]
    first = random.normal(0, width**-0.5, (width, _HIDDEN)).astype(np.float32)
    biases, last = np.zeros((_QUIZZES, _HIDDEN), np.float32), np.zeros(_HIDDEN, np.float32)
    optimiser = AdamW({"first": first, "biases": biases, "last": last}, _DECAY)
    logits, scores = logits.astype(np.float32), scores.astype(np.float32)
    order = np.concatenate([random.permutation(rows) for _ in range(_EPOCHS)])[:_MAX_EXAMPLES]
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        given, quiz = inputs[batch], quizzes[batch]
        hidden = np.maximum(given @ first + biases[quiz], 0)
        error = (sigmoid(logits[batch] + hidden @ last) - scores[batch]) / _BATCH
        blame = np.outer(error, last) * (hidden > 0)
        members = np.zeros((len(biases), len(batch)), np.float32)
        members[quiz, np.arange(len(batch))] = 1
        gradients = {"first": given.T @ blame, "biases": members @ blame, "last": error @ hidden}
        optimiser.step(gradients, _RATE * (1 - start / len(order)))
    return [first, biases, last]
