"""What is done on one worker's pages holds on another's."""

import pytest
from playwright.sync_api import expect

from benchmarks.cluster import Cluster, wait_until
from tests.web import managing
from tests.web.managing import PEOPLE, REPORT


@pytest.fixture(scope="module", autouse=True)
def workers(broker, tmp_path_factory):
    """Before the browser, beside which no event loop can run."""
    with Cluster(broker, tmp_path_factory.mktemp("pages"), partitions=2) as cluster:
        started = [cluster.worker().start() for _ in range(2)]
        cluster.settle()
        yield started


def test_an_import_a_mended_letter_an_experiment_and_an_erasure_reach_both(page, workers):
    first, second = (f"http://127.0.0.1:{worker.port}" for worker in workers)

    def letters(address):
        return page.request.get(f"{address}/api/dead-letters").json()["total"]

    people = [PEOPLE[0].replace("Badge", "learner_id"), *PEOPLE[1:]]
    report = [REPORT[0].replace("Wer", "learner_id"), *REPORT[1:]]
    managing.choose_exports(page, first, people, report)
    managing.apply_the_import(page, first)
    managing.mend_the_bad_row(page, second)
    wait_until(lambda: letters(first) == 1, "the mended letter to go")
    assert page.request.delete(f"{first}/api/learners/E2").status == 204
    expect(page.get_by_text("No dead letters")).to_be_visible()

    managing.start_an_experiment(page, learners=39)
    wait_until(lambda: managing.arms(page, first) == managing.arms(page, second), "the arms")
    assert set(managing.arms(page, first)) == {("none", False), ("ranker", True)}
    managing.end_the_experiment(page)
    wait_until(lambda: set(managing.arms(page, first)) == {(None, True)}, "the end")
    page.request.get(f"{first}/api/learners/E4/next-trainings?shown=true")
    counts = f"{second}/api/impact/responses"
    wait_until(lambda: page.request.get(counts).json()["reasons"], "the showing")
