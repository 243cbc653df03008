"""Faults under steady load, on three Kafka brokers and RocksDB. Exits with 1 if a guarantee breaks.

python -m benchmarks.faults --faults 100
"""

import argparse
import json
import math
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.cluster import Cluster, wait_until
from benchmarks.kafka.audit import SETTINGS, Notifier, audit
from benchmarks.kafka.injecting import Faults
from benchmarks.kafka.three_brokers import ThreeBrokers, short_expiry
from benchmarks.kafka.traffic import Load
from streams.kafka.topics import JOURNAL
from streams.simulation.organisation import write_organisation

WEIGHTS = {"kill": 20, "wipe": 12, "pause": 10, "join_or_leave": 10, "kill_all": 5}
WEIGHTS |= {"fill_disk": 3, "break_refresh": 1, "expire_offsets": 0.5}
WEIGHTS |= {"kill_broker": 7, "freeze_broker": 12, "restart_brokers": 0.5, "deny": 12}
LONGEST_PAUSE_SECONDS = 45


def make_plan(faults: int, seed: int) -> list[str]:
    """Every kind once, and the rest by weight."""
    chance = random.Random(seed)
    plan = [*WEIGHTS, *chance.choices([*WEIGHTS], [*WEIGHTS.values()], k=faults)][:faults]
    chance.shuffle(plan)
    return plan


def run(
    brokers: ThreeBrokers,
    folder: Path,
    plan: list[str],
    learners: int,
    rate: float,
    seed: int = 1,
    logs: Path | None = None,
    journal_lag_seconds: int = 120,
    minutes: float = math.inf,
    **settings: object,
) -> dict:
    chance, deadline = random.Random(seed), time.monotonic() + 60 * minutes
    settings = SETTINGS | {"refresh_seconds": 10 + learners // 100} | settings
    with Cluster(brokers.address, folder, **settings) as cluster, ExitStack() as ending:
        if logs:
            ending.callback(cluster.save_logs, logs)
        cluster.compact_eagerly(3, journal_lag_seconds)
        files = write_organisation(folder / "sample", learners, seed)
        notifier, load = Notifier(cluster), Load(cluster, files, seed, rate)
        inject, share = Faults(cluster, brokers, notifier, chance), len(load.log) // len(plan)
        load.limit, running = 0, cluster.running()
        notifier.start()
        load.start()
        for done, fault in enumerate(plan):
            if time.monotonic() > deadline:
                plan = plan[:done]
                break
            load.limit = share * (done + 1)
            wait_until(lambda: any(w.is_ready() for w in cluster.running()), "a ready worker", 300)
            time.sleep(chance.uniform(0, 2))
            print(
                time.strftime("%X"), done + 1, fault, f"after {load.sent:,} events", file=sys.stderr
            )
            assert cluster.running() == running, "a worker has died"
            getattr(inject, fault)()
            if logs:
                cluster.save_logs(logs)
            if fault == "join_or_leave":
                running = cluster.running()
        result = audit(cluster, load, notifier)
        assert cluster.running() == running, "a worker has died"
        journal = cluster.records(JOURNAL)
    offsets = sum({record.partition: record.offset + 1 for record in journal}.values())
    return result | {
        "faults": Counter(plan),
        "journal_records_compacted": offsets - len(journal),
        "pauses": inject.pauses,
        "longest_pause": max(map(max, inject.pauses.values()), default=0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--learners", type=int, default=2000)
    parser.add_argument("--rate", type=float, default=60, help="events a second")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=math.inf, help="inject none after this")
    parser.add_argument("--logs", type=Path, help="a folder for the workers' logs")
    parser.add_argument("--request-timeout-ms", type=int, default=30_000, help="the brokers' own")
    options = vars(parser.parse_args())
    settings = short_expiry(60) | {"request.timeout.ms": options.pop("request_timeout_ms")}
    plan = make_plan(options.pop("faults"), options["seed"])
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreeBrokers(Path(folder) / "kafka", settings) as brokers,
    ):
        result = run(brokers, Path(folder), plan, **options)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["broken"].values()) or result["longest_pause"] > LONGEST_PAUSE_SECONDS)


if __name__ == "__main__":
    main()
