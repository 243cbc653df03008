"""A seeded, simulated company with the statistics of the next-training paper's (§3 and §6)."""

from collections.abc import Callable, Iterable
from pathlib import Path

from streams.simulation.organisation import files
from streams.simulation.organisation.history import History
from trainrec_state.errors import TrainrecError

MAX_LEARNERS = 10_000_000


def write_organisation(
    out: Path, learners: int, seed: int, track: Callable[[range], Iterable[int]] = iter
) -> list[Path]:
    """Write the company's five files into `out`. `track` wraps the loop over the learners."""
    if not 1 <= learners <= MAX_LEARNERS:
        raise TrainrecError(f"the number of learners must be from 1 to {MAX_LEARNERS:,}")
    if seed < 0:
        raise TrainrecError("the seed must be 0 or more")
    files.prepare(out)
    history = History(learners, seed)
    for _ in track(range(learners)):
        history.add_learner()
    return files.write(history, out)
