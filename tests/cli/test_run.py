import json
from pathlib import Path

import pytest

from streams.simulation.organisation import write_organisation
from tests.sample_events import completed, crowd, erased, history, joined, training
from trainrec_state.messages import DeadLetter, LearningPath, NextTrainings

COMPANY = [*crowd("c", 4, "ABCDEFGH"), *history("L", "A")]


def lines(file):
    return [json.loads(line) for line in Path(file).read_text().splitlines()]


def test_bad_events_become_dead_letters_and_the_rest_is_applied(trainrec, save, digest):
    bad = {
        "{not json": "JSON",
        json.dumps(completed("L", "B", 1) | {"learner_id": None}): "learner_id",
        json.dumps(completed("L", "B", 1) | {"type": "training.liked"}): "type",
        json.dumps(completed("L", "B", 1) | {"at": "2999-01-01T00:00:00Z"}): "future",
        json.dumps(completed("L", "B", 1, note="x" * 300_000)): "limit",
    }
    mixed = save("mixed.jsonl", [*COMPANY[:3], *bad, *COMPANY[3:], COMPANY[0]])
    result = trainrec("run", mixed, "--state", "state", "--out", "out")
    assert f"{len(COMPANY)} applied, 1 repeated, 5 rejected" in result.stdout
    assert "mixed.jsonl:4" in result.stderr and "5 rejected" in result.stderr
    letters = [DeadLetter.model_validate(one) for one in lines("out/dead-letters.jsonl")]
    assert [str(letter.source) for letter in letters] == [f"mixed.jsonl:{n}" for n in range(4, 9)]
    for letter, (payload, word) in zip(letters, bad.items(), strict=True):
        assert word in letter.error and payload.startswith(letter.payload.strip())
    trainrec("run", save("clean.jsonl", COMPANY), "--state", "clean")
    assert digest("state") == digest("clean")


@pytest.mark.parametrize(
    ("name", "content"),
    [("missing.csv", None), ("odd.csv", b"a,b\n1,2\n"), ("cut.csv.gz", b"\x1f\x8b\x08\x00junk")],
)
def test_an_unreadable_file_gets_one_line_and_the_others_are_applied(name, content, trainrec, save):
    if content:
        Path(name).write_bytes(content)
    result = trainrec("run", name, save("good.jsonl", COMPANY), "--state", "state", exits=1)
    (line,) = result.stderr.splitlines()
    assert name in line
    assert f"{len(COMPANY)} applied" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("recommend nobody --state state", 1, "no events for learner 'nobody'"),
        ("recommend \udcff --state state", 1, "no events for learner"),
        ("path nobody --state state", 1, "no events for learner 'nobody'"),
        ("export nobody --state state", 1, "nothing is held"),
        ("recommend L --state nowhere", 1, "holds no trainrec state"),
        ("state digest --state nowhere", 1, "holds no trainrec state"),
        ("state verify --state nowhere", 1, "holds no trainrec state"),
        ("recommend --state state", 2, "--all"),
        ("recommend L --state state -k 0", 2, "-k"),
        ("recommend L --state state --method best", 2, "next-frequent"),
        ("path L --state state --as-of soon", 2, "is not a time"),
        ("run log.jsonl --state log.jsonl", 2, "is a file"),
        ("run log.jsonl --state log.jsonl/state", 1, "log.jsonl/state"),
        ("run log.jsonl --state state --out log.jsonl/out", 1, "log.jsonl/out"),
        ("run log.jsonl --state state --config none.toml", 1, "cannot read the settings"),
    ],
)
def test_a_users_mistake_gets_a_plain_error(arguments, status, words, trainrec, save):
    trainrec("run", save("log.jsonl", history("L", "A")), "--state", "state")
    result = trainrec(*arguments.split(), exits=status)
    assert words in result.stderr and result.stdout == ""
    assert not Path("nowhere").exists()


def test_a_run_carries_on_with_more_files(trainrec, save, digest):
    first, second = save("1.jsonl", COMPANY), save("2.jsonl", [completed("L", "B", 1)])
    for files in ([first], [second], [first, second]):
        summary = trainrec("run", *files, "--state", "state", "--out", "out", "--json").stdout
    assert json.loads(summary)["applied"] == 0
    trainrec("run", second, first, "--state", "at-once")
    assert digest("state") == digest("at-once")
    sent = [NextTrainings.model_validate(one) for one in lines("out/next-trainings.jsonl")]
    assert [(one.sequence, one.cause) for one in sent] == [(1, "backfill"), (2, "completion")]

    listed = trainrec("recommend", "L", "--state", "state", "--json").stdout
    assert NextTrainings.model_validate_json(listed) == sent[-1]
    path = trainrec("path", "L", "--state", "state", "--json").stdout
    assert json.loads(path) == lines("out/learning-paths.jsonl")[-1]
    assert LearningPath.model_validate_json(path).cause == "progress"
    everyone = trainrec("recommend", "--all", "--state", "state", "--json").stdout
    assert len(everyone.splitlines()) == 5


def test_an_erasure_is_a_tombstone_line_in_both_files(trainrec, save):
    for events in (COMPANY, [erased("L", 1)]):
        trainrec("run", save("log.jsonl", events), "--state", "state", "--out", "out")
    for name in ("next-trainings", "learning-paths"):
        assert lines(f"out/{name}.jsonl")[-1] == {"learner_id": "L", "tombstone": True}


def test_what_convert_prints_gives_the_same_state(trainrec, digest, tmp_path):
    files = write_organisation(tmp_path / "sample", 60, seed=1)
    Path("events.jsonl").write_text(trainrec("convert", *files).stdout)
    trainrec("run", *files, "--state", "from-files")
    trainrec("run", "events.jsonl", "--state", "converted")
    assert digest("from-files") == digest("converted")


def test_as_of_decides_what_has_expired(trainrec, save):
    log = save("log.jsonl", [training("A", valid_for_days=30), *COMPANY])
    trainrec("run", log, "--state", "state")
    for command in ("recommend", "path"):
        assert "ran out" not in trainrec(command, "L", "--state", "state").stdout
        later = trainrec(command, "L", "--state", "state", "--as-of", "2024-06-01")
        assert "ran out on 2024-01-31" in later.stdout


def test_a_cycle_of_prerequisites_is_reported(trainrec, save):
    cycle = [training("B", prerequisites=["C"]), training("C", prerequisites=["B"])]
    result = trainrec("run", save("log.jsonl", [*cycle, *COMPANY]), "--state", "state")
    assert "B, C form a cycle" in result.stderr


def test_a_title_cannot_steer_the_terminal(trainrec, save):
    log = save("log.jsonl", [training("B", title="[red]\x1b]0;x\x07B"), joined("L", "P", 0)])
    trainrec("run", log, "--state", "state")
    assert r"[red]\x1b]0;x\x07B" in trainrec("recommend", "L", "--state", "state").stdout


def test_a_second_writer_is_refused_while_queries_work(trainrec, save, digest, open_engine):
    writer = open_engine("state")
    writer.apply(COMPANY)
    result = trainrec("run", save("log.jsonl", COMPANY), "--state", "state", exits=1)
    assert "in use by another" in result.stderr
    assert digest("state") == writer.digest()
    for command, answer in (("recommend", writer.recommend("L")), ("path", writer.path("L"))):
        printed = trainrec(command, "L", "--state", "state", "--json").stdout
        assert type(answer).model_validate_json(printed) == answer


def test_flags_beat_the_environment_which_beats_the_file(trainrec, save, open_engine):
    Path("settings.toml").write_text('list_length = 2\npath_length = 2\nmethod = "vtrain"\n')
    environment = {"TRAINREC_PATH_LENGTH": "3", "TRAINREC_METHOD": "nf-lookback"}
    arguments = "--state", "state", "--config", "settings.toml", "--method", "next-frequent"
    trainrec("run", save("log.jsonl", COMPANY), *arguments, env=environment)
    reader = open_engine("state", read_only=True)
    assert reader.settings.method == "next-frequent"
    assert (len(reader.recommend("L").trainings), len(reader.path("L").steps)) == (2, 3)


@pytest.mark.parametrize(
    ("text", "environment", "words"),
    [
        ("list_lenght = 3", {}, "list_lenght is not a setting"),
        ("list_length = ", {}, "settings.toml: cannot read the settings"),
        ("", {"TRAINREC_DISCOUNT": "1"}, "discount should be less than 1"),
    ],
)
def test_bad_settings_are_refused_before_a_state_is_made(text, environment, words, trainrec, save):
    Path("settings.toml").write_text(text)
    arguments = "--state", "state", "--config", "settings.toml"
    result = trainrec("run", save("log.jsonl", COMPANY), *arguments, exits=1, env=environment)
    assert words in result.stderr and not Path("state").exists()
