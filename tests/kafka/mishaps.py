"""Doing things to a cluster's topics, and seeing what its workers make of that."""

import json
import signal
from contextlib import contextmanager
from datetime import UTC, datetime

from aiokafka.admin import NewTopic
from click.testing import CliRunner

from benchmarks.cluster import wait_until
from streams.cli import main
from streams.kafka.layout import describe_layout
from streams.kafka.topics import OUTPUTS, topic_settings

LISTS, PATHS = OUTPUTS


def trainrec(cluster, *arguments):
    return CliRunner().invoke(main, [*map(str, arguments), *cluster.options])


def live(kind, **fields):
    return {"type": kind, "at": datetime.now(UTC).isoformat(), **fields}


def finishes(learner, training="a"):
    return live("training.completed", learner_id=learner, training_id=training)


def as_records(events):
    return [(None, json.dumps(event).encode()) for event in events]


def told(cluster):
    """The learners whose last record among the lists is a list."""
    last = {record.key: record.value for record in cluster.records(LISTS)}
    return {key.decode() for key, value in last.items() if value and b"trainings" in value}


def exists(cluster, name):
    topic = cluster.topics[name]
    return topic in cluster.administer(lambda admin: describe_layout(admin, [topic])).topics


def delete(cluster, *names):
    topics = [cluster.topics[name] for name in names]
    cluster.administer(lambda admin: admin.delete_topics(topics))


def recreate(cluster, name):
    settings = topic_settings(name, 1)
    topic = NewTopic(cluster.topics[name], cluster.topics.counts[name], 1, topic_configs=settings)
    delete(cluster, name)
    cluster.administer(lambda admin: admin.create_topics([topic]))
    wait_until(lambda: exists(cluster, name), "the new topic")


def members(cluster):
    group = cluster.topics.group
    (described,) = cluster.administer(lambda admin: admin.describe_consumer_groups([group]))
    return {member[0] for member in described.groups[0][5]}


@contextmanager
def paused(worker):
    worker.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        worker.process.send_signal(signal.SIGCONT)


def is_reported(worker, kind, words):
    """In the log, a metric, the console and the readiness check."""
    console = json.loads(worker.request("/api/activity")[1])["incidents"]
    return (
        any(words in line and '"error"' in line for line in worker.log)
        and worker.metric("trainrec_incidents_total", kind=kind)
        and any(one["kind"] == kind and words in one["text"] for one in console)
        and kind in worker.request("/readyz")[1]
    )


def wait_for_report(worker, kind, words):
    wait_until(lambda: is_reported(worker, kind, words), f"a report of {kind}: {words}", 60)
