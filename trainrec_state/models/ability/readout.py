"""A small network that corrects the filter's logit from what the filter saw.

It learns what item response theory leaves out, such as guessing and runs of right answers. It
changes predictions only: ability itself stays the filter's.
"""

from typing import NamedTuple

import numpy as np

from trainrec_state.models.ability.filter import IS_ANSWER, LINKS, LOGIT, QUIZ
from trainrec_state.numeric.arrays import Floats, Ints, Parameters

# The quizzes most used have biases of their own, and the others share those of number 0.
QUIZZES = 256


class Answers(NamedTuple):
    """The filter's logit for each, the network's inputs, and its quiz."""

    logits: Floats
    inputs: Floats
    quizzes: Ints

    @classmethod
    def of(cls, steps: Floats, seen: Floats) -> "Answers":
        """The last input is a constant, which gives each hidden unit its bias."""
        is_answer = steps[:, IS_ANSWER] > 0
        steps, seen = steps[is_answer], seen[is_answer]
        columns = (seen, steps[:, LINKS:QUIZ], np.ones((len(steps), 1)))
        inputs = np.arcsinh(np.concatenate(columns, axis=1, dtype=np.float32))
        quizzes = (steps[:, QUIZ] * (steps[:, QUIZ] < QUIZZES)).astype(np.intp)
        return cls(seen[:, LOGIT].copy(), inputs, quizzes)


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chances


def correct(parameters: Parameters, answers: Answers) -> Floats:
    """Their logits, corrected if a read-out was fitted."""
    if "readout_quizzes" not in parameters:
        return answers.logits
    low, high, centre, scale = parameters["readout_inputs"]
    # Outside what it was fitted on, such as after a far longer history, it must not extrapolate.
    inputs = (np.minimum(np.maximum(answers.inputs, low), high) - centre) * scale
    biases = parameters["readout_quizzes"][answers.quizzes]
    hidden = np.maximum(inputs @ parameters["readout_hidden"] + biases, 0)
    logits: Floats = answers.logits + hidden @ parameters["readout_output"]
    return logits
