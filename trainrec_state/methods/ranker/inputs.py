"""From learners to the network's inputs. Serving and fitting both come this way."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from trainrec_state.arrays import Floats, Ints
from trainrec_state.histories import Histories
from trainrec_state.knowledge import Knowledge
from trainrec_state.methods.ranker.candidates import Nominator
from trainrec_state.methods.ranker.features import Description
from trainrec_state.methods.ranker.shelves import Shelves

# Few enough that a batch's arrays stay in the processor's cache.
_LEARNERS_AT_ONCE = 128
_LEAST_BLEND = 0.01


@dataclass(frozen=True)
class Inputs:
    """`raw` is `[learner, feature, candidate]`, and `blend` its weighted sum over the features.

    `each` and `shared` are the logarithms. The first line of `each` is the blend's, and the last
    column of `shared` is 1.
    """

    trainings: Ints
    description: Description
    raw: Floats
    blend_weights: Floats
    blend: Floats
    each: Floats
    shared: Floats

    def names(self) -> list[str]:
        features = *self.description.each, *self.description.shared
        return [f"{feature.group}: {feature.name}" for feature in features]


class InputReader:
    """`left_out` names groups of features to do without, which is how they are ablated."""

    def __init__(self, knowledge: Knowledge, left_out: Collection[str] = ()) -> None:
        self._knowledge = knowledge
        self._left_out = left_out
        self._shelves = Shelves(knowledge)
        self._nominator = Nominator(knowledge, self._shelves)

    def read(self, learners: Histories) -> Iterator[Inputs]:
        self._shelves.follow()
        for batch in learners.batches(_LEARNERS_AT_ONCE):
            shortlists = self._nominator.shortlist(batch)
            description = Description(self._knowledge, self._shelves, shortlists)
            yield self._arrange(shortlists.trainings, description)

    def _arrange(self, trainings: Ints, description: Description) -> Inputs:
        size, candidates = trainings.shape
        raw = np.empty((size, 1 + len(description.each), candidates), np.float32)
        raw[:, 0] = 0
        for line, (feature, values) in enumerate(description.each.items(), 1):
            raw[:, line] = 0 if feature.group in self._left_out else values
        shared = np.zeros((size, len(description.shared) + 1), np.float32)
        for column, (feature, values) in enumerate(description.shared.items()):
            shared[:, column] = 0 if feature.group in self._left_out else values
        shared = np.log(shared + 1)
        shared[:, -1] = 1
        weights = np.array([0, *(feature.blend for feature in description.each)], np.float32)
        blend = weights @ raw + _LEAST_BLEND
        each = raw + 1
        each[:, 0] = blend
        return Inputs(trainings, description, raw, weights, blend, np.log(each, out=each), shared)
