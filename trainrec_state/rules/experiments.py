"""Which experiment runs when, and which arm a learner is in.

One runs at a time, so a start ends the one before it. A change of arms or of the start begins an
experiment anew, since its earlier learners were split another way.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import accumulate

from trainrec_state.events import NO_METHOD
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.details import Arm, Experiment
from trainrec_state.facts.fact import NEVER, Fact, Kind


@dataclass(frozen=True)
class Run:
    """`planned_end` was the end when it began, and `first_start` precedes any new beginning."""

    id: str
    arms: tuple[Arm, ...]
    start: int
    end: int
    planned_end: int
    first_start: int
    declared_at: int
    ended_by: str = ""

    @cached_property
    def shares(self) -> list[float]:
        """Of all learners."""
        whole = max(sum(arm.share for arm in self.arms), 1)
        return [arm.share / whole for arm in self.arms]

    @cached_property
    def _bounds(self) -> list[float]:
        return list(accumulate(self.shares))

    def arm_of(self, learner_id: str) -> int:
        """The place of a learner's arm, or the number of arms if they are left out."""
        digest = blake2b(f"{self.id}\0{learner_id}".encode(), digest_size=6).digest()
        return bisect_right(self._bounds, int.from_bytes(digest) / 2**48)

    def moved(self, by: int) -> "Run":
        """The same arms and plan, had it begun at another time and not been ended."""
        start, end = self.start + by, NEVER if self.planned_end == NEVER else self.planned_end + by
        return replace(self, start=start, first_start=start, end=NEVER, planned_end=end)


class Experiments:
    """Of one revision of the catalogue. `runs` are in the order of their starts."""

    def __init__(self, catalog: Catalog) -> None:
        found = (_run(one, catalog.facts_of(Kind.EXPERIMENT, one)) for one in catalog.experiments)
        self.runs = sorted(
            filter(None, found), key=lambda run: (run.start, run.declared_at, run.id)
        )
        following = None
        for place, run in reversed(list(enumerate(self.runs))):
            if following and following.start < run.end:
                self.runs[place] = replace(run, end=following.start, ended_by=following.id)
            following = run if run.start < run.end else following

    def running(self, now: int) -> Run | None:
        return next((run for run in self.runs if run.start <= now < run.end), None)

    def methods(self, now: int) -> set[str]:
        """Those that serve an arm now, or will."""
        ongoing = (run for run in self.runs if max(run.start, now) < run.end)
        return {arm.method for run in ongoing for arm in run.arms} - {NO_METHOD}


def _run(experiment_id: str, upserts: list[Fact]) -> Run | None:
    run, terms = None, None
    for fact in reversed(upserts):
        given = fact.read(Experiment)
        end = given.ends_at or NEVER
        if not given.arms:
            run = run and replace(run, end=min(run.end, fact.at))
        elif run is None or fact.at <= run.start or run.end <= run.start:
            start = given.starts_at
            run = Run(experiment_id, given.arms, start, end, end, start, fact.at)
        elif terms == (given.arms, given.starts_at):
            run = replace(run, end=end)
        else:
            start = max(given.starts_at, fact.at)
            run = Run(experiment_id, given.arms, start, end, end, run.first_start, fact.at)
        terms = (given.arms, given.starts_at) if given.arms else terms
    return run
