"""The time and memory of every command, on simulated companies of several sizes and shapes.

python -m benchmarks.commands --learners 100 120000 [--only PATTERN] [--keep DIR] [--json]
"""

import argparse
import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.broker import any_broker
from benchmarks.cluster import TRAINREC, Cluster, wait_until
from benchmarks.companies import copy_state, files_in
from benchmarks.markdown_tables import show
from streams.simulation.organisation import write_organisation

AGAIN, FIRST_USE = "run, the same files again", "first use: run"
# Linux gives a child its parent's peak memory to start with, so a bare Python stands between.
_MEASURER = """
import os, subprocess, sys, time
began, process = time.monotonic(), subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, process.returncode, usage = os.wait4(process.pid, 0)
print(time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(process.returncode)
"""


class Timer:
    def __init__(self, only: str) -> None:
        self.figures: dict[str, dict[str, float]] = {}
        self.wants = re.compile(only).search

    def __call__(self, label: str, *arguments: object, **environment: object) -> bool:
        if is_wanted := bool(self.wants(label)):
            self.needed(label, *arguments, **environment)
        return is_wanted

    def needed(self, label: str, *arguments: object, **environment: object) -> None:
        command = [sys.executable, "-c", _MEASURER, *TRAINREC, *map(str, arguments)]
        own = os.environ | {name: str(value) for name, value in environment.items()}
        done = subprocess.run(command, capture_output=True, text=True, env=own)
        if done.returncode:
            sys.exit(f"{label} failed: {done.stderr[-2000:]}")
        seconds, cpu, megabytes = map(float, done.stdout.split())
        self.note(label, seconds=seconds, cpu_seconds=cpu, megabytes=megabytes)

    def note(self, label: str, **figures: float) -> None:
        self.figures[label] = {name: round(value, 2) for name, value in figures.items()}
        print(f"  {label:36}", *self.figures[label].values(), file=sys.stderr, flush=True)

    def headlines(self) -> dict[str, float | None]:
        seconds = {label: one["seconds"] for label, one in self.figures.items()}
        first, again = seconds.get("run"), seconds.get(AGAIN)
        return {
            "first_use_seconds": seconds.get(FIRST_USE),
            "rerun_ratio": first and again and round(again / first, 2),
        }


def events_file(folder: Path, *events: dict) -> Path:
    path, now = folder / "more.jsonl", datetime.now(UTC).isoformat()
    path.write_text("".join(json.dumps({"at": now} | event) + "\n" for event in events))
    return path


def most_frequent(table: Path, column: int) -> str:
    with table.open(newline="") as lines:
        return Counter(row[column] for row in csv.reader(lines)).most_common(1)[0][0]


def time_queries(timed: Timer, state: list, learner: str, training: str, project: str) -> None:
    timed("--help", "--help")
    timed("recommend, longest history", "recommend", learner, *state)
    timed("path, longest history", "path", learner, *state)
    timed("recommend --all", "recommend", "--all", "--json", *state)
    timed("export", "export", learner, *state)
    timed("compliance", "compliance", "--csv", *state)
    timed("audience, the best 100", "audience", training, "-k", 100, *state)
    timed("audience, everyone", "audience", training, "--csv", *state)
    timed("dead-letters list", "dead-letters", "list", *state)
    reports = [("learner", learner), ("history", learner), ("training", training), ("overview",)]
    reports += [("search", "a")]
    if project:
        reports += [("what-if", learner, project), ("project", project), ("team-skills", project)]
    for report in reports:
        timed(f"report {report[0]}", "report", *report, *state)


def time_upkeep(timed: Timer, state: list, folder: Path, files: list[Path]) -> None:
    for name in ("digest", "verify", "migrate"):
        timed(f"state {name}", "state", name, *state)
    timed("state erasures", "state", "erasures", folder / "erasures", *state)
    if timed("state backup", "state", "backup", folder / "backup", *state):
        restored = "--state", folder / "restored", "--as-backed-up"
        timed("state restore", "state", "restore", folder / "backup", *restored)
    timed("convert", "convert", *files)
    timed("replay, from files", "replay", *files, "--state", folder / "replayed")


def time_changes(
    timed: Timer, state: list, folder: Path, files: list[Path], learner: str, training: str
) -> None:
    timed(AGAIN, "run", *files, *state)
    tables = [file for file in files if file.suffix == ".csv"]
    if timed("sync, the first after run", "sync", *tables, *state):
        timed("sync, the same files again", "sync", *tables, *state)
    arms = [{"method": method, "share": 0.5} for method in ("none", "ranker")]
    completion = {"type": "training.completed", "learner_id": learner, "training_id": "x"}
    retirement = {"type": "training.upserted", "training_id": training, "retired": True}
    experiment = {"type": "experiment.upserted", "experiment_id": "e", "arms": arms}
    timed("run, one completion", "run", events_file(folder, completion), *state)
    letter = {"source": {}, "error": "", "payload": events_file(folder, completion).read_text()}
    timed("dead-letters resend", "dead-letters", "resend", events_file(folder, letter), *state)
    timed("run, retire the most popular", "run", events_file(folder, retirement), *state)
    if timed.wants("impact"):
        started = events_file(folder, experiment | {"starts_at": "2025-01-01T00:00:00Z"})
        timed.needed("run, start an experiment", "run", started, *state)
        timed("impact", "impact", *state)
    timed("erase", "erase", learner, *state)


def time_evaluations(timed: Timer, files: list[Path]) -> None:
    timed("evaluate next", "evaluate", "next", *files)
    for answers in (file for file in files if "answers" in file.name):
        timed("evaluate ability", "evaluate", "ability", "--train", answers, "--test", answers)


def time_kafka(timed: Timer, folder: Path, files: list[Path]) -> None:
    with any_broker(folder) as broker, Cluster(broker, folder) as cluster:
        timed.needed("kafka: publish", "publish", *files, *cluster.options)
        began, worker = time.monotonic(), cluster.worker().start()
        cluster.settle(3600)
        timed.note("kafka: worker, until all is answered", seconds=time.monotonic() - began)
        worker.stop()
        began = time.monotonic()
        wait_until(worker.start().is_ready, "the worker")
        seconds, memory = time.monotonic() - began, worker.metric("process_resident_memory_bytes")
        timed.note("kafka: worker, restart to ready", seconds=seconds, megabytes=memory / 2**20)
        worker.stop()
        timed("kafka: replay", "replay", "--state", folder / "from-journal", *cluster.options)
        bare = Cluster(broker, folder).options
        survivor = "--survivor", worker.state, "--state", folder / "recovered"
        timed("kafka: recover", "recover", *survivor, *bare)
        timed("kafka: state detach", "state", "detach", "--state", worker.state)


def time_first_use(timed: Timer, folder: Path, files: list[Path]) -> None:
    """Each with no machine code kept."""
    timed(FIRST_USE, "run", *files, "--state", folder / "first", NUMBA_CACHE_DIR=folder / "a")
    if timed.wants(label := "first use: run, 10,000 completions"):
        larger, state = write_organisation(folder / "larger", 1270, seed=5), folder / "second"
        timed(label, "run", *larger, "--state", state, NUMBA_CACHE_DIR=folder / "d")
    timed("first use: demo", "demo", "--state", folder / "demo", NUMBA_CACHE_DIR=folder / "b")
    timed("demo", "demo", "--state", folder / "demo-again")
    timed("evaluate paths", "evaluate", "paths")
    if timed.wants(label := "first use: serve, until it answers"):
        command = [*TRAINREC, "serve", "--state", folder / "served", "--port", "0"]
        began, environment = time.monotonic(), os.environ | {"NUMBA_CACHE_DIR": f"{folder}/c"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as own:
            try:
                address = re.search(r"http://[\d.:]+", own.stdout.readline())[0]
                event = {"type": "training.completed", "learner_id": "l", "training_id": "t"}
                body, kind = events_file(folder, event).read_bytes(), "application/json"
                post = urllib.request.Request(f"{address}/api/events", body, {"Content-Type": kind})
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                for request in (post, f"{address}/api/learners/l/next-trainings"):
                    direct.open(request).close()
                timed.note(label, seconds=time.monotonic() - began)
            finally:
                own.terminate()


def write_extremes(folder: Path) -> None:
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


def time_company(timed: Timer, shape: int | str, kept: Path, folder: Path) -> None:
    if not (kept / "input").exists():
        kept.mkdir(parents=True, exist_ok=True)
        if shape == "extremes":
            write_extremes(kept / "input")
        else:
            size = "--learners", shape, "--seed", 5
            timed.needed("simulate", "simulate", *size, "--out", kept / "input")
    files = files_in(kept / "input")
    if not (kept / "state").exists():
        timed.needed("run", "run", *files, "--state", kept / "state", "--out", folder / "out")
    else:
        timed("run", "run", *files, "--state", folder / "anew", "--out", folder / "out")
    state = ["--state", copy_state(kept / "state", folder / "state")]
    learner, training = (most_frequent(kept / "input/completions.csv", at) for at in (0, 1))
    allocations = kept / "input/allocations.csv"
    project = most_frequent(allocations, 1) if allocations.exists() else ""
    time_queries(timed, state, learner, training, project)
    time_upkeep(timed, state, folder, files)
    time_changes(timed, state, folder, files, learner, training)
    time_evaluations(timed, files)
    if shape == 100:
        time_first_use(timed, folder, files)
    if timed.wants("kafka"):
        time_kafka(timed, folder, files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, nargs="*", default=[100, 120_000])
    parser.add_argument("--extremes", action="store_true", help=write_extremes.__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows to time")
    parser.add_argument("--keep", type=Path, help="keep or reuse DIR/SIZE/input and DIR/SIZE/state")
    parser.add_argument("--data", type=Path, help="also time `run` on this folder's mooccubex")
    parser.add_argument("--json", action="store_true", help="with CPU time and memory too")
    arguments, timers = parser.parse_args(), {}
    shapes = [*arguments.learners, *["extremes"] * arguments.extremes]
    for shape in [*shapes, *["mooccubex"] * bool(arguments.data)]:
        with tempfile.TemporaryDirectory() as scratch:
            timed = timers[str(shape)] = Timer(arguments.only)
            folder = Path(scratch)
            print(shape, file=sys.stderr)
            if shape == "mooccubex":
                files = sorted((arguments.data / shape).glob("*.csv.gz"))
                timed("run", "run", *files, "--state", folder / "state", "--out", folder / "out")
            else:
                time_company(timed, shape, (arguments.keep or folder) / str(shape), folder)
    if arguments.json:
        found = {name: one.headlines() | {"commands": one.figures} for name, one in timers.items()}
        print(json.dumps(found))
        return
    rows = [["Seconds, whole process", *timers]]
    for label in dict.fromkeys(label for one in timers.values() for label in one.figures):
        own = (one.figures.get(label, {}).get("seconds", "") for one in timers.values())
        rows.append([label, *map(str, own)])
    ratios = (str(one.headlines()["rerun_ratio"] or "") for one in timers.values())
    show([*rows, ["The same files again, against the first run", *ratios]])


if __name__ == "__main__":
    main()
