"""Fitting and planning, on simulated learners whose truth is known."""

import numpy as np
import pytest

from streams.evaluation.ability import answers_of, fitted_model, predict, score
from streams.evaluation.paths.baselines import Baselines
from streams.evaluation.paths.guides import ServedGuide, ranking_guide
from streams.evaluation.paths.trial import gain_correlation, lead, summarise
from streams.simulation.populations import POPULATIONS, Curriculum, histories
from tests.sample_events import event, ids, training
from trainrec_state.facts.fact import DAY, Fact, Kind, to_event
from trainrec_state.models.ability import sample
from trainrec_state.models.ability.filter import DIFFICULTY, DISCRIMINATION
from trainrec_state.models.ability.items import Item
from trainrec_state.models.model import Model
from trainrec_state.paths.ability import sarlr

CURRICULUM = Curriculum(7, tracks=1)
CATALOG = CURRICULUM.catalog()
POPULATION = POPULATIONS["t-bmirt"](CURRICULUM, 7)


def fit(histories):
    return fitted_model(histories, CATALOG).parameters


@pytest.fixture(scope="module")
def past():
    return list(histories(POPULATION, 1200, 7))


@pytest.fixture(scope="module")
def model(past):
    return fitted_model(past, CATALOG)


def test_planted_gains_and_difficulties_are_recovered(model):
    assert gain_correlation(POPULATION, model) > 0.7
    planted = [difficulty / slope for _, slope, difficulty in POPULATION.questions.values()]
    questions = list(map(model.items.question, POPULATION.questions))
    steps = model.values.steps[questions]
    assert np.corrcoef(planted, steps[:, DIFFICULTY] / steps[:, DISCRIMINATION])[0, 1] > 0.95


def test_skills_and_views_each_improve_the_prediction(past):
    unseen = list(histories(POPULATION, 200, 8))
    aucs = [
        score(name, answers_of(unseen), predict(name, past[:500], unseen, CATALOG)).auc
        for name in ("frequency", "t-irt", "t-mirt", "t-bmirt")
    ]
    assert aucs == sorted(set(aucs))


def test_the_served_paths_beat_every_baseline_and_are_those_of_a_query(past, open_engine):
    engine, baselines = open_engine(method="next-frequent"), Baselines(past, CATALOG)
    engine.apply([*CURRICULUM.events(), *(to_event(fact) for own in past for fact in own)])
    guides = {
        name: ranking_guide(ranker, baselines.trainings, CATALOG)
        for name, ranker in baselines.rankers().items()
    }
    served = ServedGuide(engine)

    def audited(students):
        offers = served(students)
        assert offers[:2] == [engine.path(one.id).steps[0].id for one in students[:2]]
        return offers

    guides["gain"] = audited
    outcomes = {name: lead(guide, POPULATION, 60, 6, 7) for name, guide in guides.items()}
    best = max(summarise(outcomes), key=lambda result: result.gain.mean)
    assert best.planner == "gain" and best.gain.low > 0 and best.questions > 3


def test_a_fit_repeats_exactly_and_survives_publishing(past):
    first, second = (Model({"ability": fit(past[:200])}) for _ in range(2))
    assert first.version == second.version == Model.from_bytes(first.to_bytes()).version


def test_a_model_holds_nothing_that_only_one_learner_did(past):
    loner = [
        Fact(DAY, Kind.JOINED, "P", "secret", details='{"role":"secret-role"}'),
        Fact(DAY, Kind.COMPLETED, "secret-training", "secret"),
        *[Fact(DAY, Kind.ANSWERED, "secret-q", "secret", skills=("secret-skill",))] * 200,
    ]
    published = b"".join(array.tobytes() for array in fit([loner, *past[:200]]).values())
    assert b"skill-0-0" in published
    assert b"secret" not in published and past[0][0].learner_id.encode() not in published


def test_a_fit_reads_only_a_bounded_sample(past, monkeypatch):
    monkeypatch.setattr(sample, "MAX_LINKS", 2000)
    supply = iter(past)
    assert fit(supply)
    assert len(list(supply)) > len(past) - 40


def test_there_is_nothing_to_fit_without_answers_or_roles():
    assert fit([]) == fit([[Fact(DAY, Kind.COMPLETED, "T", "L")]]) == {}


def test_sarlr_copies_the_near_peer_who_gained_most(open_engine, monkeypatch):
    def peer(start, end, name):
        path = [Item(name, False, ("sql",), 1), Item(f"{name}-check", True, ("sql",))]
        return sarlr.Peer({"": start}, {"": end}, path)

    near = [peer(n / 100, 1, "usual") for n in range(20)]
    peers = [*near, peer(0.05, 2, "best"), peer(0, -5, "fell"), peer(-3, 9, "far")]
    monkeypatch.setattr(sarlr, "find_peers", lambda *_: peers)
    engine = open_engine(method="next-frequent", planner="sarlr")
    catalogue = [training(name, skills=["sql"]) for name in ("usual", "best", "fell", "far")]
    engine.apply([*catalogue, event("goal.set", 1, learner_id="L", skills=["sql"])])
    assert ids(engine.path("L")) == ["best", "best-check"]
