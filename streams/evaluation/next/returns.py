"""The questions of the returning-learner test.

Only the standard library is used, so that a peer in another environment is asked the same ones.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

IMPORTED_SHARE = 0.7
AWAY_DAYS, YOUNG_DAYS = 60, 30
COMPLETIONS_AHEAD = 5


class Completion(NamedTuple):
    """A learner's first completion of a training. `at` is in days since 1970, in UTC."""

    at: float
    learner_id: str
    training_id: str


class Arrival(NamedTuple):
    """A learner's first completion of a day: a return, unless it is their first ever."""

    learner_id: str
    # How many trainings they had completed, and the next few, starting with this one.
    done: int
    ahead: list[str]
    slices: frozenset[str]


def cut_day(completions: Sequence[Completion]) -> int:
    """The first day that is tested. The completions are in time order."""
    return int(completions[int(IMPORTED_SHARE * len(completions))].at // 1)


def arrivals(completions: Sequence[Completion], cut: int) -> dict[int, list[Arrival]]:
    """For each day from the cut on, who arrives."""
    histories: dict[str, list[Completion]] = defaultdict(list)
    first_taken: dict[str, float] = {}
    for one in completions:
        histories[one.learner_id].append(one)
        first_taken.setdefault(one.training_id, one.at)
    days = defaultdict(list)
    for learner_id, history in sorted(histories.items()):
        for done, (at, _, training_id) in enumerate(history):
            day = int(at // 1)
            if day < cut or (done and history[done - 1].at >= day):
                continue
            slices = {"all" if done else "first_time"}
            if done and at - history[done - 1].at >= AWAY_DAYS:
                slices.add("away")
            if done and at - first_taken[training_id] < YOUNG_DAYS:
                slices.add("young")
            ahead = [one.training_id for one in history[done : done + COMPLETIONS_AHEAD]]
            days[day].append(Arrival(learner_id, done, ahead, frozenset(slices)))
    return dict(sorted(days.items()))


def marks(arrival: Arrival, offered: Sequence[str]) -> tuple[bool, float]:
    """Whether an offer is a hit, and the share of what lies ahead that it holds."""
    held = [training_id in offered for training_id in arrival.ahead]
    return held[0], sum(held) / len(held)
