"""What every next-training method is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np

from trainrec_state.facts.histories import Histories
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.store.state import State


class Evidence(IntEnum):
    """What drove a score. reasons.py checks it against the counts and puts it into words."""

    NEXT = 0  # It is often taken right after the source training.
    TOGETHER = 1  # People who finished the source training also took it.
    TEAM = 2  # The project's people have taken it.
    ROLE = 3  # People in the learner's role have taken it.
    PROJECT_GROUP = 4  # It is in one of the project's groups.
    SAME_GROUP = 5  # It is in the source training's group.
    POPULAR = 6
    SIMILAR = 7  # It reads like the source training.
    TRENDING = 8
    CIRCLE = 9  # People who share a trait of the learner's profile have taken it.
    NEW = 10  # It is new, and like the source training if there is one.


@dataclass(frozen=True)
class Ranking:
    """A line per learner, best first, padded with training 0."""

    trainings: Ints
    scores: Floats
    evidence: Ints
    sources: Ints

    @classmethod
    def of(cls, trainings: Ints, scores: Floats, evidence: Evidence, source: Ints) -> Self:
        """A ranking with one kind of evidence, and one source training for each learner."""
        sources = np.broadcast_to(source[:, None], trainings.shape)
        return cls(trainings, scores, np.full(trainings.shape, evidence), sources)

    def best(self, limit: int, id_rank: Ints) -> Self:
        """Order each line by score and then by id, with padding last, and cut it short."""
        order = np.lexsort((id_rank[self.trainings], -self.scores, self.trainings == 0))[:, :limit]
        fields: tuple[Any, ...] = self.trainings, self.scores, self.evidence, self.sources
        return type(self)(*(np.take_along_axis(field, order, axis=1) for field in fields))


class Method(ABC):
    """Ranks trainings from the live counts. Fallbacks and business rules come after it.

    An instance lives as long as its model, while the counts and the vocabulary keep changing.
    """

    def __init__(self, name: str, state: State, model: Model) -> None:
        self.state = state
        self.model = model
        self.parameters = model.parts.get(name)

    @abstractmethod
    def rank(self, learners: Histories, limit: int) -> Ranking:
        """Up to `limit` distinct trainings each, none of them completed or retired."""

    def newly_published(self, learners: Histories) -> Ints:
        """For each learner, the new training that `rank` would put forward, or 0."""
        return np.zeros(len(learners), np.int32)

    def succeed(self, last: Self) -> None:  # noqa: B027
        """Take over from the last model's instance what no model changes."""

    def fit(self) -> Parameters | None:
        """Parameters for the next model, from the state alone. None if there are none to fit."""
        return None


def distinct(trainings: Ints) -> Ints:
    """Each line's trainings once, in no particular order, with 0 in place of the repeats."""
    ordered = np.sort(trainings, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = 0
    return ordered
