"""Nudges on a real broker. test_faults.py takes them through crashes and takeovers."""

import asyncio
from datetime import UTC, datetime, timedelta

from aiokafka.admin import NewTopic

from benchmarks.cluster import Cluster, wait_until
from benchmarks.kafka.acls import Acl, denying
from streams.kafka.topics import ensure_topics
from tests.kafka.mishaps import delete, exists, finishes, live, told, trainrec, wait_for_report
from tests.kafka.test_acls_and_consumers import limited_cluster
from tests.sample_events import training
from trainrec_state.messages import NUDGES

EVERY_SECOND = 1 / 86_400


def drifted(*learners):
    at = (datetime.now(UTC) - timedelta(days=3)).isoformat()
    return [*map(training, "abcdefg"), *(finishes(name) | {"at": at} for name in learners)]


def test_nudges_are_counted_withdrawn_by_an_erasure_and_never_replayed(cluster, tmp_path):
    cluster.publish(drifted("L", "gone"))
    worker = cluster.worker(nudge_days=EVERY_SECOND).start()
    wait_until(lambda: worker.metric("trainrec_messages_total", topic=NUDGES) == 6, "six nudges")
    cluster.publish([live("learner.erased", learner_id="gone")])
    cluster.settle()
    records = cluster.records(NUDGES)
    assert [one.value is None for one in records if one.key == b"gone"] == [False] * 3 + [True]

    with Cluster(cluster.config.broker, tmp_path) as other:
        where = "--state", tmp_path / "replayed", "--out", tmp_path, "--to-prefix", other.prefix
        assert trainrec(cluster, "replay", *where).exit_code == 0
        assert told(other) == {"L"} and not other.records(NUDGES)
    assert cluster.records(NUDGES) == records and not (tmp_path / "nudges.jsonl").read_text()


def test_a_deployment_that_may_not_make_the_topic_serves_on_and_says_so(own_broker, tmp_path):
    with limited_cluster(own_broker, tmp_path) as cluster:
        topic = cluster.topics[NUDGES]
        with Cluster(own_broker.address, tmp_path, prefix=cluster.prefix) as operator:
            delete(operator, NUDGES)
            wait_until(lambda: not exists(operator, NUDGES), "the topic to go")
        with denying(own_broker.address, Acl("TOPIC", "LITERAL", topic, "ALL")):
            assert "denies us access" in asyncio.run(ensure_topics(cluster.config)).no_nudges
        with denying(own_broker.address, Acl("TOPIC", "LITERAL", topic, "CREATE")):
            cluster.publish(drifted("L"))
            worker = cluster.worker(nudge_days=EVERY_SECOND).start()
            cluster.settle()
            wait_for_report(worker, "no_nudges", f"{topic} with `--partitions 2")
            assert told(cluster) == {"L"}
        assert NUDGES in asyncio.run(ensure_topics(cluster.config)).outputs


def test_a_topic_that_a_notifier_made_first_is_set_up_and_a_wrong_one_is_left_out(cluster):
    topic = f"{cluster.prefix}.{NUDGES}"
    cluster.administer(lambda admin: admin.create_topics([NewTopic(topic, 1, 1)]))
    assert cluster.topics.counts[NUDGES] == 2
    cluster.configure(NUDGES, {"cleanup.policy": "delete"})
    topics = wait_until(
        lambda: (found := asyncio.run(ensure_topics(cluster.config))).no_nudges and found, "it", 10
    )
    assert NUDGES not in topics.outputs and "cleanup.policy=compact" in topics.no_nudges
