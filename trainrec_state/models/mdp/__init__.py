"""The three factored Markov decision processes of the next-training paper, §10.

The model's part holds `ids`; `values`, with equation 5's V for each factor and training; and
`onward`, each training's highest V under equation 4, which gives paths their look-ahead.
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
    onward: Floats

    @classmethod
    def of(cls, parameters: Parameters | None, trainings: Names) -> Self:
        size = len(trainings)
        if not parameters:
            return cls(np.ones((len(FACTORS), size)), np.ones(size))
        numbers = trainings.find(msgspec.json.decode(parameters["ids"].tobytes()))
        places = np.zeros(size, int)
        places[numbers] = np.arange(len(numbers))
        places[0] = 0
        # A model of release 0.1.0 has no `onward`, and serves until the next refresh.
        onward = parameters.get("onward", np.ones(len(numbers)))
        return cls(parameters["values"][:, places], onward[places])

    def value(self, factor: int, trainings: Ints) -> Floats:
        """V of trainings. One that is newer than the model is worth the least reward, 1."""
        known = np.where(trainings < self.values.shape[1], trainings, 0)
        values: Floats = np.maximum(self.values[factor, known], 1)
        return values
