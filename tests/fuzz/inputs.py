"""Strategies for input that is nearly right: sound examples with odd values put in."""

import csv
import io
import json

from hypothesis import strategies as st

from tests.test_contract import AT, EXAMPLES
from trainrec_state.events import EVENT_TYPES

FIELDS = {model.model_fields["type"].default: list(model.model_fields) for model in EVENT_TYPES}
NAMES = st.sampled_from(["L00042", "T0007", "T0001", "P1", "P2", "Q1", "SQL", "e1", "Architect"])
TEXTS = NAMES | st.sampled_from(
    [
        *("", " ", "\0", "a\0b", "\ud800", "\u2028", "{0}%s", '"\\', "²", "٣", "İ", "9" * 1024),
        *("\x01" * 1024, "𝕏" * 2048, "nan", "-inf", "1e999", "1/0", "200%", "-1", "a|b;c=d"),
    ]
)
NUMBERS = st.sampled_from(
    [0, -0.0, 1, -1, 0.5, 5e-324, 100_000, 2**31, 2**63, 10**400, 1e300, 1.7e308, float("nan")]
)
TIMES = st.sampled_from(
    [
        *(AT, "2025-03-02", "1971-01-01T00:00:00Z", "1971-01-01T23:59:00+23:59", 1_700_000_000),
        *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59.999999-23:59", "9999-12-31"),
        *("9999-12-31T23:59:59Z", "2016-12-31T23:59:60Z", "31/02/2024", "P99999999999999Y", "PT1H"),
    ]
)
SCALARS = st.one_of(TEXTS, NUMBERS, TIMES, st.booleans(), st.none(), st.text(max_size=5))
LISTS = st.lists(NAMES | TEXTS | NUMBERS, max_size=4) | st.builds(
    lambda one: [one] * 2000, NAMES | NUMBERS
)
VALUES = st.one_of(SCALARS, LISTS, st.dictionaries(TEXTS, TEXTS | LISTS, max_size=2))

STATEMENT = {
    "id": "5f9c1f0e-0000-4000-8000-000000000001",
    "timestamp": AT,
    "actor": {"account": {"homePage": "https://lms.example", "name": "L00042"}},
    "object": {
        "id": "T0007",
        "definition": {"type": "http://adlnet.gov/expapi/activities/course", "name": {"en": "SQL"}},
    },
    "result": {"success": True, "duration": "PT1H", "score": {"raw": 5, "min": 0, "max": 10}},
    "context": {"contextActivities": {"parent": [{"id": "T0001"}]}},
}
VERBS = ["completed", "passed", "failed", "answered", "progressed", "launched", "voided"]
TABLES = [
    {"learner_id": "L00042", "training_id": "T0007", "at": AT, "status": "Passed", "score": "80"},
    {"Email": "a@example.com", "Course": "SQL", "Completed": "13/03/2025", "Progress": "100%"},
    {"learner_id": "L00042", "question_id": "Q1", "at": AT, "score": "1", "skills": "SQL"},
    {"learner_id": "L00042", "project_id": "P1", "role": "Tester", "start": AT, "end": AT},
    {"learner_id": "L00042", "name": "Learner 42", "department": "P1", "hire date": "2024-01-13"},
    {"project_id": "P1", "groups": "Java", "mandatory": "T0007"},
    {"rule_id": "R", "effect": "require", "training_id": "T0007", "audience": "role=Tester"}
    | {"due_days": "30", "due_at": "2025-04-13"},
    {"training_id": "T0007", "title": "SQL", "duration": "1:30", "valid_for_days": "365"}
    | {"prerequisites": "T0001", "available_until": "2030-01-13"},
]


def suited_to(field):
    """Mostly of the field's own type, so that many odd events are admitted."""
    if field == "at" or field.endswith(("_at", "_from", "_until")):
        return TIMES
    if field in ("score", "fraction") or field.endswith(("_days", "_minutes")):
        return NUMBERS
    return LISTS if field.endswith(("s", "mandatory")) else TEXTS


@st.composite
def events(draw):
    event = draw(st.sampled_from(EXAMPLES)) | {"at": AT}
    for field in draw(st.lists(st.sampled_from(FIELDS[event["type"]]), max_size=2)):
        event[field] = draw(suited_to(field) if draw(st.integers(0, 3)) < 3 else VALUES)
    return event


def places(value):
    for key, inner in value.items():
        yield value, key
        if isinstance(inner, dict):
            yield from places(inner)


@st.composite
def statements(draw):
    statement = json.loads(json.dumps(STATEMENT))
    statement["verb"] = {"id": f"http://adlnet.gov/expapi/verbs/{draw(st.sampled_from(VERBS))}"}
    for holder, key in draw(st.lists(st.sampled_from(list(places(statement))), max_size=2)):
        holder[key] = draw(SCALARS | VALUES)
    return statement


@st.composite
def json_lines(draw):
    items = events() | statements()
    lines = draw(st.lists(items | st.lists(items, max_size=3), min_size=1, max_size=8))
    return "\n".join(map(json.dumps, lines)).encode()


@st.composite
def tables(draw):
    sound, text = draw(st.sampled_from(TABLES)), io.StringIO()
    changes = st.dictionaries(st.sampled_from(list(sound)), SCALARS, max_size=2)
    writer = csv.DictWriter(text, list(sound), delimiter=draw(st.sampled_from(",;\t")))
    writer.writeheader()
    writer.writerows(sound | one for one in draw(st.lists(changes, min_size=1, max_size=6)))
    return text.getvalue().encode(errors="surrogatepass")


@st.composite
def damaged(draw, contents):
    content = draw(contents)
    start = draw(st.integers(0, len(content)))
    return (
        content[:start] + draw(st.binary(max_size=4)) + content[start + draw(st.integers(0, 4)) :]
    )


FILES = st.one_of(
    st.tuples(st.just(name), contents)
    for name, sound in (("events.jsonl", json_lines()), ("table.csv", tables()))
    for contents in (sound, damaged(sound))
)
