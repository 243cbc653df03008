"""Times ability and planning on a simulated company, in CPU time."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.markdown_tables import show
from streams.evaluation.next.log import feed
from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine, Settings
from trainrec_state.facts.fact import to_fact
from trainrec_state.numeric.compiled import always_compile

_SAMPLE = 1000
_RUNS = 5


def build(state: Path, learners: int) -> None:
    with TemporaryDirectory() as folder, Engine(state, Settings(method="next-frequent")) as engine:
        for path in write_organisation(Path(folder), learners, seed=1):
            feed(engine, map(to_fact, read_events(path)))
        engine.refresh()


def least_seconds(work: Callable[[], None]) -> float:
    times = []
    for _ in range(_RUNS):
        started = time.thread_time()
        work()
        times.append(time.thread_time() - started)
    return min(times)


@click.command()
@click.option("--state", "folder", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--learners", default=3000, show_default=True, help="If the state must be built.")
def main(folder: Path, learners: int) -> None:
    always_compile()
    if not folder.exists():
        build(folder, learners)
    with Engine(folder, read_only=True) as engine, threadpool_limits(1):
        sample = [one for _, one in engine.state.learners.scan() if one.answers][:_SAMPLE]
        adaptive, length = engine.recommender.planner.drafter.adaptive, engine.settings.path_length
        eligibility = engine.recommender.eligibility(sample, engine.now())

        batch, lines = adaptive.batch(eligibility), np.arange(len(sample))
        heads, room = np.zeros((len(lines), 0), np.int64), np.full(len(lines), length)

        def read() -> None:
            adaptive.batch(eligibility)

        def plan() -> None:
            rest = ~batch.towards_goal(lines, heads, room).any(axis=(1, 2))
            batch.for_project(lines[rest], heads[rest], room[rest])

        rows = [["For each of a batch of learners with answers", "CPU time"]]
        for name, work in (("Ability, from their summary", read), ("Planning a path", plan)):
            rows.append([name, f"{1e6 * least_seconds(work) / len(sample):,.0f} µs"])
    show(rows)


if __name__ == "__main__":
    main()
