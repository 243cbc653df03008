"""When a kernel runs as Python, what it then computes, and what is kept on disk."""

import subprocess
import sys

import numpy as np
import pytest

from trainrec_state.numeric import compiled, machine_code
from trainrec_state.numeric.compiled import Kernel


def count_up(counts, times):
    for _ in range(times):
        counts[0] += 1


def divide(values):
    values[0] += 1
    return values[0] / values[1]


def mix(whole, single, out):
    for place in range(len(whole)):
        one, other = whole[place], single[place]
        out[place, 0] = (one << 20) + one * one + np.uint32(-one)
        out[place, 1] = other * 0.1 + other * one
        out[place, 2] = other * other * (one > 0) - other / np.float32(3) + max(other, 0.0) * other
        out[place, 3] = (other + 1.0) ** (one & 15) + (one > 0) + (other > 0)


@pytest.fixture(autouse=True)
def _first_use(monkeypatch):
    monkeypatch.setattr(Kernel, "is_python_allowed", True)
    monkeypatch.setattr(machine_code, "folder", lambda: None)


@pytest.mark.parametrize("size", [1, 1 << 18])
def test_small_work_is_not_compiled(size):
    kernel, counts = Kernel(count_up), np.zeros(size, np.int64)
    kernel(counts, 100)
    assert (counts[0], kernel.compiled) == (100, None)


@pytest.mark.parametrize("size", [1, 1 << 18])
def test_a_long_call_is_undone_and_compiled(size, monkeypatch):
    monkeypatch.setattr(compiled, "_SECONDS_TO_COMPILE", 0)
    counts = np.zeros(size, np.int64)
    Kernel(count_up)(counts, 10**8)
    assert counts[0] == 10**8


def test_what_only_python_refuses_is_undone_and_compiled():
    values = np.zeros(2)
    assert (Kernel(divide)(values), values[0]) == (np.inf, 1)


def test_python_widens_and_rounds_as_numba_does():
    chance, kernel = np.random.default_rng(0), Kernel(mix)
    whole, single = chance.integers(-(2**31), 2**31, 200, np.int32), chance.normal(size=200)
    as_python, as_compiled = np.zeros((2, 200, 4))
    kernel(whole, single.astype(np.float32), as_python)
    assert kernel.compiled is None
    Kernel.is_python_allowed = False
    kernel(whole, single.astype(np.float32), as_compiled)
    assert as_python.tolist() == as_compiled.tolist()


def test_kept_machine_code_is_dropped_when_a_callee_in_another_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    start = "from trainrec_state.numeric.compiled import always_compile, kernel\n"
    caller = "from callee import step\n@kernel\ndef twice():\n    return 2 * step()\n"
    (tmp_path / "caller.py").write_text(f"{start}{caller}always_compile()\nprint(twice())")
    for step in (1, 20):
        (tmp_path / "callee.py").write_text(f"{start}@kernel\ndef step():\n    return {step}\n")
        assert int(subprocess.check_output([sys.executable, tmp_path / "caller.py"])) == 2 * step
    assert len(list(tmp_path.rglob("*twice*.nbi"))) == 2
    again = "import sys, caller; print('numba.np.linalg' in sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", again], cwd=tmp_path)
    assert loaded.split() == [b"40", b"False"]


def with_two_kernels(tmp_path, monkeypatch, program):
    """What a program prints, and then how often each kernel was loaded rather than compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    kernels = (
        f"@kernel\ndef {name}(n):\n" + "    n += 1\n" * 40 + "    return n\n" for name in "fg"
    )
    start = "from trainrec_state.numeric.compiled import kernel\n"
    (tmp_path / "two.py").write_text(start + "".join(kernels))
    program = f"""
import os, time
from two import f, g
from trainrec_state.numeric import machine_code
from trainrec_state.numeric.rehearsing import compiling_ahead, rehearsed
os.cpu_count = lambda: 2
{program}
print(*(len(one.compiled.stats.cache_hits) for one in (f, g)))
"""
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300).splitlines()


def test_a_rehearsal_has_a_second_process_compile_half(tmp_path, monkeypatch):
    program = "print(*rehearsed(f(n) + g(n) for n in range(5)))"
    assert with_two_kernels(tmp_path, monkeypatch, program) == ["80 82 84 86 88", "0 1"]


def test_what_is_compiled_ahead_is_only_loaded(tmp_path, monkeypatch):
    program = """
with compiling_ahead(lambda: f(0), lambda: g(0)):
    while len(list(machine_code.folder().glob("*/*.nbc"))) < 2:
        time.sleep(0.1)
    print(*rehearsed(f(n) for n in range(2)), g(2))
"""
    assert with_two_kernels(tmp_path, monkeypatch, program) == ["40 41 42", "1 1"]
