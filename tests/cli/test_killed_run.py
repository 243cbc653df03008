import json
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from tests.sample_events import history

OUTPUTS = ("next-trainings", "learning-paths", "dead-letters")


def run_until(fatal_write, folder):
    script = Path(__file__).with_name("killed_run.py")
    arguments = ["run", "log.jsonl", "--state", f"{folder}/state", "--out", folder]
    command = [sys.executable, script, str(fatal_write), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def outputs(folder):
    return {name: Path(folder, f"{name}.jsonl").read_text().splitlines() for name in OUTPUTS}


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_ends_as_an_unbroken_one_when_run_again(trainrec, save, digest):
    random = Random(1)
    log = [step for n in range(80) for step in history(f"L{n}", random.sample("ABCDEFGHIJ", 5))]
    log += ["{broken"] * 8
    random.shuffle(log)
    save("log.jsonl", log)
    writes = int(run_until(0, "whole").stdout.split()[-1])
    expected = outputs("whole")
    assert [len(expected[name]) for name in OUTPUTS] == [80, 80, 8]
    assert len({json.loads(line)["id"] for line in expected["next-trainings"]}) == 80

    # One dies while folding, and its rerun while sending. The others die once their last messages
    # are written, and one of those is then torn, as if it had died in the middle of a line.
    plans = {"twice": [random.randint(8, 10), writes - random.randint(9, 12)], "last": [writes]}
    plans["torn"] = [writes - 2]
    for folder, fatal_writes in plans.items():
        for fatal_write in fatal_writes:
            assert run_until(fatal_write, folder).returncode == -signal.SIGKILL
        if folder == "twice":
            assert 0 < len(outputs(folder)["next-trainings"]) < 80
        if folder == "torn":
            paths = Path(folder, "learning-paths.jsonl")
            paths.write_bytes(paths.read_bytes()[:-1500])
        trainrec("run", "log.jsonl", "--state", f"{folder}/state", "--out", folder)
        assert digest(f"{folder}/state") == digest("whole/state")
        for name, found in outputs(folder).items():
            assert sorted(found) == sorted(expected[name]), (folder, name)
