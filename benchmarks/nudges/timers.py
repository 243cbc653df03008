"""CPU for a week without events, against one import, in a simulated company.

python -m benchmarks.nudges.timers --learners 120000
"""

import os
from collections import Counter
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from rich.progress import Progress

from benchmarks.markdown_tables import show
from streams.embedded.runner import run
from streams.readers import ReadOptions
from streams.readers.merging import as_facts, read_files
from streams.service.warming import warm_up
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine
from trainrec_state.facts.fact import to_datetime
from trainrec_state.messages import LEARNER_TOPICS


def cpu_seconds() -> float:
    return sum(os.times()[:4])


@click.command(help=__doc__)
@click.option("--learners", default=12_000)
@click.option("--weeks", default=2)
@click.option("--steps-a-day", default=24, help="How often the engine is called.")
def main(learners: int, weeks: int, steps_a_day: int) -> None:
    quiet, rows = Progress(disable=True), [("", "CPU seconds", "Of the import", *LEARNER_TOPICS)]

    def note(name: str, seconds: float, sent: Counter) -> None:
        counts = (f"{sent[topic]:,}" for topic in LEARNER_TOPICS)
        rows.append((name, f"{seconds:.1f}", f"{seconds / imported:.2f}", *counts))

    with TemporaryDirectory() as folder, Engine(Path(folder, "state")) as engine:
        files = write_organisation(Path(folder, "sample"), learners, seed=1)
        warm_up(engine)
        began = cpu_seconds()
        summary = run(engine, as_facts(read_files(files, ReadOptions(), quiet)), None, quiet)
        imported, now = cpu_seconds() - began, to_datetime(engine.now())
        note(f"Importing {learners:,} learners", imported, summary.messages)
        for week in range(1, weeks + 1):
            began, sent = cpu_seconds(), Counter()
            for _ in range(7 * steps_a_day):
                now += timedelta(days=1 / steps_a_day)
                sent.update(one.topic for one in engine.apply([], now))
            note(f"Week {week}", cpu_seconds() - began, sent)
    show(rows)


if __name__ == "__main__":
    main()
