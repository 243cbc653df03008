"""The token that only reads, and the one that only sends events."""

import re

import pytest

from streams.config import load_config
from streams.web.routes import OPERATIONS
from tests.sample_events import completed, experiment, retracted, rule
from tests.web.serving import READ_TOKEN, SEND_TOKEN, TOKEN, api
from trainrec_state.errors import TrainrecError

SENDING = {("POST", "/api/events"), ("POST", "/xapi/statements"), ("PUT", "/xapi/statements")}


def ask(server, token, method, path, body=None):
    return server.ask(method, path, body, {"Authorization": f"Bearer {token}"})


def test_each_token_reaches_only_its_own_operations(guarded):
    for operation in (one for one in OPERATIONS if one.needs_token):
        method, path = operation.method, re.sub(r"{\w+}", "nobody", operation.path)
        assert (ask(guarded, READ_TOKEN, method, path).status != 403) == (method == "GET"), path
        is_sending = (method, path) in SENDING
        assert (ask(guarded, SEND_TOKEN, method, path).status != 403) == is_sending, path


@pytest.mark.parametrize(
    "policy",
    [
        rule("r", "hide", ["A"]),
        experiment("x", {"none": 1}, 0),
        retracted(0, event_id="dead-letter:all:9"),
    ],
)
def test_the_sending_token_reports_learning_and_sets_no_policy(guarded, policy):
    reply = ask(guarded, SEND_TOKEN, "POST", "/api/events", [completed("barred", "A", 1), policy])
    assert reply.status == 403 and policy["type"] in reply.value["error"]
    assert guarded.ask("GET", api("learners", "barred")).status == 404
    assert ask(guarded, SEND_TOKEN, "POST", "/api/events", completed("sent", "A", 1)).status == 200
    assert ask(guarded, READ_TOKEN, "GET", api("learners", "sent")).value["completions"] == 1


@pytest.mark.parametrize(("part", "entries"), [("next-trainings", "trainings"), ("path", "steps")])
def test_a_read_records_itself_only_when_asked_by_a_token_that_may(guarded, part, entries):
    guarded.post(completed(part, "A", 1))
    guarded.get(api("learners", part, part))
    assert ask(guarded, READ_TOKEN, "GET", api("learners", part, part, shown="true")).status == 403
    found = guarded.get(api("learners", part, part, shown="true"))
    showing, _ = guarded.get(api("learners", part, "history"))["events"]
    assert (showing["type"], showing["message_id"]) == ("recommendation.shown", found["id"])
    assert showing["training_ids"] == [
        one.get("id") or one["training_id"] for one in found[entries]
    ]
    assert showing["reasons"] == [one["basis"]["kind"] for one in found[entries]]


def test_a_lesser_token_alone_or_equal_to_another_is_refused():
    with pytest.raises(TrainrecError, match="need token"):
        load_config(read_token=READ_TOKEN)
    with pytest.raises(TrainrecError, match="must differ"):
        load_config(token=TOKEN, send_token=TOKEN)
