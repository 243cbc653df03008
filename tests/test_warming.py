import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
from pathlib import Path
from streams.service.warming import warm_up
from tests.rules.sample_log import sample_log
from trainrec_state import Engine
from trainrec_state.numeric.compiled import Kernel

def compiled():
    modules = [one for name, one in sys.modules.items() if name.startswith("trainrec_state")]
    found = (value for module in modules for value in vars(module).values())
    used = (one for one in found if isinstance(one, Kernel) and one.compiled)
    return {(one.__name__, len(one.compiled.signatures)) for one in used}

folder = Path(sys.argv[1])
with Engine(folder / "state") as engine:
    warm_up(engine)
    before, engine.try_refresh = compiled(), lambda: None
    log = sorted(sample_log(folder, 50, 1), key=lambda event: event["at"])
    assert engine.apply(log[:-100]) and any(count for _, count in before)
    for event in log[-100:]:
        engine.apply([event])
    print([one for one in compiled() - before if one[1]])
"""


def test_a_service_that_starts_empty_compiles_nothing_later(tmp_path):
    command = [sys.executable, "-c", PROGRAM, tmp_path]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[1]).strip() == b"[]"
