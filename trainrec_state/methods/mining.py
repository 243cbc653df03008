"""Frequent sequences of trainings (next-training paper, §5)."""

import numpy as np

from trainrec_state.facts.histories import Histories, expand
from trainrec_state.numeric.arrays import Ints

LONGEST = 4
# Each training of a sequence comes at most this many places after the one before.
MAX_STRIDE = 3
MIN_SUPPORT = 3
_MOST_OF_ONE_LENGTH = 50_000
_MOST_STEPS = 500_000


def maximal_sequences(histories: Histories) -> dict[tuple[int, ...], int]:
    """The frequent sequences that no longer one contains, and how many learners have each."""
    maximal: dict[tuple[int, ...], int] = {}
    contained: set[tuple[int, ...]] = set()
    for level in reversed(frequent_sequences(histories)):
        maximal |= {sequence: level[sequence] for sequence in level.keys() - contained}
        contained = {
            sequence[:place] + sequence[place + 1 :]
            for sequence in contained | level.keys()
            for place in range(len(sequence))
        }
    return maximal


def frequent_sequences(histories: Histories) -> list[dict[tuple[int, ...], int]]:
    """The supports of sequences of 2, 3 and 4 trainings, in a sample of bounded size.

    A history holds a training once, so it holds a sequence at most once.
    """
    sample = histories.select(np.cumsum(histories.lengths) - histories.lengths < _MOST_STEPS)
    owners, ends = sample.steps()
    left = sample.ends[owners] - ends - 1
    size = int(sample.training.max(initial=0)) + 1
    # Occurrence i is of `sequences[kinds[i]]`, ends at step `ends[i]` and has `left[i]` after it.
    sequences, kinds = np.arange(size)[:, None], sample.training[ends].astype(np.int64)
    levels = []
    for _ in range(LONGEST - 1):
        grown, strides = expand(np.ones_like(left), np.minimum(left, MAX_STRIDE))
        ends, left = ends[grown] + strides, left[grown] - strides
        keys, kinds, support = np.unique(
            kinds[grown] * size + sample.training[ends], return_inverse=True, return_counts=True
        )
        frequent = support >= _threshold(support)
        prefixes, trainings = np.divmod(keys[frequent], size)
        sequences = np.column_stack([sequences[prefixes], trainings])
        supports = support[frequent].tolist()
        levels.append(dict(zip(map(tuple, sequences.tolist()), supports, strict=True)))
        kept = frequent[kinds]
        kinds, ends, left = (np.cumsum(frequent) - 1)[kinds[kept]], ends[kept], left[kept]
    return levels


def _threshold(support: Ints) -> int:
    if len(support) <= _MOST_OF_ONE_LENGTH:
        return MIN_SUPPORT
    return max(MIN_SUPPORT, int(np.sort(support)[-_MOST_OF_ONE_LENGTH - 1]) + 1)
