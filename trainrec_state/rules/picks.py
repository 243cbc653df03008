"""Lists and paths as arrays: `picks[learner, place]` holds the fields below, or zeros."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from trainrec_state.arrays import Ints

# GROUND is an `Evidence` or a `Rule`, and SOURCE what it cites. SCORE is in ten-thousandths.
TRAINING, GROUND, SOURCE, MANDATORY, SCORE = range(5)
SCORE_UNITS = 10_000


class Rule(IntEnum):
    """Why a rule chose a training. The numbers continue those of `Evidence`."""

    MANDATORY = 100
    PREREQUISITE = 101  # The source is the training that needs it.
    RENEWAL = 102  # The source is the day on which it lapsed.


def make_picks(trainings: Ints, *fields: Ints | int) -> Ints:
    """The fields that follow TRAINING, in order. Those left out are 0."""
    picks = np.zeros((*trainings.shape, SCORE + 1), np.int64)
    for field, values in enumerate((trainings, *fields)):
        picks[..., field] = values
    return picks


def no_picks(learners: int, places: int) -> Ints:
    return np.zeros((learners, places, SCORE + 1), np.int64)


class Candidates(NamedTuple):
    """Learner i is offered `picks[starts[i]:ends[i]]`, in that order. Learners may share them."""

    starts: Ints
    ends: Ints
    picks: Ints

    @classmethod
    def of_lines(cls, picks: Ints) -> Self:
        learners, places, fields = picks.shape
        starts = np.arange(learners) * places
        return cls(starts, starts + places, picks.reshape(-1, fields))

    @classmethod
    def of_runs(cls, lengths: Ints, picks: Ints) -> Self:
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(ends - lengths, ends, picks)
