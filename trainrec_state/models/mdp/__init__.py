"""The three factored Markov decision processes of the next-training paper, §10.

The model's part holds `ids`; `values`, with equation 5's V for each factor and training; and
`successors` and `worth`, each training's best next steps under equation 4.
"""

from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from trainrec_state.counts.definitions import BIGRAM, IN_GROUP, SAME_PROJECT
from trainrec_state.facts.vocabulary import Names
from trainrec_state.numeric.arrays import Floats, Ints, Parameters

# The counter of PAIRS that gives each factor's transitions, in the order of `values`.
FACTORS = {"general": BIGRAM, "project": SAME_PROJECT, "group": IN_GROUP}


@dataclass(frozen=True)
class Values:
    """The model's part in one state's numbering. Training 0 stands for any that it lacks."""

    values: Floats
    successors: Ints
    worth: Floats

    @classmethod
    def of(cls, parameters: Parameters | None, trainings: Names) -> Self:
        size = len(trainings)
        if not parameters:
            return cls(np.ones((len(FACTORS), size)), np.zeros((size, 0), int), np.zeros((size, 0)))
        numbers = trainings.find(msgspec.json.decode(parameters["ids"].tobytes()))
        places = np.zeros(size, int)
        places[numbers] = np.arange(len(numbers))
        places[0] = 0
        return cls(
            parameters["values"][:, places],
            numbers[parameters["successors"][places]],
            parameters["worth"][places],
        )

    def value(self, factor: int, trainings: Ints) -> Floats:
        """V of trainings. One that is newer than the model is worth the least reward, 1."""
        known = np.where(trainings < self.values.shape[1], trainings, 0)
        values: Floats = np.maximum(self.values[factor, known], 1)
        return values
