"""The filter, with and without fitted parameters."""

import doctest
from math import isfinite

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.evaluation.ability import chances_of, summaries
from trainrec_state.facts import attempts
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.details import Question, Training
from trainrec_state.facts.fact import DAY, Fact, Kind
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability import model as model_module
from trainrec_state.models.ability import sample as sample_module
from trainrec_state.models.ability.items import Items
from trainrec_state.models.ability.model import STARTING_DYNAMICS, AbilityModel
from trainrec_state.models.ability.sample import Sample


def answer(question, score, skills=("sql",), day=1):
    return Fact(day * DAY, Kind.ANSWERED, question, "L", "", score, score >= 0.5, skills)


def view(training, fraction, day=1):
    return Fact(day * DAY, Kind.VIEWED, training, "L", value=fraction)


@pytest.fixture(scope="module")
def model():
    catalog = Catalog()
    catalog.trainings["basic"] = Training(skills=("sql",), level="basic")
    catalog.trainings["advanced"] = Training(skills=("sql", "java"), level="advanced")
    catalog.trainings["grouped"] = Training(group="Cloud")
    catalog.questions["listed"] = Question(("java",))
    return AbilityModel(None, Items(catalog, Vocabulary()))


def abilities_of(model, *histories):
    return model.abilities(list(summaries(histories, model.items)))


def after(model, facts, skill="sql", day=1):
    return model.estimates(abilities_of(model, facts), 0, [skill], day * DAY)[0]


def test_the_docstring_example_runs():
    assert doctest.testmod(model_module) == (0, 6)


def test_partial_credit_lies_between_wrong_and_right(model):
    means = [after(model, [answer("q", score)]).mean for score in (0, 0.3, 0.5, 0.8, 1)]
    assert means == sorted(set(means))
    assert means[2] == 0


def test_an_answer_tells_most_about_its_own_skill(model):
    tested, other = (after(model, [answer("q", 1)], skill) for skill in ("sql", "java"))
    assert tested.mean > other.mean > 0
    assert tested.deviation < other.deviation


def test_the_catalogue_has_the_last_word_on_a_questions_skills(model):
    facts = [answer("listed", 1, skills=("sql",))]
    assert after(model, facts, "java").mean > after(model, facts, "sql").mean


def test_uncertainty_grows_with_time_up_to_a_limit(model):
    facts = [answer(f"q{n}", n % 2) for n in range(10)]
    deviations = [after(model, facts, day=day).deviation for day in (1, 100, 10**4, 10**5)]
    assert deviations[0] < deviations[1] < deviations[2] == deviations[3]


def test_gain_follows_the_fraction_newly_watched(model):
    whole = after(model, [view("basic", 1)]).mean
    assert whole > 0
    assert after(model, [view("basic", 0.5), view("basic", 0.5)]).mean == pytest.approx(whole / 2)
    completion = Fact(DAY, Kind.COMPLETED, "basic", "L")
    again = [view("basic", 0.9, day=2), Fact(3 * DAY, Kind.COMPLETED, "basic", "L")]
    assert after(model, [completion, *again]).mean == whole


def test_a_learner_who_is_not_ready_gains_less(model):
    def gain(score):
        facts = [answer(f"q{n}", score) for n in range(5)]
        return after(model, [*facts, view("advanced", 1)]).mean - after(model, facts).mean

    assert 0 < 3 * gain(0) < gain(1)


def test_a_group_stands_in_for_missing_skills(model):
    assert after(model, [view("grouped", 1)], "Cloud").mean > 0


def test_a_prediction_does_not_see_its_answer(model):
    right, wrong = (chances_of(model, [[answer("a", 1), answer("b", s)]]) for s in (1, 0))
    assert right.tolist() == wrong.tolist()
    assert right[1] > right[0] == 0.5


FACTS = st.lists(
    st.builds(
        answer,
        st.sampled_from(["a", "b", "listed"]),
        st.floats(0, 1),
        st.sampled_from([(), ("sql",), ("java", "sql"), ("new",)]),
        st.integers(1, 400),
    )
    | st.builds(
        view,
        st.sampled_from(["basic", "advanced", "grouped", "unknown"]),
        st.floats(0, 1),
        st.integers(1, 400),
    ),
    max_size=30,
).map(sorted)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(FACTS, min_size=1, max_size=4))
def test_a_batch_in_small_pieces_gives_exactly_what_each_learner_alone_does(model, histories):
    skills = ["sql", "java", "new", "Cloud"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_module, "_LINKS_AT_ONCE", 5)
        together, chances = abilities_of(model, *histories), chances_of(model, histories).tolist()
    assert chances == [chance for facts in histories for chance in chances_of(model, [facts])]
    for owner, facts in enumerate(histories):
        alone = [after(model, facts, skill, 400) for skill in skills]
        assert model.estimates(together, owner, skills, 400 * DAY) == alone


def test_a_completion_takes_its_turn_between_views_and_answers(model):
    done = [Fact(day * DAY, Kind.COMPLETED, name, "L") for day, name in enumerate("ab", 1)]
    facts = sorted(
        [
            *done,
            *(
                one
                for day in (1, 2)
                for one in (answer("q", 1, day=day), view(f"v{day}", 0.5, day))
            ),
        ]
    )
    (history,) = model.retrace(list(summaries([facts], model.items)))
    assert [one.item.id for one in history] == ["v1", "a", "q", "v2", "b", "q"]


def test_asking_again_has_the_chance_that_one_more_answer_would(model):
    facts = [answer("a", 0), view("basic", 1, day=2), answer("b", 0, ("java", "sql"), day=3)]
    abilities = abilities_of(model, [answer("c", 1)], facts)
    failures, owners = abilities.open_steps(are_answers=True)
    again = [answer("a", 1, day=3), answer("b", 1, ("java", "sql"), day=3)]
    expected = [chances_of(model, [[*facts, one]])[-1] for one in again]
    assert (model.chances_again(abilities, failures).tolist(), owners.tolist()) == (
        expected,
        [1, 1],
    )


def test_only_the_latest_attempts_count(model, monkeypatch):
    monkeypatch.setattr(attempts, "MAX_ATTEMPTS", 3)
    facts = [answer(f"q{n}", n // 5) for n in range(8)]
    assert after(model, facts) == after(model, facts[5:])


def test_the_timeline_ends_at_the_present_estimate(model):
    facts = [answer("a", 0), view("basic", 1, day=2), answer("b", 1, day=3)]
    (learner,) = summaries([facts], model.items)
    (points,) = model.timeline(learner, 3).values()
    assert list(model.timeline(learner, 2).values()) == [points[::2]]
    assert [point.at for point in points] == [DAY, 2 * DAY, 3 * DAY]
    assert points[-1][2:] == pytest.approx(after(model, facts, day=3)[2:])


@pytest.mark.parametrize("score", [0, 1])
def test_twenty_thousand_like_answers_stay_finite_and_compact(model, score):
    facts = [answer(f"q{n % 50}", score) for n in range(20_000)]
    chances, estimate = chances_of(model, [facts]), after(model, facts)
    assert isfinite(estimate.mean) and estimate.deviation > 0
    assert 0 < chances.min() <= chances.max() < 1
    assert abs(chances[-1] - score) < 0.03
    assert len(abilities_of(model, facts).state) == 3


@pytest.mark.parametrize(
    ("table", "column", "derivative"),
    [(0, f.DIFFICULTY, 0), (1, f.GAIN, 0), (1, f.NEED, 2)],
    ids=["difficulty", "gain", "need"],
)
def test_the_backward_pass_agrees_with_finite_differences(model, table, column, derivative):
    history = [answer("a", 0), view("advanced", 1), answer("b", 1), answer("c", 1, ("java",))]
    sample = Sample(summaries([history], model.items), model.items, views=True)
    # The pass holds variances fixed, which is exact only where they are small.
    dynamics = STARTING_DYNAMICS * [0.1, 0, 0, 0, 0.1, 1]

    def likelihood():
        logits = sample.logits(dynamics, len(sample.steps))[sample.answers]
        return np.sum(sample.steps[sample.answers, f.AMOUNT] * logits - np.logaddexp(0, logits))

    found = np.zeros((len(sample.steps), 4)), np.zeros((len(sample.links), 4))
    sample.differentiate(dynamics, *found)
    values = (sample.steps, sample.links)[table]
    for row in range(len(values)):
        before = likelihood()
        values[row, column] += 1e-6
        assert (likelihood() - before) / 1e-6 == pytest.approx(
            found[table][row, derivative], abs=2e-3
        )


def test_a_sample_gives_the_same_in_pieces(model, monkeypatch):
    steps = [answer("a", 0), view("advanced", 1), answer("b", 1), answer("c", 1, ("java",))]
    learners = list(summaries([steps, steps[2:], steps[:1], steps[::-1]], model.items))

    def results():
        sample = Sample(learners, model.items, views=True)
        gradients = np.zeros((len(sample.steps), 4)), np.zeros((len(sample.links), 4))
        sample.differentiate(STARTING_DYNAMICS, *gradients)
        logits, means = sample.logits(STARTING_DYNAMICS, 5), sample.means(STARTING_DYNAMICS)
        return logits, means, gradients, sample.describe(STARTING_DYNAMICS)

    whole = results()
    monkeypatch.setattr(sample_module, "_STEPS_AT_ONCE", 3)
    np.testing.assert_equal(results(), whole)
