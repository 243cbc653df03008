"""The CPU time that the service spends on each of the console's pages, and its longest pause.

It only reads the state. `http_latency --pages` times the same pages by the clock, in Chromium;
the Import page's work is a process of its own, which `http_latency --files` times.
"""

import gc
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from trainrec_state.engine import Engine
from trainrec_state.facts.fact import DAY, Fact, Kind, as_details
from trainrec_state.reports.people import Who
from trainrec_state.reports.slices import Sliced, each, finish

BLOCK = slice(1000)


class Meter:
    """Keeps views as a service does, once they are made."""

    def __init__(self) -> None:
        self._kept: dict[object, object] = {}
        self._slices: list[float] = []

    def report(self, name: str, *works: Sliced[Any]) -> None:
        self._slices = []
        for work in works:
            self._run(work)
        click.echo(f"| {name} | {1000 * sum(self._slices):,.0f} | {1000 * max(self._slices):.0f} |")

    def _run(self, work: Sliced[Any]) -> object:
        view = None
        while True:
            started = time.thread_time()
            try:
                wanted = work.send(view)
            except StopIteration as end:
                return end.value
            finally:
                self._slices.append(time.thread_time() - started)
            if wanted and wanted.key not in self._kept:
                self._kept[wanted.key] = self._run(wanted.work)
            view = wanted and self._kept[wanted.key]


@click.command()
@click.option("--state", required=True, type=click.Path(exists=True, path_type=Path))
def main(state: Path) -> None:
    with Engine(state, read_only=True) as engine:
        now, reports, meter = datetime.now(UTC), engine.reports, Meter()
        engine.warm_up(engine.now(now))
        gc.freeze()
        click.echo("| CPU milliseconds | In all | Longest slice |\n|---|--:|--:|")
        meter.report(
            "Reading everyone", reports.overview(now), reports.search(), reports.impact(now)
        )
        learner = finish(reports.search()).learners[0].learner_id
        project = finish(reports.find_projects()).projects[0].project_id
        training = finish(reports.find_trainings()).trainings[0].training_id
        meter.report("Overview", reports.overview(now))
        meter.report("A search for one letter", reports.search("a", 5, now=now))
        meter.report("People", reports.find_learners(page=BLOCK, now=now))
        meter.report(
            "A person",
            each(lambda ask: ask(learner, now=now), [reports.learner, engine.recommend]),
            each(lambda ask: ask(learner, now=now), [engine.path, engine.skills]),
            each(engine.skill_history, [learner]),
            reports.history(learner),
            reports.find_learners(Who(manager_id=learner), now=now),
        )
        meter.report(
            "The largest project", reports.project(project, now), reports.team_skills(project, now)
        )
        meter.report(
            "The most completed training",
            each(reports.training, [training]),
            reports.rules(training, now),
            reports.compliance_totals(training_id=training, now=now),
        )
        meter.report("Who should take it", reports.prospects(training, 100, None, now))
        meter.report(
            "Compliance",
            reports.compliance_totals(now=now),
            reports.unmet(order="due_at", page=BLOCK, now=now),
        )
        meter.report("Rules", reports.rules(now=now), reports.reach({}, now=now))
        meter.report("Projects", reports.find_projects(page=BLOCK))
        meter.report("Trainings", reports.find_trainings(page=BLOCK))
        meter.report("Needs attention", reports.problems())
        start = engine.now() - 180 * DAY
        arms = [{"method": method, "share": 0.5} for method in ("none", "ranker")]
        terms = as_details({"arms": arms, "starts_at": start})
        reports.catalog.upsert([Fact(start, Kind.EXPERIMENT, "in memory only", details=terms)])
        meter.report("Impact, first with an experiment", reports.impact(now))
        meter.report("Impact, from then on", reports.impact(now))
        meter.report("Downloading all of compliance", reports.unmet(order="due_at", now=now))


if __name__ == "__main__":
    main()
