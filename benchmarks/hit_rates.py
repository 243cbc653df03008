"""Hit rate at 5 through `trainrec run` and `trainrec recommend --all`, with default settings."""

import csv
import json
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.markdown_tables import page_option, publish, rate
from benchmarks.protocol import COLUMNS, DATA_SETS, hit_rate, split

COMPARED = ("next-frequent", "vtrain")


def trainrec(*arguments: object, output: Path) -> float:
    """Run a command and return its CPU time."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with output.open("wb") as file:
        command = [sys.executable, "-m", "streams", *map(str, arguments)]
        subprocess.run(command, stdout=file, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(folder: Path, scratch: Path) -> list[str]:
    fed, hidden = split(folder)
    completions, state, output = (scratch / name for name in ("fed.csv", "state", "output"))
    with completions.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *fed])
    others = [path for name in ("trainings", "allocations") for path in folder.glob(f"{name}.*")]
    trainrec("run", *others, completions, "--state", state, output=output)
    rates = []
    for choice in [*(("--method", name) for name in COMPARED), ()]:
        query = "recommend", "--all", "--json", "--as-of", "own-last-event", "--state", state
        trainrec(*query, *choice, output=output)
        with output.open("rb") as file:
            lists = {
                found["learner_id"]: [entry["training_id"] for entry in found["trainings"]]
                for found in map(json.loads, file)
            }
        rates.append(rate(hit_rate(lists, hidden)))
    return [f"{len(hidden):,}", *rates]


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), metavar="DIR")
@click.option("--set", "names", multiple=True, type=click.Choice(DATA_SETS), default=DATA_SETS)
@page_option
def main(data: Path, names: tuple[str, ...], page: Path | None) -> None:
    rows = [["Data", "Tested", *COMPARED, "Default"]]
    for name in names:
        with TemporaryDirectory() as scratch:
            rows.append([name, *measure(data / name, Path(scratch))])
    publish("hit_rates", rows, page)


if __name__ == "__main__":
    main()
