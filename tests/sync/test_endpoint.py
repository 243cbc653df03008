import asyncio
import gzip
import json
from types import SimpleNamespace

import pytest
from filelock import FileLock

from streams.web import uploads
from streams.web.api import sync
from tests.sync.department import REPORT, Department, write_tables
from tests.sync.nights import Expectation, Nights
from tests.sync.test_command import TABLES
from tests.web.serving import TOKEN, Server
from trainrec_state import Engine
from trainrec_state.errors import TrainrecError


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served"), token=TOKEN) as server:
        yield server


def put(server, parts, query="", headers=None):
    body = b""
    for name, filename, content in parts:
        head = (
            f'--X\r\nContent-Disposition: form-data; name="{name}"; filename="{filename}"\r\n\r\n'
        )
        body += head.encode() + content + b"\r\n"
    sent = {"Content-Type": "multipart/form-data; boundary=X"} | (headers or {})
    return server.ask("PUT", f"/api/sync{query}", body + b"--X--\r\n", sent)


def table(lines, name="table.csv"):
    return "files", name, "\n".join(lines).encode()


def test_nights_through_a_url_end_as_the_last_implies(trainrec, tmp_path):
    expected = Expectation(nights := Nights(0))
    with Server(tmp_path, token=TOKEN) as server:
        for night in range(3):
            files = write_tables(tmp_path / "files", nights.files())
            options = "--url", server.address, "--force", "--json"
            said = trainrec("sync", *files, *options, env={"TRAINREC_TOKEN": TOKEN})
            assert json.loads(said.stdout)["events"]
            with Engine(server.state, read_only=True) as engine:
                expected.check(Department(engine, tmp_path))
            if not night:
                assert {one["cause"] for one in server.messages("next-trainings")} == {"backfill"}
            nights.change()
        assert {one["cause"] for one in server.messages("next-trainings")} != {"backfill"}
        assert sorted(
            path.suffix for path in (server.state / "sync").iterdir() if path.name != "lock"
        ) == [".cache"]
        assert "TRAINREC_TOKEN" in trainrec("sync", *files, *options, exits=1).stderr


def test_the_command_prints_the_same_for_a_url_as_for_a_folder(server, trainrec, tmp_path):
    write_tables(
        tmp_path, {"rapport é": ["Who;Course ID;Completion Date", "x;a;01/02/2024", "y;a;?"]}
    )
    (tmp_path / "aliases.csv").write_text("alias,learner_id\nx,ana\n")
    options = ["--column", "learner_id=Who", "--day-first", "--timezone", "Europe/Paris"]
    options += ["--aliases", "aliases.csv", "--source", "same"]
    here, there = (
        trainrec("sync", "rapport é.csv", *options, *place, env={"TRAINREC_TOKEN": TOKEN})
        for place in (["--state", "s"], ["--url", server.address])
    )
    assert (here.stdout, here.stderr) == (there.stdout, there.stderr)
    assert "added: ana a" in here.stdout and server.messages("dead-letters")


def test_the_reply_has_the_columns_and_the_changes(server):
    packed = "files", "../../people.csv.gz", gzip.compress(table(TABLES["people"])[2])
    assert put(server, [packed], "?source=hr&dry_run=true").value["added"] == 30
    said = put(server, [packed], "?source=hr").value
    assert (said["added"], said["tables"][0]["place"]) == (30, "people.csv.gz")
    assert said["tables"][0]["used"]["department"] == "Department"

    stopped = put(server, [table(TABLES["people"][:2])], "?source=hr")
    assert (stopped.status, stopped.value["changes"][0]["removed"]) == (409, 29)
    assert put(server, [packed], "?source=hr").value["events"] == 0


def test_files_of_one_name_are_all_read(server):
    parts = [table([REPORT, f"{one},a,Completed,2024-01-01"]) for one in "xyz"]
    assert put(server, parts, "?source=three&dry_run=true").value["added"] == 3


@pytest.mark.parametrize(
    ("parts", "query", "headers", "status"),
    [
        ([table([REPORT])], "", {"Authorization": "Bearer wrong"}, 401),
        ([table([REPORT])], "", {"Origin": "https://other.example"}, 403),
        ([table([REPORT])], "", {"Sec-Fetch-Site": "cross-site"}, 403),
        ([table([REPORT])], "", {"Content-Type": "text/csv"}, 415),
        ([table([REPORT])], "", {"Content-Type": "multipart/form-data"}, 400),
        ([table([REPORT])], "", {"Content-Type": "multipart/form-data; boundary=Y"}, 400),
        ([table([REPORT])], "", {"Content-Length": str(uploads.MAX_UPLOAD_BYTES + 1)}, 413),
        ([table([REPORT])] * (uploads.MAX_FILES + 1), "", {}, 413),
        ([table([REPORT])], "?source=a:b", {}, 400),
        ([table([REPORT]), ("options", "", b'{"timezone": "Mars"}')], "", {}, 400),
        ([("other", "x", b"")], "", {}, 400),
        ([], "", {}, 400),
    ],
)
def test_refusals_say_why_and_leave_no_upload(server, parts, query, headers, status):
    reply = put(server, parts, query, headers)
    assert (reply.status, bool(reply.value["error"])) == (status, True)
    assert not (server.state / "sync" / "uploads").exists()


def test_uploads_that_a_killed_service_left_go_when_it_starts(tmp_path):
    (left,) = write_tables(tmp_path, {"people": TABLES["people"]})
    (folder := tmp_path / "state" / "sync" / "uploads").mkdir(parents=True)
    left.rename(folder / left.name)
    with Server(tmp_path):
        assert not folder.exists()


def test_one_sync_runs_at_a_time(server):
    (server.state / "sync").mkdir(exist_ok=True)
    with FileLock(server.state / "sync" / "lock"):
        assert "another sync" in put(server, [table([REPORT])]).value["error"]


def test_a_worker_that_is_catching_up_is_waited_for_or_refused(monkeypatch):
    def worker(problems, positions):
        engine = SimpleNamespace(get=lambda _: {"journal/0": positions.pop() if positions else 0})
        return SimpleNamespace(
            engine=engine, not_ready=lambda: problems.pop() if problems else None
        )

    monkeypatch.setattr(sync, "_QUIET_SECONDS", 0)
    problems, positions = ["catching up"] * 3, list(range(1, 20))
    asyncio.run(sync._caught_up(worker(problems, positions)))
    assert problems == positions == []

    monkeypatch.setattr(sync, "_PATIENCE_SECONDS", -1)
    with pytest.raises(TrainrecError, match="catching up"):
        asyncio.run(sync._caught_up(worker(["catching up"], [])))
