"""The console as a Kafka worker serves it."""

import pytest
from playwright.sync_api import expect

from benchmarks.cluster import Cluster
from tests.sample_events import event
from tests.web import department
from tests.web.browsing import card, stat, visit
from tests.web.learning_team import LearningTeam


@pytest.fixture(scope="module")
def workers(broker, tmp_path_factory):
    with Cluster(broker, tmp_path_factory.mktemp("console"), partitions=2) as cluster:
        cluster.topics  # noqa: B018
        first, second = cluster.worker().start(), cluster.worker().start()
        cluster.settle()
        counted = department.sync(cluster.folder, first.port)
        cluster.settle()
        yield first, second, counted


@pytest.fixture(scope="module")
def service(workers):
    return workers[0]


@pytest.fixture(scope="module", autouse=True)
def count(workers):
    return workers[2]


class TestOnKafka(LearningTeam):
    pass


def test_an_erasure_on_one_worker_leaves_the_pages_of_another(page, workers, count):
    first, second, _ = workers
    visit(page, second, "learners", "0000")
    expect(page.locator("h1")).to_have_text("Noël Van Der Échantillon")
    at = page.evaluate("() => new Date().toISOString()")
    erasure = event("learner.erased", 0, learner_id="0000") | {"at": at}
    assert first.request("/api/events", erasure)[0] == 200
    expect(page.locator("h1")).to_have_text("Not found")

    visit(page, second, "learners", q="echantillon")
    expect(page.locator(".empty")).to_contain_text("Nobody matches")
    visit(page, second, "learners", "0001")
    expect(card(page, "Profile")).to_contain_text("Manager0000")
    visit(page, second, "compliance")
    expect(stat(page, "Required of")).to_have_text(f"{len(count.people) - 1} people")
