"""The recount passes a right answer, and catches each way of spoiling it."""

from types import SimpleNamespace

import pytest

from tests.rules.naive_breaches import Entry, compliance_breaches, list_breaches, path_breaches
from tests.rules.naive_rules import NaiveRules
from tests.rules.random_logs import started
from tests.sample_events import (
    completed,
    day,
    deactivated,
    dismissed,
    joined,
    profile,
    project,
    rule,
    training,
)


def on(number):
    return day(number).isoformat()


RULES = NaiveRules(
    [
        profile("L", 10, language="fr-BE", attributes={"country": "BE"}),
        joined("L", "shop", 20),
        joined("leaver", "shop", 20),
        deactivated("leaver", 30),
        training("privacy", language="en", course_id="Privacy"),
        training("privacy-fr", language="French", course_id="Privacy"),
        rule("privacy", "require", ["privacy"], audience={"Country": ["be"]}, due_days=90),
        training("aid", valid_for_days=100),
        completed("L", "aid", 20),
        training("basics", language="de"),
        training("forklift", prerequisites=["basics"]),
        dismissed("L", "basics", 30),
        project("shop", mandatory=["forklift", "aid"]),
        rule("campaign", "promote", ["promoted"]),
        started("L", "begun", 90),
        training("lapsed", valid_for_days=10),
        completed("L", "lapsed", 20),
        training("soon", course_id="Class", available_until=on(120)),
        training("later", course_id="Class", available_until=on(200)),
        training("past", available_until=on(100)),
        training("future", available_from=on(101)),
        training("v1", course_id="Security", retired=True),
        training("v2", course_id="Security"),
        completed("L", "v1", 20),
        training("english", language="en"),
        rule("leads", "restrict", ["for-leads"], audience={"role": ["Lead"]}),
        rule("noise", "hide", ["noise"], audience={"project": ["Shop"]}),
        dismissed("L", "unwanted", 30),
        training("advanced", prerequisites=["soon"]),
    ],
    day(100),
)
PRIVACY = Entry("privacy-fr", True, day(110).timestamp())
AID = Entry("aid", True, day(120).timestamp())
REQUIRED = [PRIVACY, AID, Entry("basics", True)]
LIST = [*REQUIRED, *map(Entry, ["promoted", "begun", "lapsed", "soon"])]
PATH = [*REQUIRED, Entry("forklift", True), *map(Entry, ["lapsed", "soon", "advanced"])]


def row(training_id, status, due=None, learner_id="L"):
    due_at = due and day(due)
    return SimpleNamespace(
        learner_id=learner_id, training_id=training_id, status=status, due_at=due_at
    )


ROWS = [row("privacy", "missing", 110), row("aid", "due_soon", 120), row("forklift", "missing")]


def in_list(listed, length=None):
    return list_breaches(RULES.of("L"), listed, length or len(listed))


def in_path(steps):
    return path_breaches(RULES.of("L"), steps, len(steps))


def test_the_right_answers_pass_at_any_length():
    for length in range(1, 8):
        assert in_list(LIST[:length]) == in_path(PATH[:length]) == []
    assert compliance_breaches(RULES, ROWS) == []


@pytest.mark.parametrize(
    ("name", "wording"),
    [
        ("v1", "retired"),
        ("v2", "completed"),
        ("past", "no longer available"),
        ("future", "not yet available"),
        ("english", "in another language"),
        ("for-leads", "restricted"),
        ("noise", "hidden"),
        ("unwanted", "dismissed"),
        ("later", "where soon should"),
        ("advanced", "without ['Class']"),
        ("lapsed", "second training"),
    ],
)
def test_a_training_that_may_not_be_offered_is_caught(name, wording):
    for found in (in_list([*LIST[:-1], Entry(name)]), in_path([*PATH[:-2], Entry(name)])):
        assert len(found) == 1
        assert wording in found[0]


@pytest.mark.parametrize("place", range(6))
def test_an_entry_that_is_left_out_or_put_back_is_caught(place):
    for check, right in ((in_list, LIST), (in_path, PATH)):
        before, (entry, following, *after) = right[:place], right[place:]
        assert check([*before, following, *after])
        assert check([*before, following, entry, *after])


@pytest.mark.parametrize(
    "fault",
    [
        {"name": "privacy"},
        {"mandatory": False},
        {"due": day(100).timestamp()},
    ],
)
def test_a_required_entry_with_a_wrong_field_is_caught(fault):
    spoilt = PRIVACY._replace(**fault)
    assert len(in_list([spoilt, *LIST[1:]])) == len(in_path([spoilt, *PATH[1:]])) == 1


def test_a_false_claim_of_promotion_is_caught():
    assert in_list([*LIST[:-1], Entry("soon", says_promoted=True)]) == ["soon is not promoted"]


def test_a_list_that_stops_short_or_skips_the_most_urgent_is_caught():
    assert in_list(LIST[:-1], 7) == ["the list has room for Class"]
    assert in_list([AID]) == in_path([AID]) == ["Privacy is required, and not at the top"]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[1:],
        [*ROWS, ROWS[0]],
        [*ROWS, row("forklift", "missing", learner_id="leaver")],
        [row("privacy", "expired", 110), *ROWS[1:]],
        [row("privacy", "missing", 100), *ROWS[1:]],
    ],
)
def test_a_wrong_compliance_report_is_caught(rows):
    assert len(compliance_breaches(RULES, rows)) == 1
