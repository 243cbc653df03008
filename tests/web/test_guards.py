import base64
import re

import pytest

from streams.config import Config
from streams.web import check_exposure
from tests.sample_events import completed
from tests.web.serving import TOKEN, api
from trainrec_state.errors import TrainrecError


def basic(credentials):
    return f"Basic {base64.b64encode(credentials.encode()).decode()}"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_another_address_needs_a_token(host):
    with pytest.raises(TrainrecError, match="TRAINREC_TOKEN"):
        check_exposure(Config(host=host))
    check_exposure(Config(host=host, token=TOKEN))


def test_only_health_and_the_xapi_version_are_open_without_the_token(guarded):
    open_paths = set()
    for template, methods in guarded.description["paths"].items():
        for method in methods:
            path = re.sub(r"{\w+}", "shop0", template)
            if guarded.ask(method.upper(), path, headers={"Authorization": ""}).status != 401:
                open_paths.add(template)
    assert open_paths == {"/healthz", "/readyz", "/xapi/about"}


@pytest.mark.parametrize(
    ("authorization", "status"),
    [
        (basic(f"any-user:{TOKEN}"), 200),
        (basic(f"{TOKEN}:"), 401),
        (f"Bearer {TOKEN[:-1]}".encode(), 401),
        (b"Basic \xff=", 401),
    ],
)
def test_the_token_may_be_a_basic_password(guarded, authorization, status):
    assert guarded.ask("GET", "/metrics", headers={"Authorization": authorization}).status == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example:8080"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_write(company, headers):
    assert company.ask("GET", api("learners", "shop0"), headers=headers).status == 403
    assert company.ask("POST", "/api/events", completed("new", "java1", 0), headers).status == 403
    assert company.ask("GET", api("learners", "new")).status == 404


@pytest.mark.parametrize("media_type", ["text/plain", "application/x-www-form-urlencoded"])
def test_what_a_form_can_send_is_refused(company, media_type):
    for path in ("/api/events", "/xapi/statements", api("learners", "shop0", "dismissals")):
        assert company.ask("POST", path, b"{}", {"Content-Type": media_type}).status == 415


def test_own_pages_and_proxies_with_the_token_get_through(company, guarded):
    own = {"Host": "[::1]:9000", "Origin": "http://[::1]:9000"}
    assert company.ask("GET", api("overview"), headers=own).status == 200
    proxied = {"Host": "inner", "Origin": "https://hr.example", "Sec-Fetch-Site": "same-origin"}
    assert guarded.ask("GET", api("overview"), headers=proxied).status == 200
    linked = company.ask("GET", "/", headers={"Sec-Fetch-Site": "cross-site"})
    assert linked.status == 200
    assert "default-src 'none'" in linked.headers["Content-Security-Policy"]
