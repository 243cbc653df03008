"""The returning-learner test through `trainrec evaluate next`, beside trending and SASRec."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.hit_rates import trainrec
from benchmarks.markdown_tables import page_option, publish, rate
from benchmarks.protocol import SASREC_FIGURES, TIMED_SETS

CHANNELS = {"list": "list", "sent": "last list sent", "path": "path", "sent_path": "last path sent"}
SLICES = "away", "young", "first_time"
HEADER = ["Hit rate", "95% interval", "Away", "Young", "First time", "Ahead", "Coverage"]


def measure(folder: Path, *options: str) -> tuple[list[dict], float]:
    """The offerings, each with its slices; and the command's CPU time."""
    with TemporaryDirectory() as scratch:
        output, files = Path(scratch, "output"), sorted(folder.iterdir())
        command = "evaluate", "next", *files, "--test", "returning", "--json", *options
        seconds = trainrec(*command, output=output)
        return json.loads(output.read_bytes())["returning"]["offerings"], seconds


def figure(slices: dict, key: str, name: str = "hit_rate") -> float | None:
    found = slices.get(key, {}).get(name)
    return found["value"] if isinstance(found, dict) else found


def figures(slices: dict) -> list[float | None]:
    rates = [figure(slices, key) for key in ("all", *SLICES)]
    return [*rates, figure(slices, "all", "ahead"), figure(slices, "all", "coverage")]


def row(title: str, slices: dict) -> list[str]:
    hit_rate, *others = ("" if one is None else rate(one) for one in figures(slices))
    ends = slices["all"]["hit_rate"]
    interval = f"{rate(ends['low'])} to {rate(ends['high'])}" if isinstance(ends, dict) else ""
    return [title, hit_rate, interval, *others]


def table(name: str, offerings: list[dict], peers: dict[str, dict]) -> list[list[str]]:
    *served, trending = offerings
    peers = {"Trending": trending["slices"], **peers}
    listed = served[0]["slices"]
    columns = zip(figures(listed), *map(figures, peers.values()), strict=True)
    best = [(own, max(filter(None, others), default=0)) for own, *others in columns]
    ratio, *ratios = (f"{own / peer:.2f}" if peer else "" for own, peer in best)
    counts = (f"{listed[key]['tested']:,}" if key in listed else "0" for key in SLICES)
    return [
        [name, *HEADER],
        *(row(f"trainrec, {CHANNELS[one['channel']]}", one["slices"]) for one in served),
        *(row(title, slices) for title, slices in peers.items()),
        ["List ÷ the best peer", ratio, "", *ratios[:-1], ""],
        ["Tested", f"{listed['all']['tested']:,}", "", *counts, "", ""],
    ]


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), metavar="DIR")
@click.option("--set", "names", multiple=True, type=click.Choice(TIMED_SETS), default=TIMED_SETS)
@click.option("--validation", is_flag=True, help="Use only what precedes the cut.")
@page_option
def main(data: Path, names: tuple[str, ...], validation: bool, page: Path | None) -> None:
    if validation and page:
        raise click.UsageError("The docs hold the test's figures, so omit --validation.")
    sasrec = {} if validation else json.loads(SASREC_FIGURES.read_text())
    for name in names:
        offerings, seconds = measure(data / name, *["--validation"] * validation)
        peers = {"SASRec, tuned weekly": sasrec[name]["slices"]} if name in sasrec else {}
        publish(f"returning_{name}", table(name, offerings, peers), page)
        click.echo(f"{seconds:.0f} CPU-seconds\n")


if __name__ == "__main__":
    main()
