"""The time and memory of whole commands, on simulated companies of several sizes and shapes.

python -m benchmarks.commands --learners 100 118587 [--only run] [--data DIR]
"""

import argparse
import csv
import json
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.cluster import TRAINREC, Cluster, wait_until
from benchmarks.throughput import any_broker


def timed(label: str, *arguments: object) -> None:
    began = time.monotonic()
    # A child's peak memory starts at its parent's, so this process keeps no data of its own.
    process = subprocess.Popen([*TRAINREC, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, f"{label} failed"
    wall, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(f"  {label:34} {wall:7.2f} s {cpu:7.2f} CPU-s {usage.ru_maxrss >> 10:6} MB", flush=True)


def events_file(folder: Path, events: list[dict]) -> Path:
    path, now = folder / "more.jsonl", datetime.now(UTC).isoformat()
    path.write_text("".join(json.dumps({"at": now} | event) + "\n" for event in events))
    return path


def most_frequent(table: Path, column: int) -> str:
    with table.open(newline="") as lines:
        return Counter(row[column] for row in csv.reader(lines)).most_common(1)[0][0]


def time_everything(folder: Path, files: list[Path]) -> None:
    state = ["--state", folder / "state"]
    (completions,) = (path for path in files if "completions" in path.name)
    learner, popular = (most_frequent(completions, column) for column in (0, 1))
    timed("recommend, longest history", "recommend", learner, *state)
    timed("path, longest history", "path", learner, *state)
    timed("recommend --all", "recommend", "--all", "--json", *state)
    timed("export", "export", learner, *state)
    timed("state digest", "state", "digest", *state)
    timed("state verify", "state", "verify", *state)
    timed("state backup", "state", "backup", folder / "backup", *state)
    timed("state restore", "state", "restore", folder / "backup", "--state", folder / "restored")
    timed("convert", "convert", *files)
    timed("run, the same files again", "run", *files, *state)
    changes = {
        "one completion": {"type": "training.completed", "learner_id": learner, "training_id": "x"},
        "retire the most popular": {"type": "training.upserted", "training_id": popular},
        "erase a learner": {"type": "learner.erased", "learner_id": learner},
    }
    for label, event in changes.items():
        timed(f"run, {label}", "run", events_file(folder, [event | {"retired": True}]), *state)


def time_restart(folder: Path) -> None:
    with any_broker(folder) as broker, Cluster(broker, folder) as cluster:
        worker = cluster.worker(folder / "state").start()
        cluster.settle(600)
        worker.stop()
        began = time.monotonic()
        wait_until(worker.start().is_ready, "the worker")
        memory = int(worker.metric("process_resident_memory_bytes")) >> 20
        print(f"  {'worker, restart to ready':34} {time.monotonic() - began:7.2f} s {memory:20} MB")


def simulate(folder: Path, learners: int) -> list[Path]:
    timed("simulate", "simulate", "--learners", learners, "--seed", 5, "--out", folder)
    names = "trainings.csv", "allocations.csv", "completions.csv", "answers.csv", "events.jsonl"
    return [folder / name for name in names]


def write_extremes(folder: Path) -> list[Path]:
    """100,000 trainings, 20,000 learners of 10 completions, and one learner of 2,000."""
    chance = random.Random(0)
    folder.mkdir()
    with (folder / "trainings.csv").open("w") as file:
        file.write("training_id,title,group\n")
        file.writelines(f"T{n},Training {n},Group {n % 500}\n" for n in range(100_000))
    with (folder / "completions.csv").open("w") as file:
        file.write("learner_id,training_id,completed_at\n")
        for learner in range(20_001):
            training = int(100_000 * chance.random() ** 3)
            for step in range(10 if learner else 2000):
                training = (training + chance.choice([1, 1, 2, 500, 7919])) % 100_000
                at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.7e9 + 3600 * step + learner))
                file.write(f"L{learner},T{training},{at}\n")
    return [folder / "trainings.csv", folder / "completions.csv"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, nargs="*", default=[100, 118_587])
    parser.add_argument("--extremes", action="store_true", help=write_extremes.__doc__)
    parser.add_argument("--only", choices=["run"], help="time nothing but the first run")
    parser.add_argument("--data", type=Path, help="also time `run` on this folder's mooccubex")
    arguments = parser.parse_args()
    shapes = [*arguments.learners, *["extremes"] * arguments.extremes]
    for shape in [*shapes, *["mooccubex"] * bool(arguments.data)]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            print(shape)
            if shape == "mooccubex":
                files = sorted((arguments.data / shape).glob("*.csv.gz"))
            elif shape == "extremes":
                files = write_extremes(folder / "input")
            else:
                files = simulate(folder / "input", shape)
            timed("run", "run", *files, "--state", folder / "state", "--out", folder / "out")
            if not arguments.only and shape != "mooccubex":
                time_everything(folder, files)
                time_restart(folder)


if __name__ == "__main__":
    main()
