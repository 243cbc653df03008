"""Questions that are answered together are pooled, whatever their ids."""

from random import Random

import numpy as np
import pytest

from streams.evaluation.ability import fitted_model, summaries
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import DAY, Fact, Kind
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.models.ability.filter import DIFFICULTY
from trainrec_state.models.ability.items import Items
from trainrec_state.models.ability.quizzes import find_quizzes
from trainrec_state.models.ability.sample import Sample

IDS = [f"q{n}" for n in range(600)]
SHUFFLED = Random(0).sample(IDS, len(IDS))


def sittings(quizzes, chance):
    """Each learner answers ten questions from each of two quizzes, all on one skill."""
    random = Random(1)
    for learner in range(300):
        asked = [one for quiz in random.sample(quizzes, 2) for one in random.sample(quiz, 10)]
        rights = [random.random() < chance(one) for one in asked]
        yield [
            Fact(DAY + at, Kind.ANSWERED, one, str(learner), "", float(right), right, ("s",))
            for at, (one, right) in enumerate(zip(asked, rights, strict=True))
        ]


def test_planted_quizzes_are_found():
    quizzes = [SHUFFLED[start : start + 20] for start in range(0, 600, 20)]
    items = Items(Catalog(), Vocabulary())
    sample = Sample(summaries(sittings(quizzes, lambda _: 0.5), items), items, views=True)
    found = dict(zip((one.id for one in sample.items), find_quizzes(sample).whole, strict=True))
    labels = [frozenset(found[one] for one in quiz) for quiz in quizzes]
    assert len(set(labels)) == len(quizzes) and sum(len(own) == 1 for own in labels) >= 28


@pytest.mark.parametrize(
    ("quizzes", "hard"),
    [([SHUFFLED[:300], SHUFFLED[300:]], SHUFFLED[:300]), ([IDS, IDS], IDS[:300])],
    ids=["quiz", "neighbouring ids"],
)
def test_a_question_borrows_from_those_like_it(quizzes, hard):
    past = sittings(quizzes, lambda one: 0.35 if one in hard else 0.65)
    model = fitted_model(past, Catalog())
    questions = [model.items.question(one, ("s",)) for one in IDS]
    fitted = model.values.steps[questions, DIFFICULTY]
    # A question's own ten answers would give about 0.7.
    assert np.corrcoef(fitted, [one in hard for one in IDS])[0, 1] > 0.77
