"""A seeded, simulated company with the statistics of the next-training paper's (§3 and §6).

Its behaviour is our invention. Popularity does not drift, no course is added, nobody changes role
or renews, and neither answers nor rules sway what is taken. The last sessions are in 2026.
"""

from pathlib import Path
from random import Random

from streams.simulation.organisation import files
from streams.simulation.organisation import nights as exports
from streams.simulation.organisation.organisation import Organisation, Track
from streams.simulation.organisation.records import Records
from trainrec_state.errors import TrainrecError

MAX_LEARNERS = 10_000_000
MAX_NIGHTS = 365
NIGHTLY_CHANGE = 0.01


def write_organisation(out: Path, learners: int, seed: int, track: Track = iter) -> list[Path]:
    """Write the company's five files into `out`. `track` wraps the loop over the learners."""
    _check(learners, seed)
    files.prepare(out)
    return files.write(Organisation(learners, seed, track), out)


def write_nights(
    out: Path,
    learners: int,
    seed: int,
    nights: int,
    change: float = NIGHTLY_CHANGE,
    track: Track = iter,
) -> list[Path]:
    """Write the same company's nightly exports, and return a folder for each night.

    The first holds the whole history. In each later one, about `change` of the rows differ.
    """
    _check(learners, seed)
    if not 1 <= nights <= MAX_NIGHTS:
        raise TrainrecError(f"the number of nights must be from 1 to {MAX_NIGHTS}")
    if not 0 <= change <= 1:
        raise TrainrecError("the share of rows that change must be from 0 to 1")
    folders = exports.prepare(out, nights)
    organisation = Organisation(learners, seed, track)
    records = Records(organisation, Random(f"nights {seed}"))
    for night in track(range(nights)):
        if night:
            records.pass_a_day(change)
        exports.write(organisation, records, folders[night])
    return folders


def _check(learners: int, seed: int) -> None:
    if not 1 <= learners <= MAX_LEARNERS:
        raise TrainrecError(f"the number of learners must be from 1 to {MAX_LEARNERS:,}")
    if seed < 0:
        raise TrainrecError("the seed must be 0 or more")
