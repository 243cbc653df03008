"""One list out of several. A merged list has no common scale, so it scores 1 / place."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.methods.protocol import Ranking
from trainrec_state.numeric.arrays import Ints


def one_after_another(rankings: Sequence[Ranking], limit: int) -> Ranking:
    """The first list, filled up from the second, and so on."""
    return _merge(rankings, np.arange(sum(part.trainings.shape[1] for part in rankings)), limit)


def in_turn(rankings: Sequence[Ranking], limit: int) -> Ranking:
    """The best of each list, then the second best of each, and so on.

    For two lists and any K, the first K hold the paper's union of ⌈K/2⌉ and ⌊K/2⌋.
    """
    places = np.concatenate([np.arange(part.trainings.shape[1]) for part in rankings])
    return _merge(rankings, np.argsort(places, kind="stable"), limit)


def _merge(rankings: Sequence[Ranking], columns: Ints, limit: int) -> Ranking:
    trainings, evidence, sources = (
        np.concatenate([getattr(part, field) for part in rankings], axis=1)[:, columns]
        for field in ("trainings", "evidence", "sources")
    )
    by_training = np.argsort(trainings, axis=1, kind="stable")
    ordered = np.take_along_axis(trainings, by_training, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = 0
    np.put_along_axis(trainings, by_training, ordered, axis=1)
    kept = np.argsort(trainings == 0, axis=1, kind="stable")[:, :limit]
    trainings, evidence, sources = (
        np.take_along_axis(field, kept, axis=1) for field in (trainings, evidence, sources)
    )
    return Ranking(trainings, (trainings != 0) / np.arange(1, kept.shape[1] + 1), evidence, sources)
