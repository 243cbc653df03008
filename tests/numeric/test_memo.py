import numpy as np
import pytest

from trainrec_state.numeric.memo import Memo


def test_more_keys_than_are_kept_get_their_own_values():
    random, memo = np.random.default_rng(0), Memo(lambda key: key // 3 + 1)
    known = np.append(random.integers(-(1 << 62), 1 << 62, 90_000), 0)
    for _ in range(4):
        keys = random.choice(known, (20_000, 5))
        keys[0, 0] = 0
        assert (memo.of(keys) == keys // 3 + 1).all()


def test_a_key_is_worked_out_once():
    asked = []
    memo = Memo(lambda key: asked.append(key) or key)
    for _ in range(2):
        memo.of(np.array([5, 0, 5, 7]))
    assert asked == [0, 5, 7]


def test_a_key_that_fails_spoils_no_other():
    memo = Memo(lambda key: 12 // (key - 1))
    with pytest.raises(ZeroDivisionError):
        memo.of(np.array([2, 1, 3]))
    assert memo.of(np.array([3, 0, 2])).tolist() == [6, -12, 12]
