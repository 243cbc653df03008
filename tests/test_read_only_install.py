"""Kernels run where Numba has nowhere of its own to write. A file bars a folder even for root."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, tempfile
from trainrec_state.numeric import machine_code
from trainrec_state.numeric.compiled import always_compile, kernel
tempfile.tempdir, machine_code.__file__ = os.environ["SCRATCH"], __file__
always_compile()
print(kernel(lambda number: number + 1)(1), kernel(lambda number: number * 3)(1))
for entry in os.scandir(tempfile.tempdir) if os.path.isdir(tempfile.tempdir) else ():
    print(oct(entry.stat().st_mode))
"""


@pytest.mark.parametrize(("scratch", "folders"), [("scratch", ["0o40700"]), ("barred", [])])
def test_kernels_are_cached_in_a_private_folder_or_not_at_all(tmp_path, scratch, folders):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "scratch").mkdir()
    for name in ("__pycache__", "barred"):
        (tmp_path / name).touch()
    barred = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "barred"))
    environment = os.environ | barred | {"SCRATCH": str(tmp_path / scratch)}
    printed = subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment)
    assert printed.decode().split() == ["2", "3", *folders]
    assert not any((tmp_path / "scratch").iterdir())
