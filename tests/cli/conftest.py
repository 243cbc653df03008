import json

import pytest
from click.testing import CliRunner

from streams.cli import main


@pytest.fixture
def trainrec(tmp_path, monkeypatch):
    """Runs a command in a scratch folder. An exception that would print a traceback is raised."""
    monkeypatch.chdir(tmp_path)

    def trainrec(*arguments, exits=0, env=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env=env, catch_exceptions=False
        )
        assert result.exit_code == exits, result.output
        return result

    return trainrec


@pytest.fixture
def save(tmp_path):
    """Writes events, or lines of text, as a JSON Lines file."""

    def save(name, events):
        lines = (one if isinstance(one, str) else json.dumps(one) for one in events)
        (tmp_path / name).write_text("".join(line + "\n" for line in lines))
        return name

    return save


@pytest.fixture
def digest(trainrec):
    return lambda state: trainrec("state", "digest", "--state", state).stdout.strip()
