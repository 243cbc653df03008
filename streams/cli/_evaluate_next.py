"""`trainrec evaluate next`: which next-training method is best on these files."""

from datetime import datetime
from pathlib import Path

import click

from streams.cli._options import TIME
from streams.cli._reading import reading_options
from streams.readers import ReadOptions
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import DAY, NEVER, to_micros
from trainrec_state.settings import MAX_LIST_LENGTH, METHODS, Settings


@click.command("next")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    help="Test only this method or baseline. May be repeated. By default, the ranker on "
    "returning learners, and all methods on held-out ones.",
)
@click.option("--baselines", is_flag=True, help="Add the baselines, which need their extra.")
@click.option(
    "--horizon",
    "horizons",
    type=click.IntRange(1, 20),
    multiple=True,
    default=(1, 2, 3, 4, 5),
    help="Hide this many of each test learner's trainings. May be repeated. By default, 1 to 5.",
)
@click.option(
    "--test",
    "only",
    type=click.Choice(["returning", "held-out"]),
    help="Run only this test. By default, both.",
)
@click.option("--until", type=TIME, help="Leave out the events from this time on.")
@click.option(
    "--validation",
    is_flag=True,
    help="Leave out the days that the returning-learner test would score, to choose settings.",
)
@click.option(
    "-k",
    "length",
    type=click.IntRange(1, MAX_LIST_LENGTH),
    default=5,
    show_default=True,
    help="The length of a list.",
)
@click.option(
    "--keyphrases",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A TOML file of the keyphrases that tag trainings from their titles.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a report with plots to this file.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@reading_options
def command(
    files: tuple[Path, ...],
    methods: tuple[str, ...],
    baselines: bool,
    horizons: tuple[int, ...],
    only: str | None,
    until: datetime | None,
    validation: bool,
    length: int,
    keyphrases: Path | None,
    html: Path | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Compare the next-training methods on your own files.

    FILES are those that `trainrec run` takes. No state folder is read or changed.
    """
    import msgspec
    from rich.console import Console

    from streams.evaluation.next import page, terminal, wording
    from streams.evaluation.next.log import read_log
    from streams.evaluation.next.returns import cut_day
    from streams.evaluation.next.trial import Trial

    names = _chosen(methods, baselines)
    if html and not html.parent.is_dir():
        raise TrainrecError(f"{html}: there is no folder {html.parent}")
    if html and html.exists() and any(path.exists() and html.samefile(path) for path in files):
        raise TrainrecError(f"{html} is one of the files to read; give --html another name")
    with Console(stderr=True).status("Reading") as status:
        log, left_out = read_log(files, reading, keyphrases)
        if left_out:
            counts = " and ".join(f"{count:,} {kind}" for kind, count in sorted(left_out.items()))
            click.echo(f"Left out: {counts}. `trainrec convert` says why.", err=True)
        log = log.until(to_micros(until) if until else NEVER)
        if validation and (completions := log.completions()):
            log = log.until(cut_day(completions) * DAY)
        # The engine serves the default method if that is among those named, and else the first.
        named = [name for name in dict.fromkeys(methods) if name in METHODS]
        default = Settings().method
        served, *queried = sorted(named, key=lambda name: name != default) or [default]
        settings = Settings(method=served, list_length=length, keyphrases=keyphrases)
        has_returning = only != "held-out"
        report = Trial(log, names, settings, status.update).report(
            () if only == "returning" else horizons, queried if has_returning else None
        )
    if has_returning and not report.returning:
        click.echo(f"One test is left out: {wording.NO_RETURNS}.", err=True)
    if as_json:
        click.echo(msgspec.json.encode(report))
    else:
        terminal.show(report, Console(highlight=False, markup=False))
    if html:
        html.write_text(page.render(report), "utf-8")


def _chosen(methods: tuple[str, ...], baselines: bool) -> list[str]:
    from streams.evaluation.next.baselines import BASELINES, require_libraries

    names = list(dict.fromkeys([*(methods or METHODS), *(BASELINES if baselines else ())]))
    for name in names:
        if name in BASELINES:
            require_libraries()
        elif name not in METHODS:
            raise TrainrecError(
                f"--method: {name!r} is not one of {', '.join([*METHODS, *BASELINES])}"
            )
    return names
