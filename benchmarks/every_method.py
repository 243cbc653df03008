"""The methods by the paper's protocol: on the logs in `--data`, or else on the simulated sample."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.markdown_tables import page_option, publish, rate
from benchmarks.protocol import DATA_SETS
from streams.evaluation.next.baselines import BASELINES, require_libraries
from streams.evaluation.next.log import read_log
from streams.evaluation.next.results import SLICES, MethodResult
from streams.evaluation.next.trial import Trial
from streams.readers import ReadOptions
from streams.simulation.organisation import write_organisation
from trainrec_state.facts.fact import NEVER
from trainrec_state.methods import METHODS
from trainrec_state.settings import Settings

# benchmarks.hit_rates has the ranker on the public logs.
NAMES = [name for name in (*METHODS, *BASELINES) if name != "ranker"]
ON_THE_SAMPLE = "ranker", "next-frequent", "next-frequent-pc", "vtrain", "mdp-ensemble"
SAMPLE_LEARNERS, SAMPLE_SEED = 10_000, 101


def compare(files: list[Path], names: Sequence[str]) -> dict[str, MethodResult]:
    log, _ = read_log(files, ReadOptions())
    ((_, comparison),) = Trial(log.until(NEVER), names, Settings()).hold_out([1])
    return {result.method: result for result in comparison.methods}


def on_public_logs(data: Path) -> list[list[str]]:
    require_libraries()
    columns = [compare(sorted((data / name).iterdir()), NAMES) for name in DATA_SETS]
    rows = [["Method", *DATA_SETS]]
    for name in NAMES:
        rows.append([f"`{name}`", *(rate(own[name].overall.hit_rate.value) for own in columns)])
    return rows


def on_the_sample() -> list[list[str]]:
    with TemporaryDirectory() as folder:
        files = write_organisation(Path(folder), SAMPLE_LEARNERS, SAMPLE_SEED)
        results = compare(files, ON_THE_SAMPLE)
    rows = [["Simulated", "Tested", *(f"`{name}`" for name in ON_THE_SAMPLE)]]
    for key in ("all", "after_project_change"):
        scores = [results[name].slices[key] for name in ON_THE_SAMPLE]
        rates = [rate(own.hit_rate.value) for own in scores]
        rows.append([SLICES[key], f"{scores[0].tested:,}", *rates])
    return rows


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), metavar="DIR")
@page_option
def main(data: Path | None, page: Path | None) -> None:
    if data:
        publish("every_method", on_public_logs(data), page)
    else:
        publish("methods_on_the_sample", on_the_sample(), page)


if __name__ == "__main__":
    main()
