"""The catalogue as arrays, indexed by a training's number."""

from collections.abc import Iterable

import numpy as np

from trainrec_state.facts.catalog import UNLISTED_TRAINING, Catalog
from trainrec_state.facts.vocabulary import Names
from trainrec_state.numeric.arrays import Flags, Ints


class CatalogColumns:
    """In `group`, `channel` and `stage`, 0 means unknown. `id_rank` breaks every tie."""

    def __init__(self, catalog: Catalog, trainings: Names) -> None:
        self._catalog = catalog
        self._trainings = trainings
        self._by_id = [0]
        self.groups = Names()
        self.channels = Names()
        self.group: Ints = np.zeros(1, np.int32)
        self.channel: Ints = np.zeros(1, np.int32)
        self.stage: Ints = np.zeros(1, np.int32)
        self.available: Flags = np.zeros(1, np.bool_)
        self.listed: Flags = np.zeros(1, np.bool_)
        self.id_rank: Ints = np.zeros(1, np.int32)

    def update(self, changed: Iterable[int] = ()) -> None:
        """Take in the trainings numbered since the last call, and those whose record changed."""
        ids = self._trainings.ids
        new = range(len(self.group), len(ids))
        if new:
            self.group, self.channel, self.stage = (
                np.pad(values, (0, len(new))) for values in (self.group, self.channel, self.stage)
            )
            self.available = np.pad(self.available, (0, len(new)))
            self.listed = np.pad(self.listed, (0, len(new)))
            self._by_id = sorted([*self._by_id, *new], key=ids.__getitem__)
            self.id_rank = np.empty(len(ids), np.int32)
            self.id_rank[self._by_id] = np.arange(len(ids))
        for number in {*changed, *new}:
            training = self._catalog.trainings.get(ids[number], UNLISTED_TRAINING)
            # Such a number stood for a training until it joined another course.
            has_moved = ids[number] in self._catalog.versions and not self._catalog.members.get(
                ids[number]
            )
            self.group[number] = self.groups.add(training.group)
            self.channel[number] = self.channels.add(training.channel)
            self.stage[number] = self._catalog.tagger.stage(training.level)
            self.available[number] = not (training.retired or has_moved)
            self.listed[number] = ids[number] in self._catalog.trainings
