import gzip
import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from streams.web.inputs import MAX_BODY_BYTES, MAX_ITEMS
from tests.sample_events import completed, crowd, event, history, joined, profile, rule
from tests.web.serving import api, eventually

LINES = {"Content-Type": "application/x-ndjson"}


def statement(name, verb="completed", **fields):
    course = {"id": "java1", "definition": {"type": "http://adlnet.gov/expapi/activities/course"}}
    return {
        "actor": {"mbox": f"mailto:{name}@example.com"},
        "verb": {"id": f"http://adlnet.gov/expapi/verbs/{verb}"},
        "object": course,
        "timestamp": "2024-03-01T10:00:00Z",
    } | fields


def total(server, learner):
    return server.get(api("learners", learner, "history"))["total"]


def test_a_bad_event_is_reported_by_place_and_the_rest_are_applied(guarded):
    first, second = history("mixed", ["java1", "java2"])
    receipt = guarded.ask("POST", "/api/events", [first, first | {"at": "soon"}, 7]).value
    assert receipt["accepted"] == 1
    assert [one["place"] for one in receipt["rejected"]] == [2, 3]
    assert receipt["rejected"][0]["error"].startswith("at: ")

    lines = f"\ufeff{json.dumps(first)}\r\n\r\n{{broken\r\n{json.dumps(second)}".encode()
    receipt = guarded.ask("POST", "/api/events", lines, LINES).value
    assert (receipt["accepted"], [one["place"] for one in receipt["rejected"]]) == (2, [3])
    assert total(guarded, "mixed") == 2
    assert guarded.messages("dead-letters")[-1]["payload"].strip() == "{broken"
    assert guarded.get(api("activity"))["dead_letters"][0]["source"] == "POST /api/events:3"


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b'{"type": "nonsense"}', {}, 422),
        (b"", {}, 400),
        (b"{}\n{}", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b"[]", {"Content-Encoding": "gzip"}, 400),
        (b" " * (MAX_BODY_BYTES + 1), {}, 413),
        (gzip.compress(b" " * (8 * MAX_BODY_BYTES)), {"Content-Encoding": "gzip"}, 413),
        (b"1\n" * (MAX_ITEMS + 1), LINES, 413),
    ],
    ids=["invalid", "empty", "lines", "nested", "not gzip", "large", "grows", "many"],
)
def test_a_body_that_cannot_be_used_is_refused(guarded, body, headers, status):
    assert guarded.ask("POST", "/api/events", body, headers).status == status
    assert "error" not in guarded.log.read_text()


def test_a_large_post_gives_each_learner_one_list(guarded):
    events = sorted(crowd("many", 100, ["java1", "java2"]), key=lambda one: one["at"])
    body = gzip.compress(json.dumps(events).encode())
    assert guarded.ask("POST", "/api/events", body, {"Content-Encoding": "gzip"}).status == 200
    sent = [one for one in guarded.messages("next-trainings") if "many" in one["learner_id"]]
    assert len(sent) == len({one["learner_id"] for one in sent}) == 100
    assert {one["cause"] for one in sent} == {"backfill"}


def test_a_live_completion_that_was_listed_is_a_hit(guarded):
    guarded.post(completed("hitter", "java1", 0))
    hits = guarded.get(api("activity"))["hits"]
    now = {"at": datetime.now(UTC).isoformat()}
    guarded.post(completed("hitter", guarded.listed("hitter")[0], 0) | now)
    assert guarded.messages("next-trainings")[-1]["cause"] == "completion"
    assert guarded.get(api("activity"))["hits"] == hits + 1
    assert f"trainrec_hits_total {hits + 1}" in guarded.get("/metrics")


@pytest.mark.parametrize("query", ["", "?shown=true"])
def test_a_list_that_was_read_after_it_changed_is_the_one_that_counts(query, guarded):
    who, first, then = (f"{word}{len(query)}" for word in ("reader", "first", "then"))
    guarded.post(completed(who, first, 0))
    guarded.post(crowd(f"later{len(query)}-", 30, [first, then]))
    before = guarded.get(api("activity"))
    read = guarded.get(api("learners", who, "next-trainings") + query)
    assert read["cause"] == "query" and then in [one["training_id"] for one in read["trainings"]]
    guarded.post(completed(who, then, 0) | {"at": datetime.now(UTC).isoformat()})
    after = guarded.get(api("activity"))
    assert [after[key] - before[key] for key in ("hits", "completions_after_list")] == [1, 1]


def test_a_dismissed_training_leaves_the_list(guarded):
    guarded.post(completed("picky", "java1", 0))
    first, path = guarded.listed("picky")[0], api("learners", "picky", "dismissals")
    assert guarded.ask("POST", path, {"training_id": first}).status == 204
    assert first not in guarded.listed("picky")
    assert guarded.ask("POST", path, {"training_id": "typo"}).status == 404


def test_a_goal_is_set_and_cleared(guarded):
    guarded.post(completed("keen", "java1", 0))
    path = api("learners", "keen", "goal")
    assert guarded.ask("PUT", path, {"skills": ["SQL"]}).status == 204
    assert guarded.get(api("learners", "keen", "path"))["goal"]["skills"] == ["SQL"]
    assert guarded.ask("PUT", path, {"skills": []}).status == 204
    assert guarded.get(api("learners", "keen"))["goal"] is None
    assert "role or skills" in guarded.ask("PUT", path, {}).value["error"]


def test_an_erased_learner_vanishes_from_every_view_at_once(guarded):
    ahead = datetime.fromtimestamp(datetime.now(UTC).timestamp() + 3600, UTC).isoformat()
    guarded.post([joined("forgotten", "duo", 0), joined("remembered", "duo", 0)])
    guarded.post(completed("forgotten", "java1", 0) | {"at": ahead})
    views = [api("search", q="forgot"), api("search"), api("projects", "duo")]
    assert all("forgotten" in str(guarded.get(view)) for view in views)
    learners = guarded.get(api("overview"))["learners"]

    assert guarded.ask("DELETE", api("learners", "forgotten")).status == 204
    assert not any("forgotten" in str(guarded.get(view)) for view in views)
    assert guarded.get(api("overview"))["learners"] == learners - 1
    assert guarded.ask("GET", api("learners", "forgotten", "history")).status == 404
    assert guarded.messages("next-trainings")[-1] == {"learner_id": "forgotten", "tombstone": True}
    assert "forgotten" not in guarded.log.read_text()


def test_a_new_rule_reaches_those_whom_it_touches(guarded):
    guarded.post(crowd("crew", 3, ["java1"], "ship"))
    guarded.post(event("project.upserted", 1, project_id="ship", mandatory=["ethics"]))

    def told():
        sent = [one for one in guarded.messages("next-trainings") if "crew" in one["learner_id"]]
        return {one["learner_id"] for one in sent if one["trainings"][0]["mandatory"]}

    eventually(lambda: told() == {"crew0", "crew1", "crew2"})


def test_forwarded_statements_get_ids_and_a_bad_one_loses_nothing(guarded):
    own_id = str(uuid.uuid4())
    batch = [
        statement("x1", id=own_id),
        statement("x1", actor={}),
        statement("x2"),
        statement("x3", "launched"),
        event("learner.erased", 99, learner_id="mailto:x1@example.com"),
    ]
    reply = guarded.ask("POST", "/xapi/statements", batch, {"X-Experience-API-Version": "2.0.0"})
    assert reply.status == 200 and reply.value[0] == own_id
    assert len({uuid.UUID(one) for one in reply.value}) == 5
    assert reply.headers["X-Experience-API-Version"] == "2.0.0"
    assert reply.headers["X-Trainrec-Rejected"] == "2,5"
    assert guarded.get(api("activity"))["skipped"]["about a course, but does not finish it"] == 1

    assert guarded.ask("POST", "/xapi/statements", batch).value[2] == reply.value[2]
    assert total(guarded, "mailto:x1@example.com") == total(guarded, "mailto:x2@example.com") == 1
    target = {"objectType": "StatementRef", "id": reply.value[2]}
    guarded.ask("POST", "/xapi/statements", statement("admin", "voided", object=target))
    assert total(guarded, "mailto:x2@example.com") == 0


def test_a_put_statement_takes_its_id_from_the_address(guarded):
    own_id = str(uuid.uuid4())
    path = f"/xapi/statements?statementId={own_id}"
    reply = guarded.ask("PUT", path, statement("a", object={"id": "sql1"}))
    assert (reply.status, reply.headers["X-Experience-API-Version"]) == (204, "1.0.3")
    for name in ("aliased", "mailto:a@example.com"):
        (stored,) = guarded.get(api("learners", name, "history"))["events"]
        assert (stored["id"], stored["training_id"]) == (own_id, "sql1")
    assert guarded.ask("PUT", path, statement("a", id=str(uuid.uuid4()))).status == 400
    too_old = {"X-Experience-API-Version": "0.95"}
    assert guarded.ask("PUT", path, statement("a"), too_old).status == 400


def test_statements_are_read_from_beside_their_attachments(guarded):
    parts = [("application/json", json.dumps(statement("x4"))), ("application/pdf", "%PDF")]
    body = "".join(f"--cut\r\nContent-Type: {kind}\r\n\r\n{text}\r\n" for kind, text in parts)
    headers = {"Content-Type": "multipart/mixed; boundary=cut"}
    assert guarded.ask("POST", "/xapi/statements", f"{body}--cut--".encode(), headers).status == 200
    assert total(guarded, "mailto:x4@example.com") == 1
    assert guarded.ask("POST", "/xapi/statements", b"no parts", headers).status == 400


def test_erasing_by_address_says_whether_anyone_was_held(guarded):
    start = (datetime.now(UTC) + timedelta(days=9)).isoformat()
    hire = [profile("hire", email="Hire@example.com"), joined("hire", "shop", 0) | {"at": start}]
    guarded.post(hire)
    assert guarded.ask("PUT", api("learners", "hire", "goal"), {"skills": ["SQL"]}).status == 204
    statuses = [guarded.ask("DELETE", api("learners", "HIRE@example.com")).status for _ in "12"]
    assert statuses == [204, 404]
    guarded.post(hire)
    assert guarded.ask("GET", api("learners", "hire")).status == 404


def test_compliance_takes_an_audience(guarded):
    audience = {"site": ["north", "south"]}
    people = [profile(name, attributes={"site": name}) for name in audience["site"]]
    guarded.post([*people, rule("sites", "require", ["safety"], audience=audience)])
    found = guarded.get(api("compliance", audience="site=North"))["unmet"]
    assert [(one["learner_id"], one["status"]) for one in found] == [("north", "missing")]
    assert guarded.ask("GET", api("compliance", audience="site!=north")).status == 400
