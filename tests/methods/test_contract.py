"""What every method in the table promises."""

from random import Random

import numpy as np
import pytest

from tests.methods.company import (
    company,
    feed,
    history,
    random_company,
    random_histories,
    ranked,
    training,
)
from trainrec_state import Engine
from trainrec_state.facts.histories import Histories
from trainrec_state.methods import METHODS, make_method
from trainrec_state.methods.protocol import Evidence
from trainrec_state.models.model import Model

pytestmark = pytest.mark.parametrize("method", METHODS)

HISTORIES = random_histories(seed=1, learners=150)
LEARNERS = [f"L{number}" for number in range(len(HISTORIES))]
EVENTS = [*random_company(HISTORIES), training("c", day=1, group="Java", retired=True)]


def opened(folder, events):
    with Engine(folder) as engine:
        feed(engine, events).refresh()
        yield engine


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    yield from opened(tmp_path_factory.mktemp("ordered"), EVENTS)


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    yield from opened(tmp_path_factory.mktemp("shuffled"), Random(0).sample(EVENTS, len(EVENTS)))


@pytest.mark.parametrize("limit", [1, 5, 40])
def test_a_line_is_best_first_with_nothing_completed_retired_or_repeated(engine, method, limit):
    learners = engine.state.histories()
    ranking = engine.recommender.method(method).rank(learners, limit)
    retired = engine.state.vocabulary.trainings.numbers["c"]
    assert ranking.trainings.any()
    assert {field.shape for field in vars(ranking).values()} == {ranking.trainings.shape}
    assert ranking.trainings.shape[1] <= limit
    for line, (start, end) in enumerate(zip(learners.starts, learners.ends, strict=True)):
        done = set(learners.training[start:end].tolist())
        found = np.count_nonzero(ranking.trainings[line])
        offered = ranking.trainings[line, :found].tolist()
        assert len(set(offered) - done - {0, retired}) == found
        assert (np.diff(ranking.scores[line, :found]) <= 0).all()
        for evidence, source in zip(
            ranking.evidence[line, :found], ranking.sources[line], strict=False
        ):
            assert Evidence(evidence) > Evidence.TOGETHER or source in done


def test_a_learner_gets_the_same_alone_as_in_a_batch(engine, method):
    alone = [ranked(engine, method, [learner])[0] for learner in LEARNERS[:25]]
    assert list(map(list, alone)) == list(map(list, ranked(engine, method, LEARNERS)[:25]))


def test_the_order_in_which_events_arrived_changes_no_list(engine, shuffled, method):
    lists = [list(map(list, ranked(state, method, LEARNERS))) for state in (engine, shuffled)]
    assert lists[0] == lists[1]


def test_a_model_fitted_on_one_state_serves_another(engine, shuffled, method):
    model = Model.from_bytes(engine.recommender.method(method).model.to_bytes())
    moved = ranked(shuffled, make_method(method, shuffled.state, model), LEARNERS)
    assert list(map(list, moved)) == list(map(list, ranked(engine, method, LEARNERS)))


def test_fitting_and_ranking_leave_the_state_as_it_was(engine, method):
    before = engine.digest()
    make_method(method, engine.state, engine.model).fit()
    ranked(engine, method, LEARNERS)
    assert engine.digest() == before


def test_an_empty_batch_gets_an_empty_ranking(engine, method):
    assert len(engine.recommender.method(method).rank(Histories.of([]), 5).trainings) == 0


def test_with_no_completions_there_is_nothing_to_offer(open_engine, method):
    engine = open_engine(method=method)
    engine.refresh()
    feed(engine, history("L0", ";P")).refresh()
    assert ranked(engine, method, ["L0"]) == [{}]


def test_trainings_and_projects_newer_than_the_model_are_served(open_engine, method):
    engine = feed(open_engine(method=method), company([";P a b"] * 4 + [";P a"], {"Java": "a b"}))
    engine.refresh()
    assert engine.recommend("L4").trainings[0].training_id == "b"
    feed(engine, [training("y", group="Web"), *history("new", "x y ;Q"), *history("newer", "y z")])
    assert {entry.training_id for entry in engine.recommend("new").trainings} == {"a", "b", "z"}


def test_ties_break_by_id(open_engine, method):
    histories = [f";P m {second}" for second in "zbq" for _ in range(3)]
    engine = feed(open_engine(), company([";P m", *histories], {"Java": "m z b q"}))
    engine.refresh()
    (line,) = ranked(engine, method, ["L0"])
    assert sorted(line) == ["b", "q", "z"]
    # A method may tell these apart by their ids' closeness, but equal scores go by id.
    assert list(line) == sorted(line, key=lambda name: (-line[name], name))
