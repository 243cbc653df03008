"""The vectors that stand in for co-occurrence, and what the ranker's networks are shown."""

from random import Random

import numpy as np
import pytest

from tests.methods.company import START, company, feed, history
from trainrec_state.facts.fact import DAY, to_micros
from trainrec_state.facts.vocabulary import Names
from trainrec_state.methods.ranker import network
from trainrec_state.methods.ranker.factorising import Factoriser
from trainrec_state.methods.ranker.method import Ranker
from trainrec_state.methods.ranker.tastes import Tastes
from trainrec_state.models.model import Model

LATER = to_micros(START) + 100 * DAY


def fans(learners):
    """Each keeps to one of five subjects, of 20 trainings."""
    random = Random(0)
    return [
        " ".join(f"{'abcde'[number % 5]}{one}" for one in random.sample(range(20), 8))
        for number in range(learners)
    ]


def cosines(tastes, names, taken, candidates):
    out = np.zeros((1, 1, len(candidates)), np.float32)
    lines = names.find([taken])[None], names.find(candidates)[None]
    tastes.likeness(np.ones((1, 1), np.float32), *lines, out)
    return (out[0, 0] / 3).tolist()


def factorised(engine, time):
    return Factoriser(engine.state, engine.state.histories()).before(time)


def test_trainings_that_the_same_people_take_point_the_same_way(open_engine):
    engine = feed(open_engine(), company(fans(300)))
    names, tastes = engine.state.vocabulary.trainings, factorised(engine, LATER)
    assert cosines(tastes, names, "a0", ["a0"]) == pytest.approx([1], abs=0.02)
    assert np.mean(cosines(tastes, names, "a0", [f"a{one}" for one in range(1, 20)])) > 0.5
    assert np.abs(cosines(tastes, names, "a0", ["b1", "c2", "d3", "e4"])).max() < 0.15


def test_tastes_know_nothing_that_came_later_or_that_few_took(open_engine):
    engine = feed(open_engine(), company([*["a b c"] * 5, *["a rare"] * 2]))
    names, early = engine.state.vocabulary.trainings, to_micros(START) + 2 * DAY
    assert cosines(factorised(engine, early), names, "b", ["c", "rare"]) == [0, 0]
    later, rare = cosines(factorised(engine, LATER), names, "b", ["c", "rare"])
    assert later > 0.9 and rare == 0


def test_a_models_tastes_hold_for_trainings_that_a_worker_meets_later(open_engine):
    engine = feed(open_engine(), company(["a b"] * 5))
    names = Names(["other", "b"])
    tastes = Tastes.of(names, factorised(engine, LATER).parameters())
    assert cosines(tastes, names, "b", ["other", "a"]) == [0, 0]
    names.add("a")
    assert cosines(tastes, names, "b", ["other", "a"]) == pytest.approx([0, 1], abs=0.02)


def test_a_log_in_which_nothing_is_shared_can_be_fitted(open_engine):
    own = (" ".join(f"T{10 * one + step}" for step in range(10)) for one in range(110))
    engine = feed(open_engine(), [e for n, text in enumerate(own) for e in history(f"L{n}", text)])
    fitted = Ranker("ranker", engine.state, Model()).fit()
    assert fitted is None or not len(fitted["tastes"])
    assert not len(factorised(engine, LATER).parameters()["tastes"])


def test_each_list_is_scored_by_the_network_for_its_learner():
    pair = network.blend_only(2, network.GATES)
    pair["direct"][:, -1, 1] = 5, -5
    each = np.tile(np.array([[0, 0], [1, 0]], np.float32), (3, 1, 1))
    shared = np.array([[0, 0, 1], [1, 0, 1], [0, 0, 1]], np.float32)
    chances = network.chances(pair, each, shared, np.ones((3, 2), np.bool_))
    assert chances.argmax(axis=1).tolist() == [0, 1, 0]
