"""What the network is told about each candidate, and about the learner."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import AFTER, BEFORE, PAIRS, TOGETHER
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker.kernels import OF_OPEN, OF_TAKERS
from trainrec_state.methods.ranker.layout import Feature, Label, Term
from trainrec_state.methods.ranker.situation import (
    LAST_CHANNEL,
    PROJECT,
    RECENT,
    RECENT_GROUPS,
    ROLE,
    WANTED_GROUPS,
    WANTED_TRAININGS,
    WEEKS,
    Situation,
)
from trainrec_state.numeric.arrays import Floats, Ints

# The network sees log(1 + x). Shares are scaled so that this bends at a share of 1 in 300.
_SHARE = 300
_LAST = RECENT[0]


def _over(columns: Sequence[int], term: Term, decay: float = 1.0) -> list[Term]:
    """A term for each of some first keys, with a weight and votes that fade."""
    return [
        replace(term, first=key, weight=term.weight * decay**back, votes=term.votes * decay**back)
        for back, key in enumerate(columns)
    ]


def _row(group: str, name: str, term: Term, evidence: Evidence, blend: float) -> list[Feature]:
    """One row's count, and that count as a share of what the learner has not completed."""
    share = replace(term, weight=_SHARE, scale=OF_OPEN, votes=0)
    return [
        Feature(group, f"{name} count", [term], evidence),
        Feature(group, f"{name} share", [share], evidence, blend),
    ]


def _older_pairs(name: str, counter: int, blend: float, votes: float = 0) -> Feature:
    term = Term(PAIRS, counter=counter, weight=_SHARE, scale=OF_TAKERS, votes=votes)
    return Feature("older pairs", name, _over(RECENT[1:6], term, 0.75), Evidence.TOGETHER, blend)


def _together(name: str, decay: float, weight: float, blend: float = 0) -> list[Feature]:
    return [
        Feature(
            "together",
            f"{name} {side}",
            _over(RECENT, Term(TOGETHER, counter=counter, weight=weight, scale=OF_TAKERS), decay),
            Evidence.TOGETHER,
            blend,
        )
        for side, counter in (("after", AFTER), ("before", BEFORE))
    ]


def _learner(group: str, name: str, value: Callable[[Situation], ArrayLike]) -> Feature:
    return Feature(group, name, value, shared=True)


def _nearness(places_ahead: Floats) -> Floats:
    nearness: Floats = 8 * (places_ahead > 0).astype(np.float32) / np.maximum(places_ahead, 1)
    return nearness


def _sitting(s: Situation) -> Ints:
    """How many trainings were finished in the hour up to the last."""
    count: Ints = ((s.minutes_before_last < 60) & (s.recent != 0)).sum(axis=1)
    return count


_TAKERS = Term(tables.POPULARITY)
_FOLLOWED = Term(tables.ENDS, counter=tables.FOLLOWED, weight=-1)
# Every two of the last four trainings, and of the last three in the other order too.
_COUPLES = [
    Term(tables.COUPLES, RECENT[first], RECENT[second], votes=0.05)
    for first, second in ((1, 0), (0, 1), (2, 0), (0, 2), (2, 1), (1, 2), (3, 0), (3, 1), (3, 2))
]

FEATURES = (
    Feature("popularity", "takers", [_TAKERS]),
    Feature(
        "popularity",
        "share",
        [Term(tables.POPULARITY, weight=_SHARE, scale=OF_OPEN, votes=0.05)],
        Evidence.POPULAR,
        0.05,
    ),
    Feature("ends", "taken first", [Term(tables.ENDS, counter=tables.OPENED)]),
    Feature("ends", "taken last", [_TAKERS, _FOLLOWED]),
    *_row("weeks", "this", Term(tables.WEEKLY, WEEKS[0], votes=0.2), Evidence.POPULAR, 0.1),
    Feature("weeks", "earlier", _over(WEEKS[1:], Term(tables.WEEKLY)), Evidence.POPULAR),
    *_row("pairs", "bigram", Term(PAIRS, _LAST, votes=1), Evidence.NEXT, 1),
    Feature("pairs", "skipped", [Term(PAIRS, _LAST, counter=tables.SKIPPED)], Evidence.TOGETHER),
    Feature("pairs", "inverse", [Term(PAIRS, _LAST, counter=tables.INVERSE)], Evidence.TOGETHER),
    _older_pairs("bigram", tables.BIGRAM, 0.25, votes=0.5),
    _older_pairs("skipped", tables.SKIPPED, 0.25),
    _older_pairs("inverse", tables.INVERSE, 0.1),
    Feature("couples", "last", _COUPLES[:2], Evidence.TOGETHER),
    Feature("couples", "others", _COUPLES[2:], Evidence.TOGETHER),
    Feature(
        "couples",
        "share",
        [replace(term, weight=_SHARE / 10, scale=OF_OPEN, votes=0) for term in _COUPLES],
        Evidence.TOGETHER,
        0.3,
    ),
    Feature("together", "last after", [Term(TOGETHER, _LAST, votes=0.6)], Evidence.TOGETHER),
    Feature("together", "last before", [Term(TOGETHER, _LAST, counter=BEFORE)], Evidence.TOGETHER),
    *_together("near share", 0.6, _SHARE / 2, 0.15),
    *_together("far share", 0.92, _SHARE / 6),
    *_row("project", "team", Term(tables.TEAM, PROJECT, votes=0.3), Evidence.TEAM, 0.3),
    *_row("project", "within", Term(tables.IN_PROJECT, PROJECT, votes=0.3), Evidence.TEAM, 0.3),
    Feature(
        "project", "its group", _over(WANTED_GROUPS, Term(Label.GROUP)), Evidence.PROJECT_GROUP, 0.5
    ),
    Feature("project", "mandatory", _over(WANTED_TRAININGS, Term(Label.ITSELF))),
    _learner("project", "has one", lambda s: s.learners.current_project != 0),
    _learner("project", "just joined", lambda s: s.just_joined),
    _learner("project", "trainings in it", lambda s: s.in_project.sum(axis=1)),
    *_row("role", "role", Term(tables.ROLE, ROLE, votes=0.1), Evidence.ROLE, 0.1),
    Feature("groups", "last", [Term(Label.GROUP, RECENT_GROUPS[0])], Evidence.SAME_GROUP),
    Feature("groups", "recent", _over(RECENT_GROUPS, Term(Label.GROUP), 0.85), Evidence.SAME_GROUP),
    Feature("channels", "last", [Term(Label.CHANNEL, LAST_CHANNEL)]),
    Feature("prerequisites", "has one", lambda s: s.index.prerequisite.take(s.candidates) != 0),
    Feature("prerequisites", "last", [Term(Label.PREREQUISITE, _LAST)]),
    Feature("prerequisites", "recent", _over(RECENT, Term(Label.PREREQUISITE))),
    Feature("series", "ahead", lambda s: _nearness(s.places_ahead), Evidence.SERIES, 0.2),
    Feature("series", "behind", lambda s: _nearness(-s.places_ahead), Evidence.SERIES),
    Feature("series", "distance", lambda s: np.abs(s.places_ahead)),
    Feature("series", "place", lambda s: s.index.place.take(s.candidates) / s.index.places),
    _learner("series", "last place", lambda s: s.recent_places[:, 0] / s.index.places),
    _learner("series", "latest place", lambda s: s.recent_places.max(axis=1) / s.index.places),
    _learner("series", "stride", lambda s: abs(s.recent_places[:, 0] - s.recent_places[:, 1])),
    _learner("history", "length", lambda s: s.learners.lengths),
    _learner("history", "is new", lambda s: s.recent[:, 0] == 0),
    _learner("history", "is short", lambda s: s.recent[:, 1] == 0),
    _learner("history", "last takers", lambda s: s.index.popularity[s.recent[:, 0]]),
    _learner("timing", "last gap", lambda s: s.minutes_before_last[:, 1]),
    _learner("timing", "sitting", _sitting),
)
