"""How well text alone picks, among trainings that nobody has taken, the one that a learner takes.

A tenth of the titled trainings are treated as untaken. For each completion of one, they are ranked
by likeness to the learner's last six other trainings. `--model` needs sentence-transformers.
"""

import zlib
from pathlib import Path

import click
import numpy as np

from benchmarks.ablation import knowing, read
from benchmarks.markdown_tables import page_option, publish, rate
from benchmarks.protocol import LIST_LENGTH
from streams.evaluation.next.trial import is_test_learner
from trainrec_state.methods.ranker.texts import Texts, Wordings


def measure(folder: Path, model: str | None) -> list[str]:
    with knowing(read(sorted(folder.glob("*.csv.gz"))), {}) as engine:
        catalog, ids = engine.state.catalog, engine.state.vocabulary.trainings.ids
        scanned = engine.state.learners.scan()
        histories = [one.trainings() for _, one in scanned if not is_test_learner(one.id)]
    records = [catalog.training(name) for name in ids]
    titled = [number for number, one in enumerate(records) if one.title]
    untaken = [number for number in titled if zlib.crc32(ids[number].encode()) % 10 == 0]
    texts = Texts(Wordings.of(catalog, ids, np.zeros(0, int)))
    likeness = [np.array([texts.like(number) for number in untaken]).T]
    if model:
        from sentence_transformers import SentenceTransformer

        headings = [f"{records[number].group} {records[number].title}" for number in titled]
        encoded = SentenceTransformer(model).encode(headings)
        vectors = np.zeros((len(ids), encoded.shape[1]))
        vectors[titled] = encoded - encoded.mean(axis=0)
        vectors[titled] /= np.linalg.norm(vectors[titled], axis=1, keepdims=True)
        likeness += [vectors @ vectors[untaken].T]
        likeness += [likeness[0] + likeness[1]]
    place_of, known = {number: place for place, number in enumerate(untaken)}, set(titled)
    random, hits = np.random.default_rng(0), []
    for own in histories:
        recent: list[int] = []
        for number in own:
            if number not in place_of:
                recent = [number, *recent][:6] if number in known else recent
            elif recent:
                ties = 1e-9 * random.random(len(untaken))
                scores = [0.75 ** np.arange(len(recent)) @ one[recent] + ties for one in likeness]
                hits.append([(one > one[place_of[number]]).sum() < LIST_LENGTH for one in scores])
    rates = LIST_LENGTH / len(untaken), *np.mean(hits, axis=0)
    return [folder.name, f"{len(hits):,}", *map(rate, rates)]


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), metavar="DIR")
@click.option("--model", metavar="NAME", help="Also try this model's embeddings.")
@page_option
def main(data: Path, model: str | None, page: Path | None) -> None:
    rows = [["Data", "Tested", "By chance", "N-grams", *(["Embeddings", "Both"] if model else [])]]
    rows += [measure(data / name, model) for name in ("mars-en", "mooccubex")]
    publish("cold_start", rows, page)


if __name__ == "__main__":
    main()
