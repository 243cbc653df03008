"""Draws the output of `throughput --everything --json`. It needs matplotlib.

python -m benchmarks.plot_throughput RESULTS.json docs/images/throughput.png
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

JOBS = {
    "faust": "Faust with its tables",
    "quix": "Quix Streams",
    "default": "trainrec, ranker and paths",
    "next_frequent": "trainrec, Next-Frequent",
    "backlog": "trainrec, on a backlog",
}
TITLES = {"mooccubex": "MOOCCubeX", "sample": "Sample organisation (simulated)"}


def main(results: str, picture: str) -> None:
    workloads = json.loads(Path(results).read_text())["workloads"]
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    panels = figure.subplots(1, len(workloads), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (name, found) in zip(panels, workloads.items(), strict=True):
        rates = [found[job]["events_per_cpu_second"] for job in JOBS]
        colours = ["#9aa3b2" if job in ("faust", "quix") else "#2f55d4" for job in JOBS]
        bars = panel.barh(list(JOBS.values()), rates, color=colours)
        panel.bar_label(bars, [f"{rate:,}" for rate in rates], padding=3)
        panel.set(title=TITLES.get(name, name), xlabel="Events per CPU-second")
        panel.locator_params(axis="x", nbins=4)
        panel.margins(x=0.18)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
