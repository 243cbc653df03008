import re
from datetime import UTC, datetime

import pytest
from jsonschema import Draft202012Validator

from streams.web.routes import OPERATIONS
from tests.web.company import ODD_LEARNER, ODD_TRAINING
from tests.web.serving import api, eventually
from trainrec_state import Engine


def counts(trainings):
    return [(one["training_id"], one["people"]) for one in trainings]


def test_the_description_has_every_operation_and_each_is_routed(company):
    paths = company.description["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path]}
    assert described == {(operation.method, operation.path) for operation in OPERATIONS}
    ids = {"learner_id": "shop0", "project_id": "shop", "training_id": "java1", "letter_id": "0"}
    for path, methods in paths.items():
        allowed = company.ask("OPTIONS", path.format(**ids)).headers["Allow"]
        assert set(allowed.lower().split(",")) == set(methods)
        if "get" in methods:
            needed = [one for one in methods["get"]["parameters"] if one["required"]]
            query = [f"{one['name']}={ids[one['name']]}" for one in needed if one["in"] == "query"]
            company.get(f"{path.format(**ids)}?{'&'.join(query)}")


def test_the_description_has_sound_schemas_and_no_dangling_reference(company):
    schemas = company.description["components"]["schemas"]
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    assert set(re.findall(r"#/components/schemas/(\w+)", str(company.description))) <= set(schemas)


def test_a_list_and_a_path_equal_the_engines(company):
    served = [company.get(api("learners", "mover", part)) for part in ("next-trainings", "path")]
    with Engine(company.state, read_only=True) as engine:
        now = datetime.now(UTC)
        own = [engine.recommend("mover", now=now), engine.path("mover", now)]
    assert served == [message.model_dump(mode="json") for message in own]
    assert len(company.get(api("learners", "mover", "next-trainings", k=2))["trainings"]) == 2


def test_ids_may_hold_slashes_braces_percent_signs_and_any_script(company):
    assert company.get(api("learners", ODD_LEARNER))["learner_id"] == ODD_LEARNER
    assert company.get(api("trainings", ODD_TRAINING))["people"] == 1


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        (api("learners", "nobody", "path"), 404, "nobody"),
        (api("learners", "𠮷" * 1024), 404, "no events"),
        ("/api/learners/%ff%00", 404, "no events"),
        (api("trainings", "nothing"), 404, "nothing"),
        (api("projects", "nowhere"), 404, "nowhere"),
        (api("learners", "mover", "next-trainings", k=0), 400, "k: "),
        (api("learners", "mover", "next-trainings", K=3), 400, "K: "),
        (api("learners", "mover", "what-if"), 400, "project_id: "),
        (api("learners", "mover", "what-if", project_id="shop", role="Chef"), 404, "Chef"),
        ("/api/nothing", 404, "openapi.json"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_question_is_told_what_is_wrong(company, path, status, words):
    reply = company.ask("GET", path)
    assert reply.status == status and words in reply.value["error"]


def test_history_comes_latest_first_in_pages(company):
    whole = company.get(api("learners", "mover", "history"))
    named = [one.get("project_id") or one["training_id"] for one in whole["events"]]
    assert named == ["shop", "java1", "bank"]
    page = company.get(api("learners", "mover", "history", offset=1, limit=1))
    assert page == {"total": 3, "events": whole["events"][1:2], "titles": {"java1": "Java Basics"}}


def test_what_if_follows_the_other_project_and_changes_nothing(company):
    before = [company.get(api("learners", "mover", *part)) for part in ((), ["path"], ["history"])]
    moved = company.get(api("learners", "mover", "what-if", project_id="bank"))
    assert moved["next_trainings"]["trainings"][0]["training_id"] == "ethics"
    assert moved["path"]["goal"]["project_id"] == "bank"
    assert [step["id"] for step in moved["path"]["steps"] if step["mandatory"]] == ["ethics"]
    for _ in range(2):
        assert company.ask("GET", api("learners", "mover", "what-if", project_id="x")).status == 404
    assert before == [
        company.get(api("learners", "mover", *part)) for part in ((), ["path"], ["history"])
    ]
    assert company.listed("mover")[0] == "safety"


def test_a_project_leaves_out_leavers_and_tells_lapsed_from_never_taken(company):
    shop = company.get(api("projects", "shop"))
    assert (shop["people"], shop["compliant"]) == (5, 0)
    assert counts(shop["taken"]) == [("java1", 5), ("java2", 4), ("sql1", 4), ("safety", 1)]
    assert shop["groups"] == [{"group": "Data", "people": 4}, {"group": "Java", "people": 5}]
    (safety,) = shop["mandatory"]
    lapsed = {one["learner_id"]: one["lapsed"] for one in safety["learners"]}
    assert lapsed == {"mover": False, "shop0": True, "shop1": False, "shop2": False, "shop3": False}
    assert company.get(api("projects", "bank"))["people"] == 0


def test_a_training_counts_what_came_just_before_and_after(company):
    sql = company.get(api("trainings", "sql1"))
    assert counts(sql["before"]) == [("java1", 25), ("java2", 4)]
    assert counts(sql["after"]) == [("sql2", 25), ("safety", 1)]
    assert sum(week["completions"] for week in sql["weeks"]) == sql["people"] == 29


def test_the_overview_counts_learners_and_flows(company):
    overview = company.get(api("overview"))
    assert (overview["learners"], overview["projects"], overview["completions"]) == (31, 2, 92)
    flows = overview["flows"]
    assert (flows["within_groups"], flows["between_groups"]) == (29, 31)
    assert flows["largest"][0] == {"source": "Java", "target": "Data", "moves": 29}


@pytest.mark.parametrize(
    ("text", "learners", "trainings"),
    [
        ("OTHER2", ["other2", "other20", "other21"], []),
        ("op3", ["shop3"], []),
        ("zoe 山", [ODD_LEARNER], []),
        ("requetes", [], ["sql1"]),
        ("depth java", [], ["java2"]),
        ("ベース", [], ["sql2"]),
        ("java", [], ["java1", "java2"]),
        ("no such thing", [], []),
    ],
)
def test_search_ignores_case_and_accents(company, text, learners, trainings):
    found = company.get(api("search", q=text, limit=3))
    assert [one["learner_id"] for one in found["learners"]] == learners
    assert [one["training_id"] for one in found["trainings"]] == trainings


def test_a_completion_that_the_wall_clock_has_run_out_is_sent_again(company):
    sent = eventually(lambda: company.messages("next-trainings"))
    assert [(one["learner_id"], one["cause"]) for one in sent] == [("shop0", "expiry")]


def test_skills_follow_the_answers_and_come_with_their_history(company):
    skills = {
        one["skill"]: one for one in company.get(api("learners", "shop1", "skills"))["skills"]
    }
    assert skills["Java"]["answers"] == skills["SQL"]["answers"] == 6
    assert skills["Java"]["chance"] > skills["SQL"]["chance"]
    histories = company.get(api("learners", "shop1", "skills", "history"))["skills"]
    (sql,) = [one["points"] for one in histories if one["skill"] == "SQL"]
    assert sql[-1]["deviation"] < sql[0]["deviation"]


def test_a_teams_skills_leave_out_what_too_few_were_tested_on(company):
    team = company.get(api("projects", "shop", "skills"))
    assert (team["people"], team["tested"]) == (5, 4)
    assert [(one["skill"], one["people"]) for one in team["skills"]] == [("SQL", 3), ("Java", 3)]
