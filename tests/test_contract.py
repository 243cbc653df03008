import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from streams.admission import Rejected, admit, dead_letter
from streams.contract import MESSAGE_TYPES, documents
from trainrec_state.events import EVENT_TYPES
from trainrec_state.messages import LEARNER_TOPICS, Cause, LearningPath, NextTrainings, Source

ROOT = Path(__file__).parents[1]
AT = "2025-03-01T09:30:00+01:00"
LEARNER = {"learner_id": "L00042"}
TRAINING = {"training_id": "T0007"}
EXAMPLES = [
    {"type": "training.completed", "id": "e1", **LEARNER, **TRAINING},
    {
        "type": "project.changed",
        **LEARNER,
        "project_id": "P2",
        "role": "Tester",
        "ended_project_id": "P1",
    },
    {
        "type": "assessment.result",
        **LEARNER,
        "question_id": "Q1",
        "score": 0.5,
        "skills": ["SQL"],
    },
    {"type": "resource.viewed", **LEARNER, **TRAINING, "fraction": 1},
    {"type": "goal.set", **LEARNER, "role": "Architect"},
    {"type": "goal.set", **LEARNER, "skills": ["SQL"]},
    {"type": "training.dismissed", **LEARNER, **TRAINING},
    {"type": "recommendation.shown", **LEARNER, "training_ids": ["T0007"], "message_id": "a1"},
    {
        "type": "experiment.upserted",
        "experiment_id": "X1",
        "arms": [{"method": "none", "share": 0.5}, {"method": "vtrain", "share": 0.5}],
        "starts_at": AT,
    },
    {"type": "event.retracted", "event_id": "e1"},
    {"type": "event.retracted", **LEARNER, **TRAINING},
    {"type": "training.started", **LEARNER, **TRAINING},
    {"type": "learner.upserted", **LEARNER, "name": "Learner 42", "attributes": {"country": "FR"}},
    {
        "type": "rule.upserted",
        "rule_id": "R1",
        "effect": "require",
        "training_ids": ["T0001"],
        "audience": {"country": ["FR"]},
        "due_days": 30,
    },
    {"type": "learner.deactivated", **LEARNER},
    {"type": "learner.erased", **LEARNER},
    {
        "type": "training.upserted",
        **TRAINING,
        "title": "Advanced SQL",
        "duration_minutes": 90,
        "prerequisites": ["T0001"],
        "valid_for_days": 365,
        "retired": False,
    },
    {"type": "project.upserted", "project_id": "P1", "groups": ["Java"], "mandatory": ["T0001"]},
    {"type": "question.upserted", "question_id": "Q1", "skills": ["SQL"]},
]
ODD_VALUES = [None, "", "  ", "x", "x" * 1500, "x" * 3000, -1, 2.5, 42, 1_700_000_000, {}]
ODD_LISTS = [[], [7], [""], [None], ["x"] * 2001]


def published(name):
    return json.loads((ROOT / "schemas" / f"{name}.json").read_text(encoding="utf-8"))


def admitted(event):
    try:
        admit(json.dumps(event).encode())
    except Rejected:
        return False
    return True


def variants(event):
    yield event | {"unknown": 1}
    for field in event:
        yield {name: value for name, value in event.items() if name != field}
        # jsonschema does not check the format of a date-time without further packages.
        is_time = field in ("at", "starts_at")
        values = [v for v in ODD_VALUES + ODD_LISTS if not (is_time and isinstance(v, str))]
        yield from (event | {field: value} for value in values)


def test_published_schemas_are_what_the_models_generate():
    on_disk = {path.name: published(path.stem) for path in (ROOT / "schemas").glob("*.json")}
    assert on_disk == documents(), "run: python -m streams.contract schemas"


def test_every_event_has_an_example():
    assert {type(admit(example | {"at": AT})) for example in EXAMPLES} == set(EVENT_TYPES)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["type"])
def test_schema_and_intake_accept_the_same_events(example):
    schema = published(example["type"])
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    event = example | {"at": AT}
    assert validator.is_valid(event)
    assert [v for v in variants(event) if validator.is_valid(v) != admitted(v)] == []


def messages():
    head = {"id": "a1", **LEARNER, "sequence": 1, "at": AT, "cause": "goal", "model_version": "b2"}
    entry = {"title": "SQL", "url": None, "reason": "Popular", "mandatory": False}
    return [
        NextTrainings(**head, trainings=[{**TRAINING, "score": 0.4, **entry}]),
        LearningPath(
            **head,
            goal={"role": None, "skills": ["SQL"], "project_id": "P1"},
            steps=[{"kind": "question", "id": "Q1", **entry}],
        ),
        dead_letter(Source(file="events.jsonl", line=3), "at: Field required", b"{}"),
    ]


@pytest.mark.parametrize("message", messages(), ids=lambda message: message.topic)
def test_a_message_is_valid_only_with_all_its_fields(message):
    validator = Draft202012Validator(published(message.topic))
    sent = json.loads(message.model_dump_json())
    validator.validate(sent)
    for field in sent:
        assert not validator.is_valid({name: sent[name] for name in sent if name != field})


def test_asyncapi_puts_every_model_on_its_topic():
    api = published("asyncapi")
    for action, models in (("receive", EVENT_TYPES), ("send", MESSAGE_TYPES)):
        for model in models:
            channel = api["channels"][model.topic]
            assert channel["address"] == f"trainrec.{model.topic}"
            assert api["operations"][f"{action}-{model.topic}"]["action"] == action
            payloads = [message["payload"] for message in channel["messages"].values()]
            assert {"$ref": f"#/components/schemas/{model.__name__}"} in payloads
            assert ({"type": "null"} in payloads) == (model.topic in LEARNER_TOPICS)


def test_the_reference_names_every_event_field_and_cause():
    page = (ROOT / "docs" / "events.md").read_text(encoding="utf-8")
    names = {example["type"] for example in EXAMPLES} | set(Cause)
    names |= {field for model in EVENT_TYPES + MESSAGE_TYPES for field in model.model_fields}
    assert {name for name in names if f"`{name}`" not in page} == set()
