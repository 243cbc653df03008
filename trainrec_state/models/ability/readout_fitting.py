"""Training the read-out."""

import numpy as np
from scipy.sparse import csc_array

from trainrec_state.models.ability.readout import QUIZZES, Answers, correct, sigmoid
from trainrec_state.numeric.arrays import Flags, Floats, Ints, Parameters
from trainrec_state.numeric.optimiser import AdamW

MIN_ANSWERS = 5_000
_HIDDEN = 96
_BATCH = 512
_EPOCHS = 8
_MAX_EXAMPLES = 1_200_000
_RATE = 0.015
_DECAY = 0.15


def fit_readout(answers: Answers, scores: Floats, held_out: Flags) -> Parameters:
    """Empty unless there are enough answers and it predicts the held-out ones better.

    It scales the inputs in place.
    """
    if len(scores) < MIN_ANSWERS or held_out.all() or not held_out.any():
        return {}
    unseen, inputs = Answers._make(own[held_out] for own in answers), answers.inputs
    centre, deviation = inputs.mean(axis=0), np.array([column.std() for column in inputs.T])
    scale = (deviation > 1e-3) / np.maximum(deviation, 1e-3)
    centre[-1], scale[-1] = 0, 1
    ranges = np.array([inputs.min(axis=0), inputs.max(axis=0), centre, scale])
    inputs -= centre
    inputs *= scale
    layers = _train(inputs, answers.quizzes, answers.logits, scores, np.flatnonzero(~held_out))
    names = ("readout_inputs", "readout_hidden", "readout_quizzes", "readout_output")
    fitted: Parameters = dict(zip(names, (ranges, *layers), strict=True))
    losses = [_log_loss(one, scores[held_out]) for one in (correct(fitted, unseen), unseen.logits)]
    return fitted if losses[0] < losses[1] else {}


def _log_loss(logits: Floats, scores: Floats) -> float:
    return float(np.mean(np.logaddexp(0, logits) - scores * logits))


def _train(
    inputs: Floats, quizzes: Ints, logits: Floats, scores: Floats, rows: Ints
) -> list[Floats]:
    """AdamW with a rate that falls to zero."""
    random = np.random.default_rng(0)
    width = inputs.shape[1]
    first = random.normal(0, width**-0.5, (width, _HIDDEN)).astype(np.float32)
    biases, last = np.zeros((QUIZZES, _HIDDEN), np.float32), np.zeros(_HIDDEN, np.float32)
    optimiser = AdamW({"first": first, "biases": biases, "last": last}, _DECAY)
    logits, scores = logits.astype(np.float32), scores.astype(np.float32)
    order = np.concatenate([random.permutation(rows) for _ in range(_EPOCHS)])[:_MAX_EXAMPLES]
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        given, quiz = inputs.take(batch, axis=0), quizzes[batch]
        hidden = np.maximum(given @ first + biases.take(quiz, axis=0), 0)
        error = (sigmoid(logits[batch] + hidden @ last) - scores[batch]) / _BATCH
        blame = np.outer(error, last) * (hidden > 0)
        each = np.ones(len(batch), np.float32), quiz, np.arange(len(batch) + 1)
        members = csc_array(each, (QUIZZES, len(batch)))
        gradients = {"first": given.T @ blame, "biases": members @ blame, "last": error @ hidden}
        optimiser.step(gradients, _RATE * (1 - start / len(order)))
    return [first, biases, last]
