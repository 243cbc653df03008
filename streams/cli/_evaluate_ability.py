"""`trainrec evaluate ability`: how well each model predicts the answers of unseen learners."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from streams.cli._csv import write_csv
from streams.cli._reading import reading_options
from streams.readers import ReadOptions
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, to_datetime
from trainrec_state.models.ability.variants import DEFAULT, VARIANTS

if TYPE_CHECKING:
    from streams.evaluation.ability import Scores

_FILE = click.Path(dir_okay=False, path_type=Path)
_MODELS = ["frequency", *VARIANTS]


@click.command("ability")
@click.option(
    "--train",
    required=True,
    multiple=True,
    type=_FILE,
    help="Events to fit on: answers, and any views, completions and catalogue. May be repeated.",
)
@click.option(
    "--test", required=True, multiple=True, type=_FILE, help="Events to predict. May be repeated."
)
@click.option(
    "--model",
    "models",
    multiple=True,
    type=click.Choice(_MODELS),
    help="Compare only this model. May be repeated. By default, all.",
)
@click.option(
    "--predictions", type=_FILE, help="Write the default model's predictions to this CSV file."
)
@click.option(
    "--hash-ids",
    is_flag=True,
    help="Hash the question ids first, so that their order tells nothing.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each model.")
@reading_options
def command(
    train: tuple[Path, ...],
    test: tuple[Path, ...],
    models: tuple[str, ...],
    predictions: Path | None,
    hash_ids: bool,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Compare the ability models. Each test answer is predicted before it is applied."""
    from rich.console import Console

    from streams.evaluation.ability import answers_of, predict, read_split, score, with_hashed_ids

    if predictions and not predictions.parent.is_dir():
        raise TrainrecError(f"{predictions}: there is no folder {predictions.parent}")
    if predictions and predictions.resolve() in {path.resolve() for path in train + test}:
        raise TrainrecError(f"{predictions} is one of the files to read; choose another name")
    names = list(dict.fromkeys([*(models or _MODELS), *([DEFAULT] if predictions else [])]))
    results = []
    with Console(stderr=True).status("Reading") as status:
        split = read_split(train, test, reading)
        for warning in split.warnings:
            click.echo(warning, err=True)
        answers = answers_of(split.test)
        split = with_hashed_ids(split) if hash_ids else split
        for name in names:
            status.update(f"Fitting {name}")
            chances = predict(name, split.train, split.test, split.catalog)
            results.append(score(name, answers, chances))
            if predictions and name == DEFAULT:
                _write_predictions(predictions, answers, chances.tolist())
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(results), nl=False)
    else:
        _show(results, len(split.test))


def _write_predictions(path: Path, answers: Iterable[Fact], chances: Iterable[float]) -> None:
    rows = (
        [one.learner_id, one.object_id, _in_utc(one.at), f"{chance:.6g}"]
        for one, chance in zip(answers, chances, strict=True)
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, ["learner_id", "question_id", "at", "probability"], rows)


def _in_utc(at: int) -> str:
    return to_datetime(at).isoformat().replace("+00:00", "Z")


def _show(results: "Sequence[Scores]", learners: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    title = f"{results[0].answers:,} answers by {learners:,} unseen learners"
    table = Table(
        "Model", "Accuracy", "AUC", "Log loss", "Calibration error", title=title, box=box.SIMPLE
    )
    for one in results:
        figures = (one.accuracy, one.auc, one.log_loss, one.calibration_error)
        name = f"{one.model} (default)" if one.default else one.model
        table.add_row(name, *("n/a" if figure is None else f"{figure:.4f}" for figure in figures))
    Console(highlight=False).print(table)
