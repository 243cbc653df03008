"""Lists and paths as arrays: `entries[learner, place]` holds the fields below, or zeros."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from trainrec_state.facts.histories import expand
from trainrec_state.numeric.arrays import Ints

# BASIS is an `Evidence` or a `RuleBasis`, and SOURCE what it cites. SCORE is in ten-thousandths.
TRAINING, BASIS, SOURCE, MANDATORY, SCORE, DUE, FIELDS = range(7)
SCORE_UNITS = 10_000


class RuleBasis(IntEnum):
    """Why a rule chose a training. The numbers continue those of `Evidence`."""

    MANDATORY = 100
    PREREQUISITE = 101  # The source is the training that needs it.
    RENEWAL = 102  # For this and the next two, the source is the day.
    RENEW_BY = 103
    REQUIRED_BY = 104
    REQUIRED = 105
    PROMOTION = 106
    CARRY_ON = 107
    CARRY_ON_REQUIRED = 108
    GOAL = 109


def make_entries(trainings: Ints, *fields: Ints | int) -> Ints:
    """The fields that follow TRAINING, in order. Those left out are 0."""
    entries = np.zeros((*trainings.shape, FIELDS), np.int64)
    for field, values in enumerate((trainings, *fields)):
        entries[..., field] = values
    return entries


def no_entries(learners: int, places: int) -> Ints:
    return np.zeros((learners, places, FIELDS), np.int64)


class Candidates(NamedTuple):
    """Learner i is offered `entries[starts[i]:ends[i]]`, in that order. Learners may share them."""

    starts: Ints
    ends: Ints
    entries: Ints

    @classmethod
    def of_lines(cls, entries: Ints) -> Self:
        learners, places, fields = entries.shape
        starts = np.arange(learners) * places
        return cls(starts, starts + places, entries.reshape(-1, fields))

    @classmethod
    def of_runs(cls, lengths: Ints, entries: Ints) -> Self:
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(ends - lengths, ends, entries)

    def own(self, line: int) -> Ints:
        return self.entries[self.starts[line] : self.ends[line]]

    def flat(self) -> tuple[Ints, Ints]:
        """Each entry's owner, and the entries."""
        owners, places = expand(self.starts, self.ends - self.starts)
        return owners, self.entries[places]
