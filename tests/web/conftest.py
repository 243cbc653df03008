import pytest

from tests.web.company import EVENTS
from tests.web.serving import READ_TOKEN, SEND_TOKEN, TOKEN, Server


@pytest.fixture(scope="package")
def company(tmp_path_factory):
    """Serves the company. Tests only read it."""
    with Server(tmp_path_factory.mktemp("company"), EVENTS) as server:
        yield server


@pytest.fixture(scope="package")
def guarded(tmp_path_factory):
    """Serves the company behind a token. Each test writes to learners of its own."""
    folder = tmp_path_factory.mktemp("guarded")
    aliases = folder / "aliases.csv"
    aliases.write_text("alias,learner_id\nmailto:a@example.com,aliased\n")
    tokens = {"token": TOKEN, "read_token": READ_TOKEN, "send_token": SEND_TOKEN}
    with Server(folder, EVENTS, aliases=aliases, **tokens) as server:
        yield server
