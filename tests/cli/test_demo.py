import re
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _temporary_folders_are_cleared_away(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_demo_shows_each_change_and_leaves_a_state_to_open(trainrec):
    printed = trainrec("demo", env={"TRAINREC_STATE": "production", "COLUMNS": "120"}).stdout
    assert "simulated" in printed.splitlines()[0]
    causes = re.findall(r"Learning path \((\w+)\)", printed)
    assert causes == ["progress", "project_change", "goal", "failed_assessment"]
    assert re.findall(r"Next trainings \((\w+)\)", printed)[:2] == [
        "completion",
        "project_change",
    ]

    state = re.search(r"trainrec'? serve --state (.*)", printed)[1]
    query = re.search(r"trainrec'? (recommend .*)", printed)[1]
    assert "Next trainings for" in trainrec(*query.split()).stdout
    assert not Path("production").exists()
    assert "already holds a state" in trainrec("demo", "--state", state, exits=1).stderr


def test_the_demo_can_go_on_to_serve_its_state(trainrec, monkeypatch):
    served = []

    def serve(state, config, out):
        served.append((state, config.port))
        trainrec("run", "one.csv", "--state", state)  # The demo has let go of the folder.

    Path("one.csv").write_text("training_id,title\nT,Title\n")
    monkeypatch.setattr("streams.embedded.service.serve", serve)
    trainrec("demo", "--state", "state", "--serve", "--port", "0")
    assert served == [(Path("state"), 0)]
