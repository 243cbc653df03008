import json

from tests.sync.department import PEOPLE, REPORT, day, write_tables
from trainrec_state import Engine
from trainrec_state.store.metadata import LIVE

TABLES = {
    "trainings": ["training_id,title", "a,A", "b,B", "c,C"],
    "people": [PEOPLE, *(f"L{number},Some One,Sales,2020-01-01," for number in range(30))],
    "report": [REPORT, *(f"L{number},a,Completed,{day(-1 - number)}" for number in range(30))],
}


def causes(folder):
    lines = (folder / "next-trainings.jsonl").read_text().splitlines()
    return [json.loads(line)["cause"] for line in lines]


def test_a_first_import_notifies_nobody_and_a_small_change_keeps_the_model(trainrec, tmp_path):
    def sync(tables):
        said = trainrec("sync", *write_tables(tmp_path, tables), "--state", "s", "--out", "out")
        with Engine("s", read_only=True) as engine:
            assert engine.get(LIVE)
            return said, engine.model.version

    said, model = sync(TABLES)
    assert "completed_at='Completion Date'" in said.stderr
    assert causes(tmp_path / "out") == ["backfill"] * 30

    report = [*TABLES["report"][:1], *TABLES["report"][2:], f"L5,b,Completed,{day(0)}"]
    said, same = sync(TABLES | {"report": report})
    assert "Completions: 1 added, 1 removed\n  added: L5 b\n  removed: L0 a\n" in said.stdout
    assert sorted(causes(tmp_path / "out")[30:]) == ["completion", "retraction"]
    assert same == model


def test_a_dry_run_and_a_stopped_sync_change_nothing(trainrec, tmp_path):
    def sync(tables, *options, exits=0):
        return trainrec(
            "sync", *write_tables(tmp_path, tables), "--state", "s", *options, exits=exits
        )

    def digest():
        return trainrec("state", "digest", "--state", "s").stdout

    assert "There would be 63 added" in sync(TABLES, "--dry-run").stdout
    assert not (tmp_path / "s").exists()
    sync(TABLES)
    before, cut = digest(), {"people": TABLES["people"][:3]}
    assert "28 of the 30 people" in sync(cut, exits=1).stderr
    assert json.loads(sync(cut, "--dry-run", "--force", "--json").stdout)["removed"] == 28
    assert digest() == before
    sync(cut, "--force")
    assert digest() != before


def test_bad_input_is_named_and_the_rest_goes_in(trainrec, tmp_path):
    files = write_tables(tmp_path, {"report": [*TABLES["report"], "L1,b,Completed,soon"]})
    said = trainrec("sync", *files, "absent.csv", "--state", "s", "--out", "out", exits=1)
    assert (
        "report.csv:32: Completion Date" in said.stderr and "absent.csv: cannot be" in said.stderr
    )
    assert "30 added" in said.stdout
    assert "soon" in (tmp_path / "out" / "dead-letters.jsonl").read_text()


def test_it_needs_one_destination_and_a_plain_source_name(trainrec):
    for options, problem in (
        ([], "give --state DIR or --url URL"),
        (["--state", "s", "--url", "http://127.0.0.1:1"], "leave them out with --url"),
        (["--state", "s", "--source", "a:b"], "letters, digits"),
    ):
        assert problem in trainrec("sync", "x.csv", *options, exits=2).stderr
    assert "should look like" in trainrec("sync", "x.csv", "--url", "localhost", exits=1).stderr
