"""Every kernel that whole runs reach gives the same bits as Python and compiled."""

import sys
from collections import Counter
from copy import deepcopy

import numpy as np

from tests.rules.sample_log import sample_log
from trainrec_state.methods import METHODS
from trainrec_state.numeric.compiled import Kernel
from trainrec_state.numeric.interpreting import attempt


def bits(value):
    if isinstance(value, tuple):
        return [bits(one) for one in value]
    if value is None:
        return None
    return np.asarray(value).dtype.kind, np.asarray(value).tobytes()


def test_every_kernel_gives_the_same_bits_both_ways(open_engine, tmp_path, monkeypatch):
    calls, checked, faults, compiled = Counter(), set(), {}, Kernel.__call__

    def both_ways(kernel, *arguments):
        calls[kernel] += 1
        if calls[kernel] > 4 and calls[kernel].bit_count() > 1:
            return compiled(kernel, *arguments)
        copies, name = deepcopy(arguments), f"{kernel.__module__}.{kernel.__name__}"
        result = compiled(kernel, *arguments)
        checked.update(kernel._family)
        try:
            found = bits((*copies, attempt(kernel.interpreted, copies, 60)))
        except Exception as error:
            faults[name] = repr(error)
        else:
            pairs = enumerate(zip(found, bits((*arguments, result)), strict=True))
            if places := [place for place, (one, other) in pairs if one != other]:
                faults[name] = f"arguments {places} differ; the last is the result"
        return result

    monkeypatch.setattr(Kernel, "__call__", both_ways)
    engine, log = open_engine("state"), sample_log(tmp_path, 100, 5)
    log.sort(key=lambda event: event["at"])
    engine.apply(log[:-60])
    for start in range(len(log) - 60, len(log), 10):
        calls.clear()
        engine.apply(log[start : start + 10])
    for method in METHODS:
        calls.clear()
        list(engine.lists([log[-1]["learner_id"]], engine.now(), None, method))
    other = open_engine("state", read_only=True, planner="sarlr")
    for event in log[-20:]:
        other.path(event["learner_id"])
    assert faults == {}
    modules = [one for name, one in sys.modules.items() if name.startswith("trainrec_state")]
    kernels = {one for module in modules for one in vars(module).values() if type(one) is Kernel}
    assert [one.__name__ for one in kernels - checked] == []
