import pytest

from tests.web.serving import api


def statement(name):
    return {
        "actor": {"mbox": f"mailto:{name}@example.com"},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/completed"},
        "object": {"id": "java1"},
    }


PATHS = [
    "/xapi",
    "/xapi/",
    "/xapi//statements",
    "/xapi/statements/",
    "/xAPI/statements",
    "/xapi/xAPI/statements/",
    "/data/xAPI/statements",
    "/xapi/data/xAPI/statements",
    "/xapi/statements/statements",
]


@pytest.mark.parametrize(("method", "status"), [("POST", 200), ("PUT", 204)])
@pytest.mark.parametrize("path", PATHS)
def test_a_senders_own_spelling_is_accepted_with_the_token(guarded, path, method, status):
    name = f"{method.lower()}{PATHS.index(path)}"
    learner = api("learners", f"mailto:{name}@example.com")
    refused = guarded.ask(method, path, statement(name), {"Authorization": ""})
    assert refused.status == 401 and refused.headers["WWW-Authenticate"].startswith("Basic")
    assert guarded.ask("GET", learner).status == 404
    reply = guarded.ask(method, path, statement(name))
    assert (reply.status, reply.headers["X-Experience-API-Version"]) == (status, "1.0.3")
    assert guarded.ask("GET", learner).status == 200


def test_other_resources_of_an_lrs_take_no_statements(guarded):
    assert guarded.get("/data/xAPI/about/") == guarded.get("/xapi/about")
    for path in ("/xapi/activities/state", "/xapi/statementsx", "/data"):
        assert guarded.ask("POST", path, statement("stray")).status == 404
