"""A learner's candidates share one walk through the prerequisites."""

import numpy as np
import pytest

from trainrec_state.rules import kernels

LENGTH = 300


class CountedReads(list):
    reads = 0

    def __getitem__(self, place):
        self.reads += 1
        return super().__getitem__(place)


@pytest.mark.parametrize(("foot", "first_step"), [(kernels.DONE, 2), (kernels.DISMISSED, 0)])
def test_every_training_of_a_chain_is_routed_in_one_walk(foot, first_step, monkeypatch):
    # Training n needs n - 1.
    offsets, needs = np.array([0, 0, *range(LENGTH)]), CountedReads(range(1, LENGTH))
    status, work = np.zeros(LENGTH + 1, np.int8), np.zeros((kernels.WORK_ROWS, LENGTH + 1), int)
    status[1] = foot
    monkeypatch.setattr(kernels, "_is_open", lambda _, __, bits, course, ___: not bits[course])
    found = {
        kernels._first_step.py_func(None, 0, offsets, needs, status, work, training, False)
        for training in range(LENGTH, 1, -1)
    }
    assert found == {first_step}
    assert needs.reads <= 2 * LENGTH
