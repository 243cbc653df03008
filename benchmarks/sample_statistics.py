"""Sets the sample organisation's statistics, read from its files, beside the paper's."""

import csv
import resource
import time
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from scipy.stats import chi2_contingency

from streams.simulation.organisation import write_organisation
from streams.simulation.organisation.company import PAPER_LEARNERS

# Srivastava, Palshikar et al., "What's Next?", §3, §4 and §6.
PAPER = {
    "courses taken": 5019,
    "groups": 45,
    "mean completions": 7.89,
    "standard deviation": 8.196,
    "minimum": 2,
    "first quartile": 3,
    "median": 5,
    "third quartile": 10,
    "% with over 32": 2.39,
    "distinct bigrams": 192_168,
    "% changing group": 51.46,
    "odds ratio": 3.078,
    "chi-squared": 12_103,
}


def statistics(folder: Path) -> dict[str, float]:
    """Pooled by course, since the paper knows no versions, translations or sessions."""
    catalog = list(_rows(folder / "trainings.csv"))
    course = {row["training_id"]: row["course_id"] for row in catalog}
    group = {row["course_id"]: row["group"] for row in catalog}
    starts, sequences = defaultdict(list), defaultdict(list)
    for row in _rows(folder / "allocations.csv"):
        starts[row["learner_id"]].append(row["started_at"])
    for row in _rows(folder / "completions.csv"):
        allocation = bisect(starts[row["learner_id"]], row["completed_at"])
        sequences[row["learner_id"]].append((course[row["training_id"]], allocation))
    bigrams = set()
    changes: Counter[tuple[bool, bool]] = Counter()
    for sequence in sequences.values():
        for (a, allocation_a), (b, allocation_b) in pairwise(sequence):
            bigrams.add((a, b))
            changes[allocation_a != allocation_b, group[a] != group[b]] += 1
    table = np.array([[changes[moved, left] for left in (False, True)] for moved in (False, True)])
    taken = {training for sequence in sequences.values() for training, _ in sequence}
    lengths = np.array([len(sequence) for sequence in sequences.values()])
    return {
        "courses taken": len(taken),
        "groups": len({group[training] for training in taken}),
        "mean completions": lengths.mean(),
        "standard deviation": lengths.std(),
        "minimum": lengths.min(),
        "first quartile": np.quantile(lengths, 0.25),
        "median": np.median(lengths),
        "third quartile": np.quantile(lengths, 0.75),
        "% with over 32": 100 * np.mean(lengths > 32),
        "distinct bigrams": len(bigrams),
        "% changing group": 100 * table[:, 1].sum() / table.sum(),
        "odds ratio": table[0, 0] * table[1, 1] / (table[0, 1] * table[1, 0]),
        "chi-squared": chi2_contingency(table, correction=False).statistic,
    }


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


@click.command(help=__doc__)
@click.option("--learners", default=PAPER_LEARNERS, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(learners: int, seed: int) -> None:
    with TemporaryDirectory() as folder:
        started = time.process_time()
        write_organisation(Path(folder), learners, seed)
        seconds = time.process_time() - started
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        measured = statistics(Path(folder))
    print(f"{learners:,} learners in {seconds:.2f} CPU-seconds and {megabytes:.0f} MB")
    print(f"{'':20}{'simulated':>12}{'paper':>12}")
    for name, paper in PAPER.items():
        print(f"{name:20}{measured[name]:12,.6g}{paper:12,.6g}{measured[name] / paper - 1:+9.1%}")


if __name__ == "__main__":
    main()
