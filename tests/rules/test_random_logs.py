"""Whatever happens, in whatever order it arrives, nothing that the engine says breaks a rule."""

import pytest

from tests.rules.random_logs import RandomLog
from tests.rules.recounting import Recount


@pytest.mark.parametrize("seed", range(6))
def test_nothing_breaks_a_rule_after_any_batch_and_order_leaves_no_trace(seed, open_engine):
    recount = Recount(open_engine(list_length=(3, 8)[seed % 2], path_length=(4, 6)[seed % 2]))
    statuses = set()
    for batch, now in RandomLog(seed).batches():
        recount.apply(batch, now)
        assert recount.breaches() == [], now
        statuses |= {one.status for one in recount.rules.compliance().values()}
    assert statuses
    at_once = open_engine()
    at_once.apply(recount.log[::-1])
    assert at_once.digest() == recount.engine.digest()
    assert recount.engine.verify() == []
