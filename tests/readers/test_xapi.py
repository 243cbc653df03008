import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from streams.admission import Rejected
from streams.readers import ReadOptions, Skipped
from streams.readers.aliases import Aliases
from streams.readers.xapi import read_statement

ID = "0b1f6a52-6f0c-4d55-9d0e-3c2a7e1b9a11"
SESSION = {"https://w3id.org/xapi/cmi5/context/extensions/sessionid": "1"}
OPEN_EDX = {"extensions": {"https://w3id.org/xapi/openedx/extension/transformer-version": "1"}}
HALF = {"score": {"raw": 6, "min": 2, "max": 10, "scaled": 0}}


def activity(kind, name="urn:x"):
    definition = {"type": f"http://adlnet.gov/expapi/activities/{kind}"} if kind else {}
    return {"id": name, "definition": definition}


def statement(verb, kind, result=None, **others):
    return {
        "id": ID,
        "timestamp": "2024-03-23T14:30:00Z",
        "actor": {"account": {"homePage": "https://lms.example", "name": "L1"}},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": activity(kind),
        "result": result,
    } | others


def within(**relations):
    return {"contextActivities": relations}


CMI5 = {"extensions": SESSION} | within(
    category=[{"id": "https://w3id.org/xapi/cmi5/context/categories/cmi5"}],
    grouping=[activity("program", "urn:programme"), activity("", "urn:publisher")],
)


def event_of(one, **options):
    [event] = read_statement(one, ReadOptions(**options))
    return event


@pytest.mark.parametrize("verb", ["completed", "passed", "satisfied"])
def test_each_lms_word_for_a_finished_course_is_a_completion(verb):
    assert event_of(statement(verb, "course", HALF)).model_dump(exclude_none=True) == {
        "type": "training.completed",
        "id": ID,
        "at": datetime(2024, 3, 23, 14, 30, tzinfo=UTC),
        "learner_id": "L1 @ https://lms.example",
        "training_id": "urn:x",
    }


@pytest.mark.parametrize("kind", ["module", "video"])
def test_a_finished_part_is_a_view_of_the_part_and_does_not_finish_the_course(kind):
    context = within(parent=activity("course", "urn:course"))
    event = event_of(statement("completed", kind, {"completion": True}, context=context))
    assert (event.type, event.training_id, event.fraction) == ("resource.viewed", "urn:x", 1)


def test_a_videos_progress_is_the_fraction_viewed():
    result = {"extensions": {"https://w3id.org/xapi/video/extensions/progress": 0.9}}
    assert event_of(statement("completed", "video", result)).fraction == 0.9


def test_under_cmi5_only_satisfied_finishes_a_course_and_under_the_publishers_id():
    course = event_of(statement("satisfied", "course", context=CMI5))
    unit = event_of(statement("completed", "course", {"completion": True}, context=CMI5))
    assert (course.type, course.training_id) == ("training.completed", "urn:publisher")
    assert unit.type == "resource.viewed"


def test_an_activity_with_no_type_is_a_course_only_if_the_catalogue_has_it():
    finished = statement("attempted", "", {"completion": True})
    aliases = Aliases(trainings={"urn:x": "T"})
    event = event_of(finished, aliases=aliases, is_training={"T"}.__contains__)
    assert (event.type, event.training_id) == ("training.completed", "T")
    assert isinstance(read_statement(finished, ReadOptions()), Skipped)


@pytest.mark.parametrize(
    ("verb", "result", "score", "passed"),
    [
        ("answered", HALF, 0.5, None),
        ("answered", {"success": False}, 0, False),
        ("answered", {"score": {"scaled": -0.5}}, 0, None),
        ("scored", {"success": False, "score": {"raw": -2, "min": 0, "max": 10}}, 0, False),
        ("completed", {"success": True, "score": {"raw": 0, "min": 0, "max": 100}}, 0, False),
        ("failed", {"score": {"scaled": 0.82}}, 0.82, False),
    ],
)
def test_a_score_comes_from_raw_marks_and_success_is_kept(verb, result, score, passed):
    event = event_of(statement(verb, "cmi.interaction", result))
    assert (event.question_id, event.score, event.passed) == ("urn:x", score, passed)


def test_an_attempts_score_belongs_to_its_quiz():
    context = within(parent=[activity("assessment", "urn:quiz"), activity("course", "urn:course")])
    event = event_of(statement("completed", "attempt", HALF, context=context))
    assert event.question_id == "urn:quiz"


@pytest.mark.parametrize(
    "one",
    [
        statement("registered", "course"),
        statement("failed", "course", {"success": False, "completion": True}),
        statement("earned", "course", HALF),
        statement("completed", "course", {"success": False}),
        statement("completed", "course", context={"extensions": SESSION}),
        statement("completed", "scorm-content-object"),
        statement("terminated", "module", HALF),
        statement("paused", "video"),
        statement("answered", "cmi.interaction", {"completion": True}),
        statement("answered", "question", {"success": True, "score": {"raw": 0, "max": 0}}),
        statement(
            "evaluated", "question", HALF, context=within(parent={"objectType": "GroupActivity"})
        ),
        statement("attempted", "", HALF, object=activity("question", "a+type@problem+block@1")),
        statement("completed", "course", actor={"objectType": "Group", "mbox": "mailto:t@x.org"}),
        statement("completed", "course", actor={"account": {"homePage": "h", "name": "anonymous"}}),
        statement("completed", "", object={"objectType": "SubStatement"}),
    ],
)
def test_what_is_no_learners_outcome_is_skipped(one):
    assert isinstance(read_statement(one, ReadOptions()), Skipped)


def test_a_void_retracts_by_id_whoever_sends_it():
    target = {"objectType": "StatementRef", "id": ID.upper()}
    event = event_of(statement("voided", "", object=target, actor={"objectType": "Group"}))
    assert (event.type, event.event_id, event.learner_id) == ("event.retracted", ID, None)


@pytest.mark.parametrize(("verb", "context"), [("failed", OPEN_EDX), ("uncompleted", None)])
def test_a_course_uncompleted_or_no_longer_passing_retracts_its_completion(verb, context):
    event = event_of(statement(verb, "course", context=context))
    assert (event.type, event.training_id, event.event_id) == ("event.retracted", "urn:x", None)


@pytest.mark.parametrize(
    ("actor", "learner_id"),
    [
        ({"mbox": "mailto:L1@Example.com"}, "mailto:L1@example.com"),
        ({"mbox_sha1sum": "AB12"}, "ab12"),
        ({"openid": "https://id.example/L1"}, "https://id.example/L1"),
    ],
)
def test_each_kind_of_actor_names_a_learner(actor, learner_id):
    assert event_of(statement("completed", "course", actor=actor)).learner_id == learner_id


def test_a_time_without_a_zone_takes_the_option_and_stored_stands_in_for_none():
    one = statement("completed", "course", timestamp=None, stored="2024-03-23T14:30:00")
    at = event_of(one, timezone=ZoneInfo("Asia/Tokyo")).at
    assert at == datetime(2024, 3, 23, 5, 30, tzinfo=UTC)


def test_a_statement_with_no_id_and_no_time_is_one_event_however_often_it_is_read():
    right, wrong = (
        statement("answered", "question", {"success": success}, id=None, timestamp=None)
        for success in (True, False)
    )
    assert event_of(right).id == event_of(right).id != event_of(wrong).id


@pytest.mark.parametrize(
    ("one", "cause"),
    [
        ([], "not an xAPI statement"),
        (statement("completed", "course", actor={}), "actor"),
        (statement("completed", "course", object={}), "object"),
        (statement("completed", "course", timestamp="2999-01-01T00:00:00Z"), "future"),
        (statement("completed", "course", timestamp="01/02/2024"), "timestamp"),
        (statement("answered", "question", {"score": {"scaled": 85}}), "score"),
        (statement("completed", "", object=activity("course", "https://")), "names nothing"),
        (statement("voided", "course"), "StatementRef"),
    ],
)
def test_a_malformed_statement_is_rejected_with_the_cause(one, cause):
    with pytest.raises(Rejected, match=cause):
        read_statement(one, ReadOptions())


def test_statements_and_our_events_can_share_a_file(read):
    finished = statement("completed", "course")
    lines = json.dumps(finished), event_of(finished).model_dump_json()
    assert read("\n".join(lines), "a.jsonl") == [event_of(finished)] * 2


def test_a_catalogued_lesson_is_completed_once_and_keeps_its_score(read):
    scorm = within(category=[{"id": "https://w3id.org/xapi/scorm"}])
    summary = {"completion": True, "success": True, "score": {"scaled": 0.9}}
    visit = [
        statement("completed", "lesson", context=scorm),
        statement("terminated", "lesson", summary, context=scorm),
    ]
    done, score = read(json.dumps(visit), "a.json", is_training={"urn:x"}.__contains__)
    assert (done.type, done.training_id, score.score) == ("training.completed", "urn:x", 0.9)
    assert "training.completed" not in str(read(json.dumps(visit), "a.json"))


def test_an_answer_resent_under_a_new_id_counts_once_unless_the_first_was_voided(read):
    first, second, third = (statement("answered", "question", HALF, id=n) for n in "abc")
    void = statement("voided", "", object={"objectType": "StatementRef", "id": "a"})
    one, again, _, anew = read("\n".join(map(json.dumps, [first, second, void, third])), "a.jsonl")
    assert (one.id, type(again), anew.id) == ("a", Skipped, "c")


def test_a_statement_is_taken_out_of_an_lrs_record_unless_it_is_voided(read):
    finished = statement("completed", "course")
    records = [{"voided": voided, "statement": finished} for voided in (False, True)]
    event, voided = read(json.dumps(records), "a.json")
    assert (event, type(voided)) == (event_of(finished), Skipped)
