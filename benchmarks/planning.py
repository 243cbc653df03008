"""Times ability and planning on a simulated company, in CPU time.

The company's state is built in --state the first time, which takes a few minutes at full size.
"""

import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.markdown_tables import page_option, publish
from streams.evaluation.next.log import feed
from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine
from trainrec_state.facts.fact import to_fact
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import Trigger
from trainrec_state.lists.fallback import Fallback
from trainrec_state.models.assessed import assessed_histories, fit_ability
from trainrec_state.models.model import Model
from trainrec_state.paths.ability.sarlr import SarlrPlanner, find_peers
from trainrec_state.paths.planner import PathPlanner
from trainrec_state.rules.entries import no_entries

_SAMPLE = 2000


def build(state: Path, learners: int) -> None:
    with TemporaryDirectory() as folder, Engine(state) as engine:
        for path in write_organisation(Path(folder), learners, seed=1):
            feed(engine, map(to_fact, read_events(path)))
        engine.refresh()


def row(name: str, work: Callable[[Learner], object], learners: list[Learner]) -> list[str]:
    times = []
    for learner in learners:
        started = time.thread_time()
        work(learner)
        times.append(time.thread_time() - started)
    return [name, *(f"{1e6 * value:,.0f} µs" for value in np.percentile(times, [50, 99]))]


def grow_catalogue(engine: Engine, size: int) -> None:
    """In memory only: copies of the trainings, under new ids."""
    state = engine.state
    originals = list(state.catalog.trainings.values())
    for number in range(size - len(originals)):
        copy = msgspec.structs.replace(originals[number % len(originals)])
        state.catalog.trainings[f"X{number}"] = copy
        state.vocabulary.trainings.add(f"X{number}")
    state.catalog.revision += 1
    state.columns.update()


@click.command()
@click.option("--state", "folder", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--learners", default=120_000, show_default=True)
@page_option
def main(folder: Path, learners: int, page: Path | None) -> None:
    if not folder.exists():
        build(folder, learners)
    with Engine(folder, read_only=True) as engine, threadpool_limits(1):
        state, now = engine.state, engine.now()
        started = time.process_time()
        fitted = fit_ability(state)
        seconds, size = time.process_time() - started, len(Model({"a": fitted}).to_bytes())
        assessed = [learner for _, learner in state.learners.scan() if learner.answers]
        click.echo(f"{len(assessed):,} assessed; fit in {seconds:.1f} s, {size / 1000:,.0f} kB")
        sample = random.Random(0).sample(assessed, min(_SAMPLE, len(assessed)))
        planner = PathPlanner(
            state, Model(engine.model.parts | {"ability": fitted}), engine.settings
        )
        fallback = Fallback(state)

        def plan(learner: Learner) -> None:
            eligibility, triggers = (
                engine.recommender.eligibility([learner], now),
                [Trigger(learner.id, now, 1)],
            )
            planner.plans(
                eligibility,
                triggers,
                [None],
                no_entries(1, 0),
                fallback,
                engine.recommender.display,
            )

        def search(sarlr: SarlrPlanner, learner: Learner) -> None:
            adaptive = planner.adaptive
            targets = adaptive.goal_targets(learner) or adaptive.project_targets(learner.project)
            sarlr.plan(adaptive.ability(learner), targets, 6, lambda training, _: [training])

        rows = [["One whole path", "Median", "99th percentile"]]
        rows.append(row("First after a refresh, read from disk", plan, sample))
        planner.forget_learners()
        rows.append(row("Learner read from disk", plan, sample))
        rows.append(row("Learner in memory", plan, sample))
        peers = find_peers(planner.adaptive.model, assessed_histories(state), learners)
        literal = partial(
            search, SarlrPlanner(planner.adaptive.model, peers, planner.adaptive.teaching)
        )
        row("", literal, sample[:200])
        rows.append(row(f"SARLR's search alone, among {len(peers):,} peers", literal, sample[:200]))
        grow_catalogue(engine, 100_000)
        row("", plan, sample)
        rows.append(row("Learner in memory, 100,000 trainings", plan, sample))
    publish("planning", rows, page)


if __name__ == "__main__":
    main()
