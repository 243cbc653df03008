"""Draws the output of `throughput --json`. It needs matplotlib.

python -m benchmarks.plot_throughput RESULTS.json throughput.png
"""

import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

PEERS = {"faust": "Faust with its tables", "quix": "Quix Streams", "kafka_streams": "Kafka Streams"}
JOBS = PEERS | {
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
        jobs = [job for job in JOBS if job in found]
        rates = np.array([round(found[job]["events_per_cpu_second"]) for job in jobs])
        ranges = np.array([found[job]["events_per_cpu_second_range"] for job in jobs])
        colours = ["#9aa3b2" if job in PEERS else "#2f55d4" for job in jobs]
        names = [JOBS[job] for job in jobs]
        bars = panel.barh(names, rates, xerr=abs(ranges.T - rates), color=colours, capsize=2)
        panel.bar_label(bars, [f"{rate:,}" for rate in rates], padding=3)
        panel.set(title=TITLES.get(name, name), xlabel="Events per CPU-second, median and range")
        panel.locator_params(axis="x", nbins=4)
        panel.margins(x=0.18)
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
