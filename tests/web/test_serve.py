import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.sample_events import completed, crowd
from tests.web.serving import COMMAND, Server, api, eventually
from trainrec_state import Engine
from trainrec_state.store.metadata import LIVE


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
        assert engine.get(LIVE) and engine.model.parts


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


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl on PATH")
def test_the_examples_in_the_manual_work_and_an_erasure_reaches_the_files(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "lms.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", manual, re.DOTALL))
    with Server(tmp_path) as server:
        script = script.replace("http://127.0.0.1:8080", f"-w '\\n' --noproxy '*' {server.address}")
        printed = subprocess.run(["sh", "-ec", script], capture_output=True, check=True).stdout
        receipt, listed, ids = map(json.loads, printed.splitlines())
        assert receipt == json.loads(re.search(r"```json\n(.*?)```", manual, re.DOTALL)[1])
        assert listed["trainings"][0]["training_id"] == "sql"
        (stored,) = server.get(api("learners", "mailto:l4@example.com", "history"))["events"]
        assert [stored["id"]] == ids

        assert any(b"l4@example" in data for data in stored_bytes(server.state))
        assert server.ask("DELETE", api("learners", "mailto:l4@example.com")).status == 204
        eventually(lambda: not any(b"l4@example" in data for data in stored_bytes(server.state)))


def stored_bytes(state):
    for path in (state / "rocksdb").iterdir():
        with suppress(FileNotFoundError):
            yield path.read_bytes()


def test_on_first_use_a_small_service_answers_before_anything_is_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    with Server(tmp_path) as server:
        server.post([completed("old", "a", 1), completed("old", "b", 2), completed("new", "a", 3)])
        assert server.listed("new") == ["b"]
        (compiling,) = (
            one
            for one in psutil.Process(server.process.pid).children()
            if "streams.service.warming" in one.cmdline()
        )
        assert server.stop() == 0
    assert not compiling.is_running() and not (server.state / "warming").exists()
