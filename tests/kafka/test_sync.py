import json

from benchmarks.cluster import wait_until
from tests.kafka.test_worker import trainrec
from tests.sync.department import Department, write_tables
from tests.sync.nights import Expectation, Nights
from trainrec_state import Engine


def test_any_worker_takes_the_next_night_even_while_it_rebuilds(cluster, tmp_path):
    def sync(worker):
        url = f"http://127.0.0.1:{worker.port}"
        return json.loads(trainrec("sync", *files, "--url", url, "--force", "--json"))

    expected = Expectation(nights := Nights(1))
    files = write_tables(tmp_path / "files", nights.files())
    first = cluster.worker().start()
    cluster.settle()
    assert sync(first)["added"]
    expected.note()
    cluster.settle()
    assert {one["cause"] for one in cluster.messages("next-trainings")} == {"backfill"}

    second = cluster.worker().start()
    wait_until(lambda: second.request("/healthz")[0], "the port")
    assert sync(second)["events"] == 0
    nights.change()
    files = write_tables(tmp_path / "files", nights.files())
    assert sync(second)["events"]
    assert sync(first)["events"] == 0
    with Engine(first.state, read_only=True) as engine:
        expected.check(Department(engine, tmp_path))
