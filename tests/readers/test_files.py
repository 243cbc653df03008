import gzip
import json
import subprocess
import sys
import tracemalloc

import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.readers import ReadOptions, Skipped, read_events
from streams.readers.aliases import Aliases
from streams.readers.payloads import read_payload
from trainrec_state.errors import TrainrecError
from trainrec_state.events import EVENT
from trainrec_state.messages import Source

FIELDS = {
    "type": "training.completed",
    "learner_id": "1",
    "training_id": "1",
    "at": "2024-01-01T00:00:00Z",
}
LINE = json.dumps(FIELDS)
COMPLETION = EVENT.validate_python(FIELDS)
CSV = "learner_id,training_id,completed_at\n" + "L1,T,2024-01-01\n" * 5000


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.JSON.gz", "export"])
@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{LINE}\r\n\r\n{LINE}",
        f"[{LINE},{LINE}]",
        json.dumps([FIELDS, FIELDS], indent=2),
        json.dumps({"more": "", "statements": [FIELDS, FIELDS]}, indent=2),
    ],
    ids=["lines", "array", "indented", "result"],
)
def test_json_is_read_whatever_its_layout_and_name(read, name, text):
    content = gzip.compress(text.encode()) if name.endswith(".gz") else text
    assert read(content, name) == [COMPLETION] * 2


@pytest.mark.parametrize(
    "bad", [b'{"type": "training.completed",', b"\xff{}", b"null", b"[" * 50_000 + b"1"], ids=len
)
def test_a_bad_line_costs_only_itself(read, bad):
    letter, event = read(bad + b"\n" + LINE.encode(), "a.jsonl")
    assert (letter.source.line, event) == (1, COMPLETION)


def test_a_bad_item_of_a_document_is_placed_at_its_line(read):
    first, letter, last = read(json.dumps([FIELDS, {"type": "x"}, FIELDS], indent=1), "a.json")
    assert first == last == COMPLETION
    assert (letter.source.line, json.loads(letter.payload)) == (8, {"type": "x"})


def test_a_message_of_several_items_loses_only_the_bad_one():
    source = Source(topic="xapi", partition=0, offset=7)
    letter, event = read_payload(f'[{{"verb": 1}}, {LINE}]'.encode(), source, ReadOptions())
    assert (letter.source, letter.payload, event) == (source, '{"verb": 1}', COMPLETION)


def test_our_event_may_carry_fields_that_a_statement_has(read):
    assert read(json.dumps(FIELDS | {"actor": "a", "verb": "b"}), "a.jsonl") == [COMPLETION]


@pytest.mark.parametrize(
    ("name", "head", "tail"), [("a.jsonl", "", LINE), ("a.csv", CSV[:36], "1,1,2024-01-01")]
)
def test_an_oversized_line_is_not_held_in_memory(read, name, head, tail):
    content = gzip.compress(f"{head}{'x' * 60_000_000}\n{tail}".encode(), compresslevel=1)
    tracemalloc.start()
    letter, event = read(content, f"{name}.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "limit" in letter.error
    assert event == COMPLETION
    assert peak < 25_000_000


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (gzip.compress(CSV.encode())[:-20], "a.csv.gz", "a.csv.gz: the gzip data is cut short"),
        (f"{CSV}L1,café,2024-01-01".encode("cp1252"), "a.csv", "a.csv:5002: .*--encoding"),
        (LINE.encode("utf-16"), "a.jsonl", "a.jsonl:1: the text is not UTF-8"),
        (f"[\n{LINE},\n{LINE} x]", "a.json", "a.json:3: JSON is malformed"),
        (f"[{LINE}, {LINE}", "a.json", "a.json:1: .*truncated"),
        (f"{LINE}\r{LINE}\r", "a.jsonl", "a.jsonl:1: .*carriage return"),
    ],
    ids=["gzip", "cp1252", "utf-16", "syntax", "truncated", "cr"],
)
def test_an_unreadable_file_is_one_error_with_its_place(read, content, name, message):
    with pytest.raises(TrainrecError, match=message):
        read(content, name)


def test_another_encoding_is_read_when_named(read):
    text = CSV + "L1,café,2024-01-01"
    assert read(text.encode("cp1252"), encoding="cp1252") == read(text)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_a_byte_order_mark_names_the_encoding(read, encoding):
    assert read(f"\ufeff{CSV}".encode(encoding)) == read(CSV)


def test_another_systems_event_is_named(read):
    [letter] = read('{"metadata": {"event_name": "course_completed"}, "body": {}}', "a.json")
    assert "Canvas" in letter.error


def test_an_empty_file_is_counted(read):
    assert read("") == [Skipped("an empty file")]


@pytest.mark.parametrize(("rows", "reports"), [(1, 1), (5000, 3)])
def test_progress_adds_up_to_the_size_on_disk(tmp_path, rows, reports):
    (path := tmp_path / "a.csv").write_text(CSV[:36] + "L1,T,2024-01-01\n" * rows)
    steps = []
    list(read_events(path, on_progress=steps.append))
    assert sum(steps) == path.stat().st_size
    assert sum(step > 0 for step in steps) >= reports


def load_aliases(tmp_path, rows):
    (path := tmp_path / "aliases.csv").write_text("Alias;Learner ID;training_id\n" + rows)
    return Aliases.load(path)


def test_aliases_follow_chains_and_keep_learners_and_trainings_apart(read, tmp_path):
    aliases = load_aliases(tmp_path, "1;2;\n2;L1;\n\n1;;T\n")
    [from_json] = read(LINE, "a.jsonl", aliases=aliases)
    [from_csv] = read(CSV[:36] + "2,1,2024-01-01", aliases=aliases)
    [training] = read("training_id,prerequisites\n2,1|T|3\n", aliases=aliases)
    assert from_json == from_csv == read(CSV)[0]
    assert (training.training_id, training.prerequisites) == ("2", ["T", "3"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a;b;\nb;a;\n", "loop"), ("a;b;\na;c;\n", ":3: .*both"), ("a;b;c\n", ":2: .*either")],
)
def test_contradictory_aliases_are_an_error(tmp_path, rows, message):
    with pytest.raises(TrainrecError, match=message):
        load_aliases(tmp_path, rows)


def test_converted_events_read_back_the_same_and_rejects_go_to_stderr(read, tmp_path):
    text = "Who,project_id,started_at,ended_at\nL1,P,01/02/2024,03/04/2024\nL2,P,\x1b[2J,\n"
    *events, _ = read(text, columns={"learner_id": "Who"}, day_first=True)
    options = ["--column", "learner_id=Who", "--day-first"]
    result = CliRunner().invoke(main, ["convert", str(tmp_path / "file.csv"), *options])
    assert result.exit_code == 0
    assert read(result.stdout, "a.jsonl") == events
    assert "file.csv:3: started_at: '\\x1b[2J'" in result.stderr
    assert "Events: 2. Rejected: 1." in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "missing.csv: cannot be read"),
        (["--timezone", "Mars/Olympus"], "not a time zone"),
        (["--encoding", "hex"], "not an encoding"),
        (["--column", "who=User"], "not one of the fields"),
    ],
)
def test_a_users_mistake_is_named_without_a_traceback(options, message):
    result = CliRunner().invoke(main, ["convert", "missing.csv", *options])
    assert isinstance(result.exception, SystemExit)
    assert message in result.stderr


def test_a_pipe_is_read_like_a_file():
    command = [sys.executable, "-m", "streams", "convert", "/dev/stdin"]
    text = CSV[:36] + "1,1,01/01/2024\n"
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert json.loads(result.stdout) == FIELDS
