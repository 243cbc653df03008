"""Names for the array types that cross module boundaries."""

from collections.abc import Collection
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

# One part of a model. Ids are stored as text, because each state numbers them in its own order.
Parameters = dict[str, NDArray[Any]]


def column(records: Collection[object], name: str) -> Ints:
    """One whole-number attribute of each record."""
    return np.fromiter(map(attrgetter(name), records), np.int64, len(records))
