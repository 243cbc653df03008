"""On a large state, views are made again only now and then. These make every view seem costly."""

import asyncio
from types import SimpleNamespace

import pytest

from streams.config import Config
from streams.web import pacing
from streams.web.views import Views
from tests.sample_events import crowd, event, joined


@pytest.fixture
def views(open_engine, monkeypatch):
    monkeypatch.setattr(pacing, "_UNNOTICED_SECONDS", 1e-9)
    monkeypatch.setattr(pacing, "_REST", 1e9)
    engine = open_engine()
    engine.apply(crowd("L", 3, ["a"], "shop"))
    return Views(SimpleNamespace(engine=engine, config=Config()))


async def found(views):
    return [one.learner_id for one in (await views.finish(views.reports.search("l"))).learners]


def test_a_roster_that_is_behind_still_forgets_the_erased_at_once(views):
    async def scenario():
        await found(views)
        views.engine.apply([event("learner.erased", 9, learner_id="L1")])
        await found(views)
        assert views.reports.roster.find("l", 9) == ["L0", "L1", "L2"]
        views.forget_erased()
        assert views.reports.roster.find("l", 9) == ["L0", "L2"]
        assert await found(views) == ["L0", "L2"]

    asyncio.run(scenario())


def test_a_team_is_exact_while_the_roster_is_behind(views):
    async def scenario():
        await found(views)
        views.engine.apply(
            [joined("new", "shop", 5), joined("L0", "bank", 5, ended_project_id="shop")]
        )
        report = await views.finish(views.reports.project("shop"))
        assert [one.learner_id for one in report.members] == ["L1", "L2", "new"]

    asyncio.run(scenario())


def test_other_tasks_have_turns_during_a_report(views, monkeypatch):
    monkeypatch.setattr(pacing, "_SLICE_SECONDS", -1)

    async def scenario():
        await found(views)
        report, turns = asyncio.create_task(views.finish(views.reports.project("shop"))), 0
        while not report.done():
            turns += 1
            await asyncio.sleep(0)
        assert turns > report.result().people

    asyncio.run(scenario())
