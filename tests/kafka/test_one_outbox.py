"""One log, in the same batches and under one model, gives the same messages on every runner."""

import json
import shutil
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from benchmarks.cluster import Cluster
from tests.cli.conftest import trainrec
from tests.outbox.test_stream import LEARNERS, NAMES, happening, record
from tests.sample_events import crowd, rule
from tests.web.serving import Server, eventually
from trainrec_state import Engine
from trainrec_state.messages import LISTS, PATHS

__all__ = ["trainrec"]
DAYS = 36


def batches_until_today(random):
    """The first are older than `backfill_days`, and the last are not."""
    now, batches = datetime.now(UTC), [[]]
    for step in range(1, 3 * DAYS):
        age, event = DAYS + 0.1 - step / 3, happening(random, step)
        if random.random() < 0.05:
            effect = random.choice(["require", "promote", "hide"])
            event = rule("r", effect, random.sample(NAMES, 2))
        batches[-1].append(event | {"at": (now - timedelta(age)).isoformat()})
        if random.random() < (0.1 if age > 7 else 0.4):
            batches.append([])
    return list(filter(None, batches))


def by_learner(messages):
    found = defaultdict(list)
    for topic, learner, value in messages:
        if learner in LEARNERS:
            found[topic, learner].append(value and json.loads(value))
    return dict(found)


def from_files(out):
    return by_learner(
        (topic, (one := json.loads(line))["learner_id"], None if one.get("tombstone") else line)
        for topic in (LISTS, PATHS)
        for line in (out / f"{topic}.jsonl").read_text().splitlines()
    )


@pytest.mark.parametrize("seed", range(2))
def test_apply_run_serve_and_a_worker_send_the_same(seed, broker, tmp_path, trainrec, monkeypatch):
    random = Random(seed)
    base = [record(random, name, 0) for name in NAMES]
    base += [one for n in range(60) for one in crowd(f"c{n}-", 1, random.sample(NAMES, 6))]
    (tmp_path / "base.jsonl").write_text("\n".join(map(json.dumps, base)))
    trainrec("run", "base.jsonl", "--state", "base")
    for runner in ("apply", "run", "serve", "worker"):
        shutil.copytree(tmp_path / "base", tmp_path / runner / "state")
    monkeypatch.setattr(Engine, "try_refresh", lambda _: None)
    batches = batches_until_today(random)

    with Engine(tmp_path / "apply/state") as engine:
        engine.apply([], datetime.now(UTC))
        sent = [one for batch in batches for one in engine.apply(batch, datetime.now(UTC))]
    expected = by_learner(sent)
    causes = {one.message.cause for one in sent if one.learner_id in LEARNERS and one.message}
    assert len(causes) >= 4 and {"backfill", "catalog_change"} <= causes

    for batch in batches:
        (tmp_path / "batch.jsonl").write_text("\n".join(map(json.dumps, batch)))
        now = datetime.now(UTC).isoformat()
        trainrec("run", "batch.jsonl", "--state", "run/state", "--out", "run/out", "--as-of", now)
    assert from_files(tmp_path / "run/out") == expected

    with Server(tmp_path / "serve") as server:
        for batch in batches:
            server.post(batch)
            eventually(lambda: "trainrec_reviewing 0" in server.get("/metrics"))
    assert from_files(server.out) == expected

    with Cluster(broker, tmp_path, partitions=1) as cluster:
        worker = cluster.worker(tmp_path / "worker/state").start()
        for batch in batches:
            cluster.settle()
            assert worker.request("/api/events", batch)[0] == 200
        cluster.settle()
        on_topics = [
            (topic, one.key.decode(), one.value)
            for topic in (LISTS, PATHS)
            for one in cluster.records(topic)
        ]
    assert by_learner(on_topics) == expected
