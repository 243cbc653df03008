"""One of three brokers hangs. The tests share that outage, since Kafka takes 9 s to notice it."""

import asyncio
from types import SimpleNamespace

import pytest
from aiokafka.admin import NewTopic
from click.testing import CliRunner

from benchmarks.cluster import Cluster, wait_until
from streams.cli import main
from streams.kafka.layout import describe_layout, describe_settings
from streams.kafka.topics import DEAD_LETTERS, JOURNAL, ensure_topics
from tests.kafka.mishaps import told, wait_for_report
from tests.sample_events import completed, training


def learners_told(cluster):
    return sorted(message["learner_id"] for message in cluster.messages("next-trainings"))


@pytest.fixture(scope="module")
def outage(three_brokers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outage")
    weak = Cluster(three_brokers.address, folder, partitions=3, replication_factor=1)
    hung = three_brokers.leader(weak.topics[DEAD_LETTERS])
    others = [broker.address for broker in three_brokers.brokers if broker is not hung]
    hung_first = ",".join([hung.address, *others])
    settings = {"partitions": 3, "method": "next-frequent"}
    with (
        Cluster(hung_first, folder, **settings) as live,
        Cluster(hung_first, folder / "frail", **settings) as frail,
    ):
        lone = NewTopic(f"{frail.prefix}.xapi", -1, -1, replica_assignments={0: [hung.number]})
        frail.administer(lambda admin: admin.create_topics([lone]))
        frail.publish([training("a"), training("b")])
        frail.worker().start()
        live.publish([training("a"), training("b"), completed("before", "a", 1)])
        worker = live.worker().start()
        live.settle()
        frail.settle()
        hung.freeze()
        # These clients start while the cluster still counts the silent broker as alive.
        live.publish(completed(f"during-{n}", "a", 2) for n in range(20))
        three_brokers.wait_until_dropped(hung)
        yield SimpleNamespace(
            weak=weak, live=live, frail=frail, worker=worker, others=",".join(others)
        )


def test_a_worker_serves_on_and_tells_each_learner_once(outage):
    expected = {"before", *(f"during-{n}" for n in range(20))}
    wait_until(lambda: set(learners_told(outage.live)) == expected, "every learner's message")
    assert outage.worker.is_running
    assert learners_told(outage.live) == sorted(expected)


@pytest.mark.parametrize("command", ["dead-letters list", "replay --from inputs --state {}"])
def test_reading_a_partition_with_no_leader_is_an_error(outage, tmp_path, command):
    result = CliRunner().invoke(main, [*command.format(tmp_path).split(), *outage.weak.options])
    assert result.exit_code == 1
    assert "no broker leads" in result.output


def test_a_first_start_with_a_broker_down_still_replicates_safely(outage, tmp_path):
    new = Cluster(outage.others, tmp_path, partitions=1)
    journal = new.topics[JOURNAL]
    layout = new.administer(lambda admin: describe_layout(admin, [journal]))
    settings = new.administer(lambda admin: describe_settings(admin, [journal]))
    assert (len(layout.live_brokers), layout.replicas(journal)) == (2, 3)
    assert settings[journal].values["min.insync.replicas"] == "2"
    assert new.topics.warnings == ()


def test_too_few_replicas_are_reported(outage):
    (warning,) = outage.weak.topics.warnings
    assert outage.weak.topics[JOURNAL] in warning
    assert "is 1 where the cluster allows 3" in warning


def test_too_few_acknowledgements_are_reported_while_they_last(outage):
    live = outage.live
    live.configure("xapi", {"min.insync.replicas": 1})
    (warning,) = wait_until(lambda: asyncio.run(ensure_topics(live.config)).warnings, "a warning")
    assert f"a write to {live.topics['xapi']}," in warning
    assert "min.insync.replicas=2" in warning
    wait_for_report(outage.worker, "weak_topic", warning)

    live.configure("xapi", {})
    wait_until(lambda: "weak_topic" not in outage.worker.request("/readyz")[1], "it to close")


def test_an_input_that_loses_its_leader_is_reported_and_holds_up_no_other(outage):
    frail, (worker,) = outage.frail, outage.frail.workers
    wait_for_report(worker, "weak_topic", f"No broker leads {frail.topics['xapi']}[0]")
    assert worker.stop() == 0
    worker.start()
    frail.publish([completed("despite", "a", 1)])
    wait_until(lambda: "despite" in told(frail), "a message from the other inputs")


def test_a_session_timeout_that_the_broker_refuses_is_one_clear_line(outage, tmp_path):
    with Cluster(outage.others, tmp_path, partitions=1, session_timeout_seconds=3) as hasty:
        worker = hasty.worker().start()
        assert worker.wait() == 1
    assert "refuses session_timeout_seconds=3" in worker.log[-1]
    assert not any("InvalidSessionTimeout" in line and "again" in line for line in worker.log)
