"""The process that fits a model beside a service."""

import asyncio
import os

import numpy as np
import psutil
import pytest

from streams.service import refreshing
from streams.service.activity import Activity
from tests.sample_events import crowd, profile
from trainrec_state.facts import histories
from trainrec_state.facts.histories import Histories


@pytest.fixture
def engine(open_engine):
    engine = open_engine()
    people = [profile(f"p{n}", attributes={"site": str(n % 2)}) for n in range(5)]
    engine.apply([*crowd("a", 4, ["x", "y"], "P"), *crowd("b", 3, ["y", "z", "x"]), *people])
    return engine


def refresher_of(engine):
    return refreshing.Refresher(engine, Activity(engine), 60)


@pytest.mark.parametrize(("is_awaited", "niceness"), [(False, 19), (True, 3)])
def test_a_long_fit_gives_way_unless_it_is_awaited(engine, monkeypatch, is_awaited, niceness):
    monkeypatch.setattr(refreshing, "MANY_FACTS", 5)
    others = set(psutil.Process().children())

    async def watch():
        fitting = asyncio.create_task(refresher_of(engine).fit(is_awaited=is_awaited))
        while "_keep_releasing" not in str(asyncio.all_tasks()):
            await asyncio.sleep(0.01)
        (child,) = set(psutil.Process().children()) - others
        found = child.nice()
        fitting.cancel()
        await asyncio.wait([fitting])
        return found, child.is_running()

    assert asyncio.run(watch()) == (min(os.nice(0) + niceness, 19), False)


def test_a_fit_sees_the_writes_that_are_being_flushed(engine, monkeypatch):
    monkeypatch.setattr(refreshing, "_WORTH_FLUSHING_BYTES", 0)
    tables = set(engine.folder.glob("*/*.sst"))
    engine.apply(crowd("c", 3, ["z", "w"]))
    assert not engine.model_is_stale(0.5)
    fit = asyncio.run(refresher_of(engine).fit(is_awaited=True))
    before = engine.model.version
    fit.adopt(engine)
    assert engine.model.version == engine.fit().version != before
    assert set(engine.folder.glob("*/*.sst")) > tables


def test_histories_are_the_same_when_gathered_a_few_at_a_time(engine, monkeypatch):
    monkeypatch.setattr(histories, "_LEARNERS_AT_ONCE", 5)
    learners = [one for _, one in engine.state.learners.scan()]
    for some in (learners, []):
        np.testing.assert_equal(vars(Histories.of_many(some)), vars(Histories.of(some)))
