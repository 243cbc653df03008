"""What a change to the catalogue means for the numbers, the counts and the learners."""

import numpy as np

from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.facts.catalog import UNLISTED_TRAINING, CatalogChanges
from trainrec_state.store.database import Batch
from trainrec_state.store.state import State


def follow_catalog(state: State, batch: Batch, changes: CatalogChanges) -> set[bytes]:
    """Returns the keys of those who must be folded again, since a course of theirs has split."""
    for kind, record_id in changes.touched:
        state.save_record(batch, kind, record_id)
    trainings, regrouped = state.vocabulary.trainings, set[bytes]()
    if split := set(trainings.find(changes.split).tolist()) - {0}:
        regrouped = {
            key
            for key, one in state.learners.scan()
            if not split.isdisjoint((*one.trainings(), *one.dismissed, *one.started, *one.shown))
        }
    state.number_catalog(changes)
    _update_columns(state, batch, [one for one in trainings.find(changes.courses).tolist() if one])
    return regrouped


def _update_columns(state: State, batch: Batch, changed: list[int]) -> None:
    columns, counts = state.columns, state.counts
    ids, groups = state.vocabulary.trainings.ids, columns.groups.ids
    retagged = np.array(
        [
            number
            for number in changed
            if number < len(columns.group)
            and groups[columns.group[number]]
            != state.catalog.trainings.get(ids[number], UNLISTED_TRAINING).group
        ],
        np.int32,
    )
    if not len(retagged) or not counts[POPULARITY].get(retagged).any():
        columns.update(changed)
        return
    # Those who took a training that changed group are counted again.
    everyone = state.histories()
    owners, steps = everyone.steps()
    affected = everyone.select(np.unique(owners[np.isin(everyone.training[steps], retagged)]))
    definitions = [definition for definition in counts.kept() if definition.uses_groups]
    state.count(batch, counts.whole(affected, definitions, sign=-1))
    columns.update(changed)
    state.count(batch, counts.whole(affected, definitions))
