"""What the network is told about each candidate, and about the learner."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import AFTER, BEFORE, PAIRS, PAIRS_LATELY, TOGETHER
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker.inputs import SHARE
from trainrec_state.methods.ranker.kernels import OF_OPEN, OF_TAKERS
from trainrec_state.methods.ranker.layout import Feature, Label, Term
from trainrec_state.methods.ranker.situation import (
    CIRCLES,
    LAST_CHANNEL,
    PERIODS,
    PROJECT,
    RECENT,
    RECENT_GROUPS,
    ROLE,
    THIS_WEEK,
    WANTED_GROUPS,
    WANTED_TRAININGS,
    Situation,
)
from trainrec_state.methods.ranker.trends import Trend
from trainrec_state.numeric.arrays import Floats, Ints

Blend = tuple[float, float]
_LAST = RECENT[0]


def _over(columns: Sequence[int], term: Term, decay: float = 1.0) -> list[Term]:
    """A term for each of some first keys, with a weight and votes that fade."""
    return [
        replace(term, first=key, weight=term.weight * decay**back, votes=term.votes * decay**back)
        for back, key in enumerate(columns)
    ]


def _lately(terms: Sequence[Term], weights: Sequence[float]) -> list[Term]:
    """Each term for this period and some earlier ones."""
    return [
        replace(term, second=key, weight=term.weight * weight, votes=term.votes * weight)
        for term in terms
        for key, weight in zip(PERIODS, weights, strict=False)
    ]


def _row(group: str, name: str, term: Term, evidence: Evidence, blend: Blend) -> list[Feature]:
    """One row's count, and that count as a share of what the learner has not completed."""
    share = replace(term, weight=SHARE, scale=OF_OPEN, votes=0)
    return [
        Feature(group, f"{name} count", [term], evidence),
        Feature(group, f"{name} share", [share], evidence, blend),
    ]


def _older_pairs(name: str, counter: int, blend: Blend, votes: float = 0) -> Feature:
    term = Term(PAIRS, counter=counter, weight=SHARE, scale=OF_TAKERS, votes=votes)
    return Feature("older pairs", name, _over(RECENT[1:6], term, 0.75), Evidence.TOGETHER, blend)


def _together(name: str, decay: float, weight: float, blend: Blend = (0, 0)) -> list[Feature]:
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


def _trend(trend: Trend, blend: Blend) -> Feature:
    def share(s: Situation) -> Floats:
        return s.trends[:, trend] * (SHARE / s.trend_totals[:, trend, None])

    return Feature("trends", trend.name.lower(), share, Evidence.TRENDING, blend)


def _learner(group: str, name: str, value: Callable[[Situation], ArrayLike]) -> Feature:
    return Feature(group, name, value, shared=True)


def _nearness(places_ahead: Floats) -> Floats:
    nearness: Floats = 8 * (places_ahead > 0).astype(np.float32) / np.maximum(places_ahead, 1)
    return nearness


def _sitting(s: Situation) -> Ints:
    """How many trainings were finished in the hour up to the last."""
    count: Ints = ((s.minutes_before_last < 60) & (s.recent != 0)).sum(axis=1)
    return count


def _takes_the_young(s: Situation) -> Floats:
    age = s.recent_trends[:, Trend.AGE]
    # An age is known only within the trends' horizon.
    return s.habit((age > 0) & (age - s.days_ago < 21) & (s.days_ago < 200))


_TAKERS = Term(tables.POPULARITY)
_FOLLOWED = Term(tables.ENDS, counter=tables.FOLLOWED, weight=-1)
# Every two of the last four trainings, and of the last three in the other order too.
_COUPLES = [
    Term(tables.COUPLES, RECENT[first], RECENT[second], votes=0.05)
    for first, second in ((1, 0), (0, 1), (2, 0), (0, 2), (2, 1), (1, 2), (3, 0), (3, 1), (3, 2))
]

_FADING = 1, 0.7, 0.35, 0.18
_NEXT_LATELY = _lately([Term(PAIRS_LATELY, _LAST, votes=0.3, away=2)], _FADING)
_SOON_LATELY = [
    *_lately([Term(PAIRS_LATELY, _LAST, counter=tables.SOON)], _FADING),
    *_lately(_over(RECENT[1:4], Term(PAIRS_LATELY, votes=0.1, away=2), 0.8), _FADING[:3]),
    *_lately(_over(RECENT[1:4], Term(PAIRS_LATELY, counter=tables.SOON), 0.8), _FADING[:3]),
]
_IN_CIRCLE = Term(tables.CIRCLE, weight=SHARE / 2, scale=OF_OPEN, votes=0.1, away=2)

FEATURES = (
    Feature("popularity", "takers", [_TAKERS]),
    Feature(
        "popularity",
        "share",
        [Term(tables.POPULARITY, weight=SHARE, scale=OF_OPEN, votes=0.05, away=4)],
        Evidence.POPULAR,
        (0.05, 0.1),
    ),
    Feature("ends", "taken first", [Term(tables.ENDS, counter=tables.OPENED)]),
    Feature("ends", "taken last", [_TAKERS, _FOLLOWED]),
    *_row(
        "trends", "week", Term(tables.WEEKLY, THIS_WEEK, votes=0.2), Evidence.TRENDING, (0.1, 0.1)
    ),
    _trend(Trend.DAY, (0, 0.05)),
    _trend(Trend.DAYS, (0.02, 0.15)),
    _trend(Trend.WEEKS, (0.02, 0.15)),
    _trend(Trend.MONTHS, (0.02, 0.1)),
    _trend(Trend.BEGUN_DAYS, (0, 0.1)),
    _trend(Trend.BEGUN_WEEKS, (0, 0.15)),
    Feature("trends", "last month", lambda s: s.trends[:, Trend.LAST_MONTH], Evidence.TRENDING),
    Feature("trends", "age", lambda s: s.trends[:, Trend.AGE]),
    Feature("trends", "came since", lambda s: s.trends[:, Trend.AGE] < s.days_away[:, None]),
    *_row("pairs", "bigram", Term(PAIRS, _LAST, votes=1), Evidence.NEXT, (1, 0.4)),
    Feature("pairs", "skipped", [Term(PAIRS, _LAST, counter=tables.SKIPPED)], Evidence.TOGETHER),
    Feature("pairs", "inverse", [Term(PAIRS, _LAST, counter=tables.INVERSE)], Evidence.TOGETHER),
    Feature("pairs lately", "next", _NEXT_LATELY, Evidence.NEXT, (0.4, 0.3), doubt=2),
    Feature("pairs lately", "soon", _SOON_LATELY, Evidence.TOGETHER, (0.2, 0.3), doubt=5),
    _older_pairs("bigram", tables.BIGRAM, (0.25, 0.15), votes=0.5),
    _older_pairs("skipped", tables.SKIPPED, (0.25, 0.15)),
    _older_pairs("inverse", tables.INVERSE, (0.1, 0.05)),
    Feature("couples", "last", _COUPLES[:2], Evidence.TOGETHER),
    Feature("couples", "others", _COUPLES[2:], Evidence.TOGETHER),
    Feature(
        "couples",
        "share",
        [replace(term, weight=SHARE / 10, scale=OF_OPEN, votes=0) for term in _COUPLES],
        Evidence.TOGETHER,
        (0.3, 0.2),
    ),
    Feature("together", "last after", [Term(TOGETHER, _LAST, votes=0.6)], Evidence.TOGETHER),
    Feature("together", "last before", [Term(TOGETHER, _LAST, counter=BEFORE)], Evidence.TOGETHER),
    *_together("near share", 0.6, SHARE / 2, (0.15, 0.08)),
    *_together("far share", 0.92, SHARE / 6),
    *_row("project", "team", Term(tables.TEAM, PROJECT, votes=0.3), Evidence.TEAM, (0.3, 0.4)),
    *_row(
        "project", "within", Term(tables.IN_PROJECT, PROJECT, votes=0.3), Evidence.TEAM, (0.3, 0.4)
    ),
    Feature(
        "project",
        "lately",
        _lately([Term(tables.TEAM_LATELY, PROJECT, votes=0.1, away=2)], _FADING[:2]),
        Evidence.TEAM,
        (0.1, 0.3),
        doubt=10,
    ),
    Feature(
        "project",
        "its group",
        _over(WANTED_GROUPS, Term(Label.GROUP)),
        Evidence.PROJECT_GROUP,
        (0.5, 4),
    ),
    Feature("project", "mandatory", _over(WANTED_TRAININGS, Term(Label.ITSELF))),
    _learner("project", "has one", lambda s: s.learners.current_project != 0),
    _learner("project", "just joined", lambda s: s.just_joined),
    _learner("project", "trainings in it", lambda s: s.in_project.sum(axis=1)),
    *_row("role", "role", Term(tables.ROLE, ROLE, votes=0.1), Evidence.ROLE, (0.1, 0.6)),
    Feature(
        "profile",
        "share",
        _over(CIRCLES, _IN_CIRCLE, 0.8),
        Evidence.CIRCLE,
        (0.1, 0.8),
    ),
    Feature(
        "profile",
        "lately",
        _lately(_over(CIRCLES, replace(_IN_CIRCLE, table=tables.CIRCLE_LATELY), 0.8), _FADING[:2]),
        Evidence.CIRCLE,
        (0.05, 0.2),
    ),
    Feature("groups", "last", [Term(Label.GROUP, RECENT_GROUPS[0])], Evidence.SAME_GROUP),
    Feature("groups", "recent", _over(RECENT_GROUPS, Term(Label.GROUP), 0.85), Evidence.SAME_GROUP),
    Feature("texts", "last", lambda s: 20 * s.likeness[:, 0] ** 2, Evidence.SIMILAR, (0.5, 0.2)),
    Feature("texts", "recent", lambda s: 20 * s.likeness[:, 1] ** 2, Evidence.SIMILAR, (0.2, 0.2)),
    Feature("channels", "last", [Term(Label.CHANNEL, LAST_CHANNEL)]),
    Feature("prerequisites", "has one", lambda s: s.index.prerequisite.take(s.candidates) != 0),
    Feature("prerequisites", "last", [Term(Label.PREREQUISITE, _LAST)]),
    Feature("prerequisites", "recent", _over(RECENT, Term(Label.PREREQUISITE))),
    Feature("series", "ahead", lambda s: _nearness(s.places_ahead), blend=(0.2, 0.2)),
    Feature("series", "behind", lambda s: _nearness(-s.places_ahead)),
    Feature("series", "distance", lambda s: np.abs(s.places_ahead)),
    Feature("series", "place", lambda s: s.index.place.take(s.candidates) / s.index.places),
    Feature("series", "follows one done", lambda s: s.completed_beside[:, 0]),
    Feature("series", "precedes one done", lambda s: s.completed_beside[:, 1]),
    Feature("series", "done around", lambda s: s.completed_beside[:, 2]),
    _learner("series", "last place", lambda s: s.recent_places[:, 0] / s.index.places),
    _learner("series", "latest place", lambda s: s.recent_places.max(axis=1) / s.index.places),
    _learner("series", "stride", lambda s: abs(s.recent_places[:, 0] - s.recent_places[:, 1])),
    _learner("history", "length", lambda s: s.learners.lengths),
    _learner("history", "is new", lambda s: s.recent[:, 0] == 0),
    _learner("history", "is short", lambda s: s.recent[:, 1] == 0),
    _learner("history", "last takers", lambda s: s.index.popularity[s.recent[:, 0]]),
    _learner("habits", "takes the young", _takes_the_young),
    _learner(
        "habits",
        "keeps to series",
        lambda s: s.habit(np.isin(np.diff(s.recent_places, append=0), (-1, -2))),
    ),
    _learner(
        "habits", "short visits", lambda s: s.habit(np.diff(s.minutes_before_last, append=0) > 60)
    ),
    _learner(
        "habits",
        "last trend",
        lambda s: s.recent_trends[:, Trend.WEEKS, 0] * SHARE / s.trend_totals[:, Trend.WEEKS],
    ),
    _learner("timing", "last gap", lambda s: s.minutes_before_last[:, 1]),
    _learner("timing", "sitting", _sitting),
    _learner("timing", "recent span", lambda s: s.minutes_before_last.max(axis=1) / (24 * 60)),
    _learner("absence", "hours", lambda s: 24 * s.days_away),
    # The last two are the network's gates.
    _learner("absence", "is away", lambda s: s.is_away * 1.7),
    _learner("absence", "weeks", lambda s: np.sqrt(s.days_away / 14)),
)
