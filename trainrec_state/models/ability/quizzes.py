"""Which questions belong together. No event says so, but they are answered one after another."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trainrec_state.models.ability.sample import Sample
from trainrec_state.numeric.arrays import Ints

# Answers up to this far apart link their questions.
_REACH = 2
_ROUNDS, _EARLY_ROUND = 14, 3
# Were all to move at once, two neighbours would swap their labels for ever.
_MOVING = 0.7


class Quizzes(NamedTuple):
    """For each item: its quiz, numbered from 1 by falling use, and a finer part of that."""

    whole: Ints
    part: Ints


def find_quizzes(sample: Sample) -> Quizzes:
    """Label propagation: each question takes the label that most of its neighbours have."""
    count, random = len(sample.items), np.random.default_rng(0)
    links, items = _links(sample), np.arange(count)
    labels = early = items
    for number in range(_ROUNDS):
        votes = links @ sparse.csr_array((np.ones(count), (items, labels)), (count, count))
        votes.data += 0.1 * random.random(votes.nnz)
        voters = np.repeat(items, np.diff(votes.indptr))
        wins = votes.data == np.maximum.reduceat(votes.data, votes.indptr[:-1])[voters]
        chosen = np.empty(count, np.int64)
        chosen[voters[wins]] = votes.indices[wins]
        labels = np.where(random.random(count) < _MOVING, chosen, labels)
        early = labels if number == _EARLY_ROUND else early
    use = np.bincount(labels[sample.item_of_step[sample.answers]], minlength=count)
    return Quizzes(1 + np.argsort(np.argsort(-use, kind="stable"))[labels], early)


def _links(sample: Sample) -> sparse.csr_array:
    """A faint link to itself gives a vote to an item that has no other."""
    count = len(sample.items)
    items, learners = sample.item_of_step[sample.answers], sample.learner_of_step[sample.answers]
    pairs = np.hstack(
        [
            np.array([items[:-apart], items[apart:]])[:, learners[:-apart] == learners[apart:]]
            for apart in range(1, _REACH + 1)
        ]
    )
    links = sparse.csr_array((np.ones(pairs.shape[1]), (pairs[0], pairs[1])), (count, count))
    return sparse.csr_array(links + links.T + 0.01 * sparse.eye_array(count))
