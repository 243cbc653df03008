"""Simulated companies for the benchmarks of commands and of HTTP, and copies of their states."""

import os
import shutil
from pathlib import Path

_FILES = "trainings.csv", "allocations.csv", "completions.csv", "answers.csv", "events.jsonl"


def files_in(folder: Path) -> list[Path]:
    return [folder / name for name in _FILES if (folder / name).exists()]


def copy_state(state: Path, to: Path) -> Path:
    """RocksDB never changes a table, so a copy on the same disk can share them."""

    def copy(source: str, target: str) -> None:
        is_shared = source.endswith(".sst") and state.stat().st_dev == to.stat().st_dev
        (os.link if is_shared else shutil.copy)(source, target)

    return shutil.copytree(state, to, copy_function=copy)
