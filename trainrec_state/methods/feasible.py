"""Recommending from frequent sequences that fit the learner's history (paper, §5)."""

from collections.abc import Mapping, Sequence

import numpy as np

from trainrec_state.facts.histories import Histories
from trainrec_state.methods.mining import maximal_sequences
from trainrec_state.methods.protocol import Evidence, Method, Ranking
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Ints, Parameters
from trainrec_state.numeric.compiled import kernel
from trainrec_state.store.state import State


class VeryStrictlyFeasible(Method):
    """VS_Feasible_Seq: what follows the last training in the most frequent sequences that fit.

    A sequence fits if all that it has before that training is in the history, in the same order.
    For the history `a b c g`, the sequences `a g h i` and `b c g j` give `h` and `j`, then `i`.
    """

    allows_strangers = False

    def __init__(self, name: str, state: State, model: Model) -> None:
        super().__init__(name, state, model)
        self._numbers: Ints | None = None
        self._offers: tuple[Ints, Ints, Ints]

    def fit(self) -> Parameters | None:
        ids = self.state.vocabulary.trainings.ids
        mined = maximal_sequences(self.state.histories())
        return as_parameters({tuple(ids[n] for n in found): mined[found] for found in mined})

    def rank(self, learners: Histories, limit: int) -> Ranking:
        trainings, last = np.zeros((len(learners), limit), np.int32), learners.last()
        if self.parameters:
            anchors, chops, offered = self._index(self.parameters)
            _walk(
                np.searchsorted(anchors, np.maximum(last, 1)),
                np.searchsorted(anchors, last, side="right"),
                chops,
                offered,
                self.allows_strangers,
                (learners.starts, learners.ends, learners.training),
                self.state.columns.available,
                trainings,
            )
        scores = (trainings != 0) / np.arange(1, limit + 1)
        return Ranking.of(trainings, scores, Evidence.TOGETHER, last)

    def _index(self, parameters: Parameters) -> tuple[Ints, Ints, Ints]:
        """Every way to read a sequence as: chop, anchor, then a training to offer; best first."""
        # A model from another worker may name trainings that this one has yet to meet.
        if self._numbers is not None and self._numbers[1:].all():
            return self._offers
        self._numbers = self.state.vocabulary.trainings.find(parameters["ids"].tolist())
        sequences, support = parameters["sequences"], parameters["support"]
        longest = sequences.shape[1]
        readings = []
        for ahead in (1, 2):
            for place in range(longest - ahead):
                chop = np.pad(sequences[:, :place], ((0, 0), (0, longest - 2 - place)))
                columns = sequences[:, place + ahead], -support, np.full_like(support, ahead)
                readings.append(
                    np.column_stack([*columns, self._numbers[sequences[:, place]], chop])
                )
        table = np.concatenate(readings)
        table = table[table[:, 0] != 0]
        table = table[np.lexsort(table[:, :4].T)]
        # An unknown training in a chop must stay apart from padding.
        known = np.where(self._numbers == 0, -1, self._numbers)
        known[0] = 0
        chops = np.ascontiguousarray(known[table[:, 4:]])
        self._offers = table[:, 3].copy(), chops, self._numbers[table[:, 0]]
        return self._offers


class StrictlyFeasible(VeryStrictlyFeasible):
    """S_Feasible_Seq: as VS_Feasible_Seq, but a sequence may hold trainings that the history lacks.

    `x b y g p` fits the history `a b c g`, and `b a g p` does not.
    """

    allows_strangers = True


def as_parameters(supports: Mapping[tuple[str, ...], int]) -> Parameters:
    """Sequences as lines of places in the sorted `ids`, padded with 0."""
    ids = sorted({"", *(training for sequence in supports for training in sequence)})
    place = {training: number for number, training in enumerate(ids)}
    ordered: Sequence[tuple[str, ...]] = sorted(supports)
    sequences = np.zeros((len(ordered), max(map(len, ordered), default=2)), np.int32)
    for line, sequence in zip(sequences, ordered, strict=True):
        line[: len(sequence)] = [place[training] for training in sequence]
    support = np.array([supports[sequence] for sequence in ordered], np.int32)
    return {"ids": np.array(ids), "sequences": sequences, "support": support}


@kernel
def _walk(
    begins: Ints,
    stops: Ints,
    chops: Ints,
    offered: Ints,
    allows_strangers: bool,
    completed: tuple[Ints, Ints, Ints],
    available: Flags,
    items: Ints,
) -> None:
    starts, ends, trainings = completed
    # A training's place in the history from 1, or -1 once it is on the list.
    place = np.zeros(len(available), np.int32)
    for query in range(len(begins)):
        for step in range(starts[query], ends[query]):
            place[trainings[step]] = step - starts[query] + 1
        count = 0
        for offer in range(begins[query], stops[query]):
            item = offered[offer]
            if place[item] or not available[item]:
                continue
            fits, reached = True, 0
            for training in chops[offer]:
                if training > 0 and place[training] > 0:
                    fits = fits and place[training] > reached
                    reached = place[training]
                elif training:
                    fits = fits and allows_strangers
            if fits:
                items[query, count], place[item] = item, -1
                count += 1
                if count == items.shape[1]:
                    break
        for step in range(starts[query], ends[query]):
            place[trainings[step]] = 0
        for item in items[query]:
            place[item] = 0
