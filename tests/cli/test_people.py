"""People as an HR table and an LMS's reports give them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.sample_events import answered, completed, deactivated, erased, event, joined, profile

HR = [
    "Employee ID;Full Name;E-mail;Department;Leaving Date",
    "E1;Test Person;Test.Person@Example.com;Sales;",
    "E2;Other Person;other@example.com;Sales;",
    "E3;Former Person;former@example.com;Sales;2024-06-30",
]
REPORT = ["learner_id,training_id,completed_at", "E1,A,2024-01-05", "E2,B,2024-01-06"]


@pytest.fixture
def apply(trainrec, save):
    def apply(*files, options=()):
        kinds = ("csv" if isinstance(lines[0], str) else "jsonl" for lines in files)
        names = [save(f"{n}.{kind}", files[n]) for n, kind in enumerate(kinds)]
        return trainrec("run", *names, "--state", "state", "--out", "out", *options)

    return apply


@pytest.fixture
def served(trainrec):
    def served():
        printed = trainrec("recommend", "--all", "--state", "state", "--json").stdout
        found = map(json.loads, printed.splitlines())
        return {one["learner_id"]: [t["training_id"] for t in one["trainings"]] for one in found}

    return served


def report(trainrec, *words):
    return json.loads(trainrec("report", *words, "--state", "state").stdout)


def test_leavers_get_nothing_and_no_message_holds_a_name(apply, served, tmp_path):
    apply(HR, REPORT)
    assert served() == {"E1": ["B"], "E2": ["A"]}
    sent = "".join(file.read_text() for file in (tmp_path / "out").glob("*.jsonl"))
    assert "E1" in sent and not any(word in sent for word in ("E3", "Person", "xample.com"))


def test_a_person_is_found_and_exported_by_address_in_any_case(apply, trainrec):
    apply(HR, REPORT)
    held = json.loads(trainrec("export", "TEST.person@example.com", "--state", "state").stdout)
    assert (held["learner_id"], held["profile"]["name"]) == ("E1", "Test Person")
    assert [one["learner_id"] for one in report(trainrec, "search", "test per")["learners"]] == [
        "E1"
    ]


def test_erasing_says_whether_anyone_was_held_and_tonights_export_undoes_nothing(
    apply, served, trainrec, tmp_path
):
    apply(HR, REPORT)
    erase = "erase", "test.person@EXAMPLE.com", "--state", "state", "--out", "out"
    assert "Erased E1" in trainrec(*erase).stdout
    assert (
        '"learner_id":"E1","tombstone":true' in (tmp_path / "out/next-trainings.jsonl").read_text()
    )
    assert "nobody" in trainrec(*erase, exits=1).stderr
    soon = datetime.now(UTC) + timedelta(minutes=1)
    apply(HR, REPORT, [joined("E1", None, 0) | {"at": soon.isoformat()}])
    assert set(served()) == {"E2"}
    assert not any(b"Test Person" in file.read_bytes() for file in tmp_path.glob("state/*/*"))
    apply([completed("E1", "B", 0) | {"at": soon.isoformat()}])
    assert report(trainrec, "learner", "E1")["completions"] == 1


def test_erasing_covers_a_start_that_lies_ahead(apply, served, trainrec):
    start = (datetime.now(UTC) + timedelta(days=9)).isoformat()
    hire = [joined("new", "Sales", 0) | {"at": start}]
    apply(REPORT, hire)
    assert "new" in served()
    trainrec("erase", "new", "--state", "state")
    apply(hire)
    assert "new" not in served()


@pytest.mark.parametrize("together", [True, False])
def test_an_erasure_event_may_name_an_address(together, apply, served):
    people = [
        profile("L", email="Own@example.com"),
        *(profile(name, email="desk@example.com") for name in "MN"),
        profile("later", 9, email="reused@example.com"),
        completed("later", "A", 1),
    ]
    erasures = [erased(f"{name}@example.com", 5) for name in ("own", "desk", "reused")]
    result = apply(people, erasures) if together else (apply(people), apply(erasures))[1]
    assert set(served()) == {"M", "N", "later"}
    assert "nobody who was held: 2" in result.stderr


def test_a_rehire_does_not_fall_back_to_an_allocation_from_before(apply, trainrec):
    apply([joined("L", "old", 0), deactivated("L", 1), joined("L", "new", 2)])
    apply([joined("L", None, 3, ended_project_id="new")])
    assert report(trainrec, "learner", "L")["project_ids"] == []


def test_an_alias_makes_one_person_of_two_that_are_stored(apply, served, save, trainrec):
    apply(HR, REPORT, [completed("Test.Person@example.com", "B", 9)])
    assert len(served()) == 3
    aliases = save("aliases.csv", ["alias,learner_id", "TEST.PERSON@example.com,E1"])
    for _ in range(2):
        apply([completed("test.person@example.com", "B", 9)], options=["--aliases", aliases])
        assert served() == {"E1": [], "E2": ["A"]}
    # The alias is E1's address too, and a replay must not take its end for theirs.
    trainrec("replay", "0.jsonl", "--aliases", aliases, "--production", "state", "--state", "new")
    trainrec("export", "E1", "--state", "new")
    trainrec("state", "verify", "--state", "state")


def test_addresses_as_ids_ignore_letter_case(apply, served):
    rows = ["A.B@Example.com,Fire,2024-03-05", "a.b@example.com,Privacy,2024-04-18"]
    apply(["Email,Course Title,Completion Date", *rows])
    assert served() == {"a.b@example.com": []}


def test_skills_ignore_letter_case(apply, open_engine):
    answers = [answered("L", f"q{n}", 0, n, skills=[s]) for n, s in enumerate(["PYTHON", "python"])]
    course = event("training.upserted", 0, training_id="T", skills=["Python"])
    apply([course, *answers, event("goal.set", 3, learner_id="L", skills=["python"])])
    engine = open_engine("state", read_only=True)
    assert [(one.skill, one.answers) for one in engine.skills("L").skills] == [("Python", 2)]
    assert "T" in [step.id for step in engine.path("L").steps]


def test_rows_of_one_day_get_no_invented_order(apply, trainrec):
    rows = [f"L{n},{name},2024-03-0{n + 1}" for n in range(6) for name in ("Intro", "Advanced")]
    apply([REPORT[0], *rows])
    for name in ("Intro", "Advanced"):
        found = report(trainrec, "training", name)
        assert found["before"] == found["after"]
