"""What a night's sync costs beside the first import, in CPU time, from alternating runs.

python -m benchmarks.sync [--learners 120000] [--rounds 3] [--data DIR]
"""

import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from benchmarks.cluster import TRAINREC
from benchmarks.markdown_tables import show

FIRST = "The first import, by `sync`"


def usage_of(*arguments: object) -> tuple[float, int]:
    """CPU seconds and peak megabytes of a whole command."""
    process = subprocess.Popen([*TRAINREC, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise click.ClickException(f"trainrec {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


@click.command()
@click.option("--learners", default=120_000)
@click.option("--rounds", default=3)
@click.option("--data", type=click.Path(path_type=Path), help="Keep the exports here, for reuse.")
def main(learners: int, rounds: int, data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, state = data or Path(scratch, "nights"), Path(scratch, "state")
        if not data.exists():
            usage_of("simulate", "--learners", learners, "--nights", 2, "--out", data)
        first, second = (sorted(night.iterdir()) for night in sorted(data.glob("night-*"))[:2])
        steps = [
            ("The first import, by `run`", "run", first),
            (FIRST, "sync", first),
            ("The next night, with 1% of rows changed", "sync", second),
            ("The same files again", "sync", second),
        ]
        measured = defaultdict(list)
        for _ in range(rounds):
            for label, command, files in steps:
                if files is first:
                    shutil.rmtree(state, ignore_errors=True)
                options = "--state", state, "--attribute", "Country"
                measured[label].append(usage_of(command, *files, *options))
                click.echo(f"{label}: {measured[label][-1][0]:.1f} CPU-s", err=True)
    rows = [["Command", "CPU-seconds", "Share of the first `sync`", "Peak MB"]]
    for label, own in measured.items():
        seconds, megabytes = zip(*own, strict=True)
        shares = [one / whole for one, (whole, _) in zip(seconds, measured[FIRST], strict=True)]
        rows.append(
            [label, f"{median(seconds):.1f}", f"{median(shares):.2f}", f"{max(megabytes):,}"]
        )
    show(rows)


if __name__ == "__main__":
    main()
