"""Lists of numbers as the kernels read them."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from trainrec_state.numeric.arrays import Ints

# One list after another: that of key i is `values[offsets[i]:offsets[i + 1]]`.
Packed = tuple[Ints, Ints]


def packed(lists: Mapping[int, Sequence[int]], keys: int) -> Packed:
    lengths = np.zeros(keys + 1, np.int64)
    lengths[1:][list(lists)] = [len(values) for values in lists.values()]
    values = chain.from_iterable(lists[key] for key in sorted(lists))
    return np.cumsum(lengths), np.fromiter(values, np.int64)
