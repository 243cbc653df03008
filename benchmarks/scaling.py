"""`run` on a simulated company, and on one of ten times as many learners, under equal load.

python -m benchmarks.scaling [--learners 120000] [--keep DIR]

The two take turns, the larger for ten times as long, so both meet the machine as it is.
"""

import argparse
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.cluster import TRAINREC
from benchmarks.companies import files_in
from benchmarks.markdown_tables import show

TIMES, _TURN_SECONDS = 10, 1


class Run:
    """Stopped, but for its turns."""

    def __init__(self, learners: int, kept: Path, scratch: Path) -> None:
        self.learners, self.seconds, self.usage = learners, 0.0, None
        source, own = kept / str(learners) / "input", scratch / f"run-{learners}"
        if not source.exists():
            size = "--learners", str(learners), "--seed", "5"
            subprocess.run([*TRAINREC, "simulate", *size, "--out", source], check=True)
        command = [*TRAINREC, "run", *files_in(source), "--state", own, "--out", own / "out"]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, process_group=0)
        os.killpg(self.process.pid, signal.SIGSTOP)

    def take_turn(self, seconds: float) -> None:
        began, pid = time.monotonic(), self.process.pid
        os.killpg(pid, signal.SIGCONT)
        while self.usage is None and time.monotonic() - began < seconds:
            time.sleep(0.02)
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if ended:
                self.process.returncode, self.usage = status, usage
                assert not status, f"the run of {self.learners:,} learners failed"
        if self.usage is None:
            os.killpg(pid, signal.SIGSTOP)
        self.seconds += time.monotonic() - began

    def figures(self) -> list[float]:
        return [self.seconds, self.usage.ru_utime + self.usage.ru_stime, self.usage.ru_maxrss / 1e3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=120_000, help="of the smaller")
    parser.add_argument("--keep", type=Path, help="keep or reuse DIR/SIZE/input")
    arguments, runs = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        folders = arguments.keep or Path(scratch), Path(scratch)
        try:
            for times in (1, TIMES):
                runs[times] = Run(arguments.learners * times, *folders)
            while going := {times: run for times, run in runs.items() if run.usage is None}:
                for times, run in going.items():
                    run.take_turn(times * _TURN_SECONDS)
        finally:
            for run in runs.values():
                run.process.kill()
    small, large = (run.figures() for run in runs.values())
    show(
        [
            ["Learners", "Seconds", "CPU-seconds", "Peak MB"],
            *(
                [f"{one.learners:,}", *(f"{x:,.0f}" for x in one.figures())]
                for one in runs.values()
            ),
            ["Ratio", *(f"{b / a:.1f}" for a, b in zip(small, large, strict=True))],
        ]
    )


if __name__ == "__main__":
    main()
