"""On a large state the roster can be behind the stream. These make a few learners seem many."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest

from streams.config import Config
from streams.web import pacing
from streams.web.server import _tending
from streams.web.views import Views
from tests.sample_events import crowd, erased, joined, rule
from trainrec_state.reports import roster


@pytest.fixture
def views(open_engine, monkeypatch):
    monkeypatch.setattr(roster, "_MOST_IN_A_HURRY", 0)
    engine = open_engine()
    engine.apply(crowd("L", 3, ["a"], "shop"))
    return Views(SimpleNamespace(engine=engine, config=Config()))


async def found(views):
    return [one.learner_id for one in (await views.finish(views.reports.search("l"))).learners]


def test_a_roster_that_is_behind_still_forgets_the_erased_at_once(views):
    async def scenario():
        await found(views)
        views.engine.apply([erased("L1", 9)])
        assert await found(views.hurried()) == ["L0", "L1", "L2"]
        views.forget_erased()
        assert await found(views.hurried()) == ["L0", "L2"]

    asyncio.run(scenario())


def test_a_request_that_another_has_overtaken_reads_nobody_again(views):
    async def scenario():
        began = views.today() - timedelta(seconds=1)
        await views.finish(views.reports.search("l", now=views.today()))
        hurried = views.hurried()
        await hurried.finish(hurried.reports.search("l", now=began))
        assert views.reports.roster.behind == 0

    asyncio.run(scenario())


def test_a_team_is_exact_unless_it_is_asked_for_in_a_hurry(views):
    async def team(views):
        report = await views.finish(views.reports.project("shop"))
        return [one.learner_id for one in report.members], views.reports.roster.behind

    async def scenario():
        await found(views)
        moves = [joined("new", "shop", 5), joined("L0", "bank", 5, ended_project_id="shop")]
        views.engine.apply(moves)
        assert await team(views.hurried()) == (["L0", "L1", "L2"], 2)
        assert await team(views) == (["L1", "L2", "new"], 0)

    asyncio.run(scenario())


def test_a_hurried_question_sets_the_count_going(views, monkeypatch):
    monkeypatch.setattr("streams.web.views.REST", 1e9)
    views.service.not_ready = lambda: "catching up on a backlog"

    async def lacking():
        hurried = views.hurried()
        return (await hurried.finish(hurried.reports.unmet(now=views.today()))).total

    async def scenario():
        keeping_up = asyncio.create_task(views.keep_up())
        await views.prepared.wait()
        views.engine.apply([rule("all", "require", ["b"])])
        assert await lacking() == 0
        async with asyncio.timeout(60):
            while await lacking() != 3:
                await asyncio.sleep(0.01)
        keeping_up.cancel()

    asyncio.run(scenario())


def test_other_tasks_have_turns_during_a_report(views, monkeypatch):
    monkeypatch.setattr(pacing, "_SLICE_SECONDS", -1)
    monkeypatch.setattr(pacing, "_LONGEST_SLICE_SECONDS", -1)

    async def scenario():
        await found(views)
        report, turns = asyncio.create_task(views.finish(views.reports.project("shop"))), 0
        while not report.done():
            turns += 1
            await asyncio.sleep(0)
        assert turns > report.result().people

    asyncio.run(scenario())


def test_where_no_reader_is_expected_nobody_is_read_until_one_comes(views):
    async def scenario():
        async with asynccontextmanager(_tending)(views, False, None), asyncio.timeout(60):
            for _ in range(20):
                await asyncio.sleep(0)
            assert not views.reports.roster.is_started
            assert await found(views) == ["L0", "L1", "L2"]
            await views.prepared.wait()

    asyncio.run(scenario())
