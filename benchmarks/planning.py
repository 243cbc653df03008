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
from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine
from trainrec_state.ability.planning.sarlr import SarlrPlanner, find_peers
from trainrec_state.facts import to_fact
from trainrec_state.fallback import Fallback
from trainrec_state.learner import Learner
from trainrec_state.model import Model
from trainrec_state.paths.assessed import assessed_histories, fit_ability
from trainrec_state.paths.planner import Planner
from trainrec_state.rules.picks import no_picks
from trainrec_state.triggers import Trigger

_SAMPLE = 2000
_BATCH = 50_000


def build(state: Path, learners: int) -> None:
    with TemporaryDirectory() as folder, Engine(state) as engine:
        for path in write_organisation(Path(folder), learners, seed=1):
            facts = [to_fact(event) for event in read_events(path)]
            for start in range(0, len(facts), _BATCH):
                with engine.folding(facts[start : start + _BATCH]):
                    pass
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
    knowledge = engine.knowledge
    originals = list(knowledge.catalog.trainings.values())
    for number in range(size - len(originals)):
        copy = msgspec.structs.replace(originals[number % len(originals)])
        knowledge.catalog.trainings[f"X{number}"] = copy
        knowledge.vocabulary.trainings.add(f"X{number}")
    knowledge.catalog.revision += 1
    knowledge.traits.update()


@click.command()
@click.option("--state", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--learners", default=120_000, show_default=True)
@page_option
def main(state: Path, learners: int, page: Path | None) -> None:
    if not state.exists():
        build(state, learners)
    with Engine(state, read_only=True) as engine, threadpool_limits(1):
        knowledge, now = engine.knowledge, engine.now()
        started = time.process_time()
        fitted = fit_ability(knowledge)
        seconds, size = time.process_time() - started, len(Model({"a": fitted}).to_bytes())
        assessed = [learner for _, learner in knowledge.learners.scan() if learner.answers]
        click.echo(f"{len(assessed):,} assessed; fit in {seconds:.1f} s, {size / 1000:,.0f} kB")
        sample = random.Random(0).sample(assessed, min(_SAMPLE, len(assessed)))
        planner = Planner(
            knowledge, Model(engine.model.parts | {"ability": fitted}), engine.settings
        )
        fallback = Fallback(knowledge)

        def plan(learner: Learner) -> None:
            standings, triggers = (
                engine.advisor.standings([learner], now),
                [Trigger(learner.id, now, 1)],
            )
            planner.plans(
                standings, triggers, [None], no_picks(1, 0), fallback, engine.advisor.wording
            )

        def search(sarlr: SarlrPlanner, learner: Learner) -> None:
            coach = planner.coach
            targets = coach.goal_targets(learner) or coach.project_targets(learner.project)
            sarlr.plan(coach.ability(learner), targets, 6, lambda training, _: [training])

        rows = [["One whole path", "Median", "99th percentile"]]
        rows.append(row("First after a refresh, read from disk", plan, sample))
        planner.forget_learners()
        rows.append(row("Learner read from disk", plan, sample))
        rows.append(row("Learner in memory", plan, sample))
        peers = find_peers(planner.coach.model, assessed_histories(knowledge), learners)
        literal = partial(search, SarlrPlanner(planner.coach.model, peers))
        row("", literal, sample[:200])
        rows.append(row(f"SARLR's search alone, among {len(peers):,} peers", literal, sample[:200]))
        grow_catalogue(engine, 100_000)
        row("", plan, sample)
        rows.append(row("Learner in memory, 100,000 trainings", plan, sample))
    publish("planning", rows, page)


if __name__ == "__main__":
    main()
