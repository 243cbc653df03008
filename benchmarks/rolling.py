"""Upgrades three workers one by one under load, and then restarts three brokers in turn.

Exits with 1 if a guarantee breaks or a read fails. Give it an earlier release's program:

python -m benchmarks.rolling ../released/.venv/bin/trainrec
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.cluster import TRAINREC, Cluster, wait_until
from benchmarks.kafka.audit import SETTINGS, Notifier, audit
from benchmarks.kafka.three_brokers import ThreeBrokers
from benchmarks.kafka.traffic import Load, Portal

# Long enough for a refresh, so that each release also meets the other's models.
_SIDE_BY_SIDE_SECONDS = 15


def run(
    brokers: ThreeBrokers, folder: Path, old: Path, learners: int, rate: float, logs: Path | None
) -> dict:
    with (
        Cluster(brokers.address, folder, refresh_seconds=10, **SETTINGS) as cluster,
        ExitStack() as ending,
    ):
        if logs:
            ending.callback(cluster.save_logs, logs)
        workers = [cluster.worker() for _ in range(3)]
        for worker in workers:  # They make the topics, as they did in a real installation.
            worker.program = [old]
            wait_until(worker.start().is_ready, "an old worker")
        # As the old release reads its own sample, the events hold only what both releases know.
        sample, events = folder / "sample", folder / "events.jsonl"
        quietly = partial(subprocess.run, check=True, capture_output=True)
        quietly([old, "simulate", "--out", sample, "--learners", str(learners)])
        events.write_bytes(quietly([old, "convert", *sample.iterdir()]).stdout)
        notifier, load = Notifier(cluster), Load(cluster, [events], 1, rate)
        notifier.start()
        load.start()
        time.sleep(_SIDE_BY_SIDE_SECONDS)
        learner, began = load.pulses[0]["learner_id"], time.monotonic()
        with Portal(workers, learner) as upgrade:
            for worker in workers:
                upgrade.remove(worker)
                assert worker.stop() == 0, worker.log[-5:]
                worker.program = TRAINREC
                wait_until(worker.start().is_ready, "a new worker")
                upgrade.add(worker)
                time.sleep(_SIDE_BY_SIDE_SECONDS)
        phases = {"workers": _figures(upgrade, notifier.longest_pause(began))}
        began = time.monotonic()
        with Portal(workers, learner) as restart:
            brokers.restart_in_turn()
        phases["brokers"] = _figures(restart, notifier.longest_pause(began))
        assert cluster.running() == workers, "a worker has died"
        result = audit(cluster, load, notifier)
    result["broken"]["failed_reads"] = sum(phase["failed_reads"] for phase in phases.values())
    return result | phases


def _figures(portal: Portal, pause: float) -> dict:
    return {
        "reads": portal.statuses.total(),
        "failed_reads": portal.statuses.total() - portal.statuses[200],
        "rounds_with_none_ready": portal.rounds_with_none_ready,
        "longest_pause": round(pause, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("--learners", type=int, default=500)
    parser.add_argument("--rate", type=float, default=60, help="events a second")
    parser.add_argument("--logs", type=Path, help="a folder for the workers' logs")
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder, ThreeBrokers(Path(folder) / "kafka") as brokers:
        result = run(brokers, Path(folder), **options)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["broken"].values()))


if __name__ == "__main__":
    main()
