import pytest

from tests.sample_events import crowd, history, joined, training


def reasons(engine, learner):
    return {entry.training_id: entry.reason for entry in engine.recommend(learner).trainings}


def test_a_reason_gives_the_share_who_took_it_next(open_engine):
    engine = open_engine(method="next-frequent")
    others = crowd("b", 4, "AB") + crowd("c", 3, "AC") + crowd("d", 2, "AD")
    engine.apply([training("A", title="Core Java"), *others, *history("L", "A")])
    assert reasons(engine, "L") == {
        "B": "40% of those who finished Core Java took this next",
        "C": "30% of those who finished Core Java took this next",
        "D": "Suggested after Core Java",
    }


@pytest.mark.parametrize("size", [1, 2])
def test_what_only_one_or_two_teammates_did_is_not_put_down_to_the_team(size, open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply([*crowd("t", size, "A", "P"), joined("L", "P", 1)])
    assert reasons(engine, "L") == {"A": "From the training catalogue"}


def test_a_figure_never_covers_every_other_member_of_a_team(open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply([*crowd("t", 3, "AB", "P"), *crowd("u", 2, "A", "P"), joined("L", "P", 1)])
    assert reasons(engine, "L") == {
        "A": "Popular on your project",
        "B": "3 people on your project have finished this",
    }
