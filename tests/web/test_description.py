"""Requests made up from the OpenAPI description, sent to a server that the test starts.

`TRAINREC_TEST_FUZZ` sets how many each operation gets.
"""

import os

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from streams.web.routes import OPERATIONS
from tests.web.company import EVENTS
from tests.web.serving import Server

CASES = int(os.environ.get("TRAINREC_TEST_FUZZ", 0))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
KNOWN = {"learner_id": "shop1", "project_id": "shop", "training_id": "java1"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("described"), EVENTS) as server:
        yield server


@pytest.fixture(scope="module")
def schema(server):
    return schemathesis.openapi.from_dict(server.description)


@pytest.mark.parametrize(
    "operation",
    sorted(OPERATIONS, key=lambda one: one.method == "DELETE"),
    ids=lambda one: one.handler.__name__,
)
def test_a_reply_is_as_described_and_never_a_server_error(server, schema, operation):
    described = schema[operation.path][operation.method]
    starts_a_process = operation.method == "PUT" and operation.path.startswith("/api/sync")
    modes = [described.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
    takes_input = operation.query or operation.body

    @settings(
        max_examples=CASES or (1 if starts_a_process else 6),
        derandomize=not CASES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(modes) if takes_input else modes[0], st.booleans())
    def ask(case, names_what_is_held):
        if names_what_is_held and case.path_parameters:
            case.path_parameters = {k: KNOWN.get(k, v) for k, v in case.path_parameters.items()}
        case.call_and_validate(server.address, session=session, timeout=120, checks=CHECKS)

    with requests.Session() as session:
        session.trust_env = False  # No proxy.
        ask()
