"""Does a list gain by spending two places on a replaceable pair?

It scores validation learners only: the test learners are left out of the state.
"""

import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from streams.evaluation.next.intervals import mean_difference
from streams.evaluation.next.log import read_log
from streams.evaluation.next.trial import is_test_learner
from streams.readers import ReadOptions
from trainrec_state.engine import Engine
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.replaceable import Replacements
from trainrec_state.settings import Settings

LENGTH = 5


def thinned(ranked: list[str], replacements: Replacements) -> list[str]:
    kept: list[str] = []
    for training in ranked:
        if replacements.of(training).keys().isdisjoint(kept):
            kept.append(training)
    return kept


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--method", default="vtrain", show_default=True)
def main(files: tuple[Path, ...], method: str) -> None:
    log, _ = read_log(files, ReadOptions())
    learners = [key for key in log.learners if not is_test_learner(key)]
    validation = {key for key in learners if zlib.crc32(key.encode()) % 5 == 1}
    with TemporaryDirectory() as folder, Engine(folder, Settings(method=method)) as engine:
        state = engine.state
        engine.ingest(log.records)
        engine.ingest([f for key in learners if key not in validation for f in log.learners[key]])
        engine.refresh()
        engine.ingest([fact for key in sorted(validation) for fact in log.learners[key]])
        fold = Histories.of([engine.learner(key) for key in sorted(validation)])
        owners, steps = fold.steps(skip=1)
        with state.counts.without(fold):
            ranking = engine.recommender.method().rank(fold.before(owners, steps), 2 * LENGTH)
        replacements, ids = Replacements(engine.model), state.vocabulary.trainings.ids
        mandatory = engine.recommender.rules.mandatory
    touched, gains = 0, np.zeros(len(steps))
    for line, (numbers, step) in enumerate(zip(ranking.trainings.tolist(), steps, strict=True)):
        if fold.training[step] in mandatory.get(fold.project[step], ()):
            continue  # The rules put it on the list either way.
        ranked, answer = [ids[number] for number in numbers], ids[fold.training[step]]
        both, one = ranked[:LENGTH], thinned(ranked, replacements)[:LENGTH]
        touched += both != one
        gains[line] = (answer in both) - (answer in one)
    gain = mean_difference(gains, owners)
    click.echo(f"{len(replacements)} pairs, in {touched:,} of {len(steps):,} lists")
    click.echo(f"Hit rate gained by keeping both: {gain.value} ({gain.low} to {gain.high})")


if __name__ == "__main__":
    main()
