"""Hit rate at 5 of every method and baseline, on the public logs and the sample organisation."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.markdown_tables import page_option, publish, rate
from benchmarks.protocol import DATA_SETS
from streams.evaluation.next.baselines import BASELINES, require_libraries
from streams.evaluation.next.log import read_log
from streams.evaluation.next.results import MethodResult
from streams.evaluation.next.trial import Trial
from streams.readers import ReadOptions
from streams.simulation.organisation import write_organisation
from trainrec_state.methods import METHODS
from trainrec_state.settings import Settings

NAMES = [*METHODS, *BASELINES]


def compare(files: list[Path]) -> dict[str, MethodResult]:
    log, _ = read_log(files, ReadOptions())
    ((_, comparison),) = Trial(log, NAMES, Settings()).hold_out([1])
    return {result.method: result for result in comparison.methods}


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), metavar="DIR")
@click.option("--learners", default=30_000, show_default=True, help="Of the sample organisation.")
@click.option("--seed", default=101, show_default=True, help="Of the sample organisation.")
@page_option
def main(data: Path, learners: int, seed: int, page: Path | None) -> None:
    require_libraries()
    columns = {name: (compare(sorted((data / name).iterdir())), "all") for name in DATA_SETS}
    with TemporaryDirectory() as folder:
        simulated = compare(write_organisation(Path(folder), learners, seed))
    columns["Simulated"] = simulated, "all"
    columns["Simulated, after a project change"] = simulated, "after_project_change"
    scores = {name: [own[name].slices[key] for own, key in columns.values()] for name in NAMES}
    timed, _ = columns[DATA_SETS[0]]
    rows = [["Method", *columns, "Fit, s", "List, µs"]]
    for name in NAMES:
        rates = [rate(own.hit_rate.value) for own in scores[name]]
        times = f"{timed[name].fit_seconds:.1f}", f"{timed[name].microseconds_per_list:.0f}"
        rows.append([f"`{name}`", *rates, *times])
    rows.append(["Learners tested", *(f"{own.tested:,}" for own in scores[NAMES[0]]), "", ""])
    publish("every_method", rows, page)


if __name__ == "__main__":
    main()
