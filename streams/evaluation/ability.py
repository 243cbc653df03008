"""How well each ability model predicts the answers of learners it has never seen."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from more_itertools import sliced
from msgspec.structs import replace

from streams.evaluation.next.log import read_log
from streams.readers import ReadOptions
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.attempts import MAX_ATTEMPTS
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Fact, Kind, exact_key, learner_key
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.named_skills import NamedSkills, namings
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.models.ability.fitting import fit
from trainrec_state.models.ability.items import Items
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.ability.variants import DEFAULT, VARIANTS, Variant
from trainrec_state.numeric.arrays import Flags, Floats

FREQUENCY = "frequency"
_BINS = 10

Histories = Sequence[Sequence[Fact]]


@dataclass(frozen=True)
class Scores:
    """Accuracy and AUC judge pass or fail. Log loss and calibration judge the score itself."""

    model: str
    default: bool
    answers: int
    accuracy: float
    auc: float | None
    log_loss: float
    calibration_error: float


@dataclass(frozen=True)
class Split:
    train: Histories
    test: Histories
    catalog: Catalog
    warnings: list[str]


def read_split(train: Sequence[Path], test: Sequence[Path], reading: ReadOptions) -> Split:
    """A learner who is on both sides is left out of training, so that no test learner is seen."""
    logs, warnings = [], []
    for side, paths in (("training", train), ("test", test)):
        log, left_out = read_log(paths, reading)
        logs.append(log)
        names = ", ".join(map(str, paths))
        counts = " and ".join(f"{count:,} {kind}" for kind, count in sorted(left_out.items()))
        lost = f"{counts}; `trainrec convert` says why" if counts else ""
        if not answers_of(list(log.learners.values())):
            raise TrainrecError(f"{names}: there are no answers" + (lost and f" ({lost})"))
        if lost:
            warnings.append(f"Left out of the {side} events: {lost}.")
    fitting, testing = logs
    fitting.catalog.upsert(testing.records)
    unseen = sorted(fitting.learners.keys() - testing.learners.keys(), key=learner_key)
    if not unseen:
        raise TrainrecError("every training learner is also a test learner; split by learner")
    if shared := len(fitting.learners) - len(unseen):
        warnings.append(f"Left out of training: {shared:,} learners who are also tested.")
    assessed = [history for history in testing.learners.values() if answers_of([history])]
    return _split([fitting.learners[name] for name in unseen], assessed, fitting.catalog, warnings)


def with_hashed_ids(split: Split) -> Split:
    """The same split with each question's id hashed, so that the order of ids tells nothing."""

    def hashed(fact: Fact) -> Fact:
        if fact.kind not in (Kind.ANSWERED, Kind.QUESTION):
            return fact
        return replace(fact, object_id=exact_key(canonical_id(fact.object_id)).hex())

    catalog = Catalog(split.catalog.tagger)
    catalog.upsert(map(hashed, split.catalog.facts()))
    train, test = ([list(map(hashed, own)) for own in side] for side in (split.train, split.test))
    return _split(train, test, catalog, split.warnings)


def _split(train: Histories, test: Histories, catalog: Catalog, warnings: list[str]) -> Split:
    named = Counter(namings(answers_of([*train, *test])))
    catalog.named_skills = NamedSkills(named.items)
    catalog.know_skills({skill for _, skills in named for skill in skills}, is_from_answers=True)
    return Split(train, test, catalog, warnings)


def answers_of(histories: Histories) -> list[Fact]:
    return [fact for history in histories for fact in history if fact.kind is Kind.ANSWERED]


def predict(name: str, train: Histories, test: Histories, catalog: Catalog) -> Floats:
    """The chance of each test answer, from what came before it in that learner's history."""
    if name == FREQUENCY:
        return np.concatenate([_frequency(answers_of([history])) for history in test])
    return chances_of(fitted_model(train, catalog, VARIANTS[name]), test)


def summaries(histories: Iterable[Sequence[Fact]], items: Items) -> Iterator[Learner]:
    """The learners as a state would hold them."""
    for history in histories:
        learner = Learner("")
        learner.advance(history, items.vocabulary)
        yield learner


def fitted_model(
    histories: Iterable[Sequence[Fact]], catalog: Catalog, variant: Variant = VARIANTS[DEFAULT]
) -> AbilityModel:
    items = Items(catalog, Vocabulary(catalog.courses))
    return AbilityModel(fit(summaries(histories, items), items, variant), items)


def chances_of(model: AbilityModel, histories: Histories) -> Floats:
    """A history too long for one summary is predicted in parts, so that every answer is."""
    parts = (part for history in histories for part in sliced(history, MAX_ATTEMPTS))
    return model.predict(list(summaries(parts, model.items)))


def score(name: str, answers: Sequence[Fact], chances: Floats) -> Scores:
    scores = np.array([answer.value for answer in answers])
    passed = np.array([answer.passed for answer in answers])
    clipped = np.clip(chances, 1e-9, 1 - 1e-9)
    bins = (clipped * _BINS).astype(int)
    return Scores(
        model=name,
        default=name == DEFAULT,
        answers=len(answers),
        accuracy=float(np.mean((chances > 0.5) == passed)),
        auc=_auc(chances, passed),
        log_loss=float(-np.mean(scores * np.log(clipped) + (1 - scores) * np.log1p(-clipped))),
        calibration_error=float(np.abs(np.bincount(bins, chances - scores)).sum() / len(answers)),
    )


def _frequency(answers: Iterable[Fact]) -> Floats:
    """The learner's rate so far, with one right and one wrong answer added."""
    scores = np.array([answer.value for answer in answers])
    rates: Floats = (np.cumsum(scores) - scores + 1) / (np.arange(len(scores)) + 2)
    return rates


def _auc(chances: Floats, passed: Flags) -> float | None:
    """The share of (pass, fail) pairs in the right order, a tie counting half."""
    fails, passes = np.sort(chances[~passed]), chances[passed]
    if not len(fails) or not len(passes):
        return None
    below = np.searchsorted(fails, passes, "left") + np.searchsorted(fails, passes, "right")
    return float(below.mean() / 2 / len(fails))
