"""Runs the demo or the tests in a virtual environment that it makes itself, in .venv.

python3 tasks.py demo [OPTIONS]
python3 tasks.py test [PYTEST OPTIONS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# Kafka's tests mostly wait, so two cores have room for three.
SIDE_BY_SIDE = "-n", "3", "--dist", "loadfile", "--no-loadscope-reorder"
TASKS = {
    "demo": (".", [PROGRAMS / "trainrec", "demo"]),
    "test": (".[test]", [PROGRAMS / "python", "-m", "pytest", *SIDE_BY_SIDE]),
}


def install(requirement: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + requirement.encode())
    stamp = ENVIRONMENT / f"installed-{wanted.hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT}, which takes a minute the first time.", flush=True)
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", requirement]
    if subprocess.call(pip, cwd=ROOT):
        sys.exit("The installation failed; pip says why above.")
    stamp.touch()


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("trainrec needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, command = TASKS[sys.argv[1]]
    install(requirement)
    try:
        return subprocess.call([*command, *sys.argv[2:]], cwd=ROOT)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
