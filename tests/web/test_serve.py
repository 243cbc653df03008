import subprocess
import sys

import pytest

from tests.sample_events import completed, crowd
from tests.web.serving import COMMAND, Server, api, eventually
from trainrec_state import Engine


def test_an_acknowledged_post_survives_a_kill_and_is_sent_once(tmp_path):
    with Server(tmp_path) as server:
        server.post(crowd("L", 40, ["a", "b"]) + crowd("M", 40, ["a", "c"]))
        sent = server.messages("next-trainings")
    with Server(tmp_path) as server:
        assert server.get(api("overview"))["completions"] == 160
        assert sent and server.messages("next-trainings") == sent
        eventually(lambda: server.get(api("activity"))["model_version"])
        assert server.stop() == 0
    with Engine(server.state) as engine:
        assert engine.database.note("live") and engine.model.parts


def test_a_taken_port_is_one_line(company, tmp_path):
    command = [*COMMAND, "serve", "--state", tmp_path, "--port", str(company.port)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 1 and f"{company.port}: Address already in use" in line


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_write_that_fails_is_not_acknowledged_and_ends_the_service(tmp_path):
    import resource

    with Server(tmp_path) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
        events = [completed("L", f"{number:0500}", 0) for number in range(200)]
        assert server.ask("POST", "/api/events", events).status == 503
        assert server.process.wait(30) == 1
    assert "cannot write to the state" in server.log.read_text()
    assert "Traceback" not in server.log.read_text()
