"""The smallest logs for what random ones reach only now and then."""

import pytest

from tests.rules.recounting import Recount
from tests.sample_events import completed, day, ids, joined, retracted, rule, training

CASES = {
    "a retired course closes no cycle of prerequisites": (
        [training("A", prerequisites=["B"]), training("B", prerequisites=["A"], retired=True)],
        [],
        [],
    ),
    "a learner of no known language gets the training of no language": (
        [training("A", course_id="C", language="fr"), training("B", course_id="C")],
        ["B"],
        ["B"],
    ),
    "every prerequisite of a requirement that can be taken now is mandatory": (
        [training("C", prerequisites=["A", "B"]), training("B"), rule("r", "require", ["C"])],
        ["A", "B"],
        ["A", "B", "C"],
    ),
    "a lapsed course follows its prerequisites at once": (
        [
            training("C", prerequisites=["A", "B"], valid_for_days=1),
            completed("L", "C", 1),
            training("0"),
        ],
        ["A", "0"],
        ["A", "B", "C", "0"],
    ),
    "a retraction alone makes nobody owe anything": (
        [rule("r", "require", ["A"]), retracted(1, learner_id="mistyped", training_id="A")],
        ["A"],
        ["A"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_corner_case(case, open_engine):
    (events, listed, steps), recount = CASES[case], Recount(open_engine())
    recount.apply([joined("L", "P", 0), *events], day(5))
    assert recount.breaches() == []
    assert ids(recount.engine.recommend("L", now=day(5))) == listed
    assert ids(recount.engine.path("L", day(5))) == steps


def test_a_path_with_only_required_steps_left_gains_a_new_requirement(open_engine):
    recount = Recount(open_engine())
    recount.apply([joined("L", "P", 0), rule("first", "require", ["A"], due_days=5)])
    recount.apply([rule("second", "require", ["B"], 1)], day(1))
    assert ids(recount.last["learning-paths", "L"]) == ["A", "B"]
