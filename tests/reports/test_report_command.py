import asyncio
import json
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import make_mocked_request

from streams.config import Config
from streams.web.routes import OPERATIONS
from streams.web.views import Views
from tests.web.company import EVENTS


@pytest.fixture
def engine(open_engine):
    engine = open_engine("state")
    engine.apply(EVENTS)
    return engine


@pytest.mark.parametrize(
    ("words", "url"),
    [
        ("learner mover", "/api/learners/{learner_id}"),
        ("history mover --limit 2", "/api/learners/{learner_id}/history?limit=2"),
        ("what-if mover bank", "/api/learners/{learner_id}/what-if?project_id=bank"),
        ("project shop", "/api/projects/{project_id}"),
        ("team-skills shop", "/api/projects/{project_id}/skills"),
        ("training java1", "/api/trainings/{training_id}"),
        ("overview", "/api/overview"),
        ("search java basics", "/api/search?q=java+basics"),
    ],
)
def test_the_command_prints_what_http_replies(engine, trainrec, words, url):
    views = Views(SimpleNamespace(engine=engine, config=Config()))
    views.now = engine.now
    ids = {"learner_id": "mover", "project_id": "shop", "training_id": "java1"}
    operation = next(one for one in OPERATIONS if one.path == url.partition("?")[0])

    async def ask():
        return await operation.handler(views, make_mocked_request("GET", url, match_info=ids))

    printed = trainrec("report", *words.split(), "--state", "state").stdout
    assert json.loads(printed) == json.loads(asyncio.run(ask()).body)


def test_what_is_not_there_is_named(engine, trainrec):
    for words in (
        "learner x",
        "project x",
        "training x",
        "what-if mover x",
        "what-if mover bank x",
    ):
        assert "'x'" in trainrec("report", *words.split(), "--state", "state", exits=1).stderr
    assert "no report" in trainrec("report", "learner", "--state", "state", exits=2).stderr


def test_a_what_if_changes_nothing(engine):
    before = engine.digest()
    moved = engine.reports.what_if("mover", "bank", k=1)
    assert [one.training_id for one in moved.next_trainings.trainings] == ["ethics"]
    assert engine.reports.learner("mover").project_id == "shop"
    assert engine.digest() == before
