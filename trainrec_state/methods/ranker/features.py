"""What the network is told about each candidate, and about the learner."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import PAIRS, PAIRS_LATELY
from trainrec_state.facts.fact import DAY
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker import kernels as k
from trainrec_state.methods.ranker.catalog_index import ALIKE, PARTS, TRENDING, Listing, Trait
from trainrec_state.methods.ranker.kernels import OF_OPEN, OF_TAKERS, SHARE
from trainrec_state.methods.ranker.layout import Feature, Rows, Taste, Term
from trainrec_state.methods.ranker.leaders import Reading
from trainrec_state.methods.ranker.situation import (
    ALIKE_LOOKBACK,
    CIRCLES,
    DAYS_AWAY,
    LAST_GROUP,
    PERIODS,
    PROJECT,
    RECENT,
    ROLE,
    THIS_WEEK,
    WANTED_GROUPS,
    Situation,
)
from trainrec_state.numeric.arrays import Floats, Ints

Blend = tuple[float, float]
_LAST = RECENT[0]
_OF_TAKERS = Term(PAIRS, weight=SHARE, how=OF_TAKERS)

READINGS: dict[Rows, Reading] = {
    tables.POPULARITY: Reading(24, 24),
    tables.WEEKLY: Reading(16, 64),
    PAIRS: Reading(20, 96, (4, 2, 1)),
    PAIRS_LATELY: Reading(12, 32, (2, 1, 0)),
    tables.COUPLES: Reading(12, 32),
    tables.TEAM: Reading(24, 64),
    tables.IN_PROJECT: Reading(24, 64),
    tables.ROLE: Reading(16, 96),
    tables.CIRCLE: Reading(16, 32),
    Listing.TAKERS_IN_GROUP: Reading(10, 10),
    Listing.ALIKE: Reading(ALIKE, ALIKE),
    Listing.MANDATORY: Reading(8, 8),
    Listing.TRENDING: Reading(TRENDING, TRENDING),
}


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
    share = replace(term, weight=SHARE, how=OF_OPEN, votes=0, cites=False)
    return [
        Feature(group, f"{name} count", [term], evidence),
        Feature(group, f"{name} share", [share], evidence, blend),
    ]


def _older_pairs(name: str, counter: int, blend: Blend, votes: float = 0) -> Feature:
    term = replace(_OF_TAKERS, counter=counter, votes=votes)
    return Feature("older pairs", name, _over(RECENT[1:6], term, 0.75), Evidence.TOGETHER, blend)


def _trend(trait: Trait, blend: Blend, *more: Term) -> Feature:
    return Feature("trends", trait.name.lower(), [Term(trait), *more], Evidence.TRENDING, blend)


def _sitting(s: Situation) -> Ints:
    """How many trainings were finished in the hour up to the last."""
    count: Ints = ((s.minutes_before_last < 60) & (s.recent != 0)).sum(axis=0)
    return count


def _takes_the_young(s: Situation) -> Floats:
    age = s.trait(Trait.AGE, s.recent)
    # An age is known only within the trends' horizon.
    return s.habit((age > 0) & (age - s.days_ago < 21) & (s.days_ago < 200))


def _takes_the_popular(s: Situation) -> Floats:
    _, doublings = np.frexp(1 + 10 * s.trait(Trait.SHARE, s.recent))
    return s.habit(doublings)


def _keeps_to_series(s: Situation) -> Floats:
    strides = s.recent_places[:-1] - s.recent_places[1:]
    return s.habit((strides == 1) | (strides == 2))


def _short_visits(s: Situation) -> Floats:
    return s.habit(s.minutes_before_last[1:] - s.minutes_before_last[:-1] > 60)


# Every two of the last four trainings, and of the last three in the other order too.
_COUPLES = [
    Term(tables.COUPLES, RECENT[first], RECENT[second], votes=0.1)
    for first, second in ((1, 0), (0, 1), (2, 0), (0, 2), (2, 1), (1, 2), (3, 0), (3, 1), (3, 2))
]
_FADING = 1, 0.7, 0.35
_NEXT_LATELY = _lately([Term(PAIRS_LATELY, _LAST, votes=0.15, away=4)], _FADING)
_SOON_LATELY = [
    *_lately([Term(PAIRS_LATELY, _LAST, counter=tables.SOON)], _FADING),
    *_lately(_over(RECENT[1:4], Term(PAIRS_LATELY, votes=0.05, away=4), 0.8), _FADING),
    *_lately(_over(RECENT[1:4], Term(PAIRS_LATELY, counter=tables.SOON), 0.8), _FADING),
]
_AGREEMENT = Term(PAIRS, counter=k.SCORE, weight=100, how=k.ROOT_OF_TAKERS, cites=True)
_IN_CIRCLE = Term(tables.CIRCLE, weight=SHARE / 2, how=OF_OPEN, votes=0.1, away=2, cites=True)
_GROUP_LEADERS = Term(Listing.TAKERS_IN_GROUP, LAST_GROUP, weight=0, votes=0.05)
_ALIKE = Term(Listing.ALIKE, weight=20 / PARTS, votes=0.05, cites=True)
_AROUND = Trait.SECOND_PREVIOUS, Trait.THIRD_PREVIOUS, Trait.SECOND_NEXT, Trait.THIRD_NEXT

FEATURES = (
    Feature("votes", "standing", [Term(Trait.STANDING)]),
    Feature("popularity", "takers", [Term(Trait.TAKERS)]),
    Feature(
        "popularity",
        "share",
        [Term(Trait.SHARE), Term(tables.POPULARITY, weight=0, votes=0.05, away=4)],
        Evidence.POPULAR,
        (0.05, 0.1),
    ),
    Feature("ends", "taken first", [Term(Trait.TAKEN_FIRST)]),
    Feature("ends", "taken last", [Term(Trait.TAKEN_LAST)]),
    *_row(
        "trends",
        "week",
        Term(tables.WEEKLY, THIS_WEEK, votes=0.1, away=4),
        Evidence.TRENDING,
        (0.1, 0.1),
    ),
    _trend(Trait.DAY, (0, 0.05), Term(Listing.TRENDING, weight=0, votes=0.1, away=15)),
    _trend(Trait.DAYS, (0.02, 0.15)),
    _trend(Trait.WEEKS, (0.02, 0.15)),
    _trend(Trait.MONTHS, (0.02, 0.1)),
    _trend(Trait.BEGUN_DAYS, (0, 0.1)),
    _trend(Trait.BEGUN_WEEKS, (0, 0.15)),
    Feature("trends", "age", [Term(Trait.AGE)]),
    Feature("trends", "came since", [Term(Trait.AGE, DAYS_AWAY, how=k.BELOW)]),
    *_row(
        "pairs",
        "bigram",
        Term(PAIRS, _LAST, votes=1.5, deep=True, cites=True),
        Evidence.NEXT,
        (1, 0.4),
    ),
    Feature("pairs", "skipped", [Term(PAIRS, _LAST, counter=tables.SKIPPED)]),
    Feature("pairs", "inverse", [Term(PAIRS, _LAST, counter=tables.INVERSE)]),
    Feature("pairs lately", "next", _NEXT_LATELY, Evidence.NEXT, (0.4, 0.3), doubt=2),
    Feature("pairs lately", "soon", _SOON_LATELY, Evidence.TOGETHER, (0.2, 0.3), doubt=5),
    _older_pairs("bigram", tables.BIGRAM, (0.25, 0.15), votes=0.5),
    _older_pairs("skipped", tables.SKIPPED, (0.25, 0.15)),
    _older_pairs("inverse", tables.INVERSE, (0.1, 0.05)),
    Feature("older pairs", "second bigram", [replace(_OF_TAKERS, first=RECENT[1])]),
    Feature(
        "older pairs",
        "second skipped",
        [replace(_OF_TAKERS, first=RECENT[1], counter=tables.SKIPPED)],
    ),
    Feature(
        "older pairs",
        "far",
        _over(RECENT[4:], replace(_OF_TAKERS, counter=k.SCORE, weight=SHARE / 10), 0.95),
    ),
    Feature("older pairs", "agreement", _over(RECENT, _AGREEMENT, 0.85), Evidence.TOGETHER),
    Feature("tastes", "last", Taste(0.3)),
    Feature("tastes", "recent", Taste(0.75)),
    Feature("tastes", "lasting", Taste(0.97)),
    Feature("couples", "last", _COUPLES[:2]),
    Feature("couples", "others", _COUPLES[2:]),
    Feature(
        "couples",
        "share",
        [replace(term, weight=SHARE / 10, how=OF_OPEN, votes=0) for term in _COUPLES],
        Evidence.NEXT,
        (0.3, 0.2),
    ),
    *_row("project", "team", Term(tables.TEAM, PROJECT, votes=0.3), Evidence.TEAM, (0.3, 0.4)),
    *_row(
        "project", "within", Term(tables.IN_PROJECT, PROJECT, votes=0.3), Evidence.TEAM, (0.3, 0.4)
    ),
    Feature(
        "project",
        "its group",
        [*_over(WANTED_GROUPS, Term(Trait.GROUP, how=k.IS)), *_over(WANTED_GROUPS, _GROUP_LEADERS)],
        Evidence.PROJECT_GROUP,
        (0.5, 4),
    ),
    Feature("project", "mandatory", [Term(Listing.MANDATORY, PROJECT, votes=1)]),
    Feature("project", "has one", lambda s: s.learners.current_project != 0),
    Feature("project", "just joined", lambda s: s.just_joined),
    Feature("project", "trainings in it", lambda s: s.in_project.sum(axis=0)),
    *_row("role", "role", Term(tables.ROLE, ROLE, votes=0.1), Evidence.ROLE, (0.1, 0.6)),
    Feature("profile", "share", _over(CIRCLES, _IN_CIRCLE, 0.8), Evidence.CIRCLE, (0.1, 0.8)),
    Feature("groups", "last", [Term(Trait.GROUP, _LAST, how=k.SAME), _GROUP_LEADERS]),
    Feature(
        "groups",
        "recent",
        _over(RECENT, Term(Trait.GROUP, how=k.SAME, cites=True), 0.85),
        Evidence.SAME_GROUP,
        (0.3, 0.3),
    ),
    Feature(
        "texts", "alike", _over(RECENT[:ALIKE_LOOKBACK], _ALIKE, 0.4), Evidence.SIMILAR, (0.5, 0.3)
    ),
    Feature("channels", "last", [Term(Trait.CHANNEL, _LAST, how=k.SAME)]),
    Feature("prerequisites", "has one", [Term(Trait.HAS_PREREQUISITE)]),
    Feature("prerequisites", "last", [Term(Trait.PREREQUISITE, _LAST, how=k.IS)]),
    Feature("prerequisites", "done", [Term(Trait.PREREQUISITE, how=k.COMPLETED)]),
    Feature("series", "ahead", [Term(Trait.PLACE, _LAST, how=k.AHEAD)], blend=(0.2, 0.2)),
    Feature("series", "behind", [Term(Trait.PLACE, _LAST, how=k.BEHIND)]),
    Feature("series", "distance", [Term(Trait.PLACE, _LAST, how=k.APART)]),
    Feature("series", "place", [Term(Trait.SHARE_OF_PLACES)]),
    Feature("series", "follows one done", [Term(Trait.PREVIOUS, how=k.COMPLETED)]),
    Feature("series", "precedes one done", [Term(Trait.NEXT, how=k.COMPLETED)]),
    Feature("series", "done around", [Term(one, how=k.COMPLETED) for one in _AROUND]),
    Feature("series", "last place", lambda s: s.recent_places[0] / s.index.places),
    Feature("series", "latest place", lambda s: s.recent_places.max(axis=0) / s.index.places),
    Feature("series", "stride", lambda s: abs(s.recent_places[0] - s.recent_places[1])),
    Feature("history", "length", lambda s: s.learners.lengths),
    Feature("history", "is new", lambda s: s.is_new),
    Feature("history", "is short", lambda s: s.recent[1] == 0),
    Feature("history", "last takers", lambda s: s.trait(Trait.TAKERS, s.recent[0])),
    Feature("habits", "takes the young", _takes_the_young),
    Feature("habits", "takes the popular", _takes_the_popular),
    Feature("habits", "visits", Situation.visits),
    Feature("habits", "this month", lambda s: s.steps_within(30 * DAY)),
    Feature("habits", "keeps to series", _keeps_to_series),
    Feature("habits", "short visits", _short_visits),
    Feature("habits", "last trend", lambda s: s.trait(Trait.WEEKS, s.recent[0])),
    Feature("timing", "last gap", lambda s: s.minutes_before_last[1]),
    Feature("timing", "sitting", _sitting),
    Feature("timing", "recent span", lambda s: s.minutes_before_last.max(axis=0) / (24 * 60)),
    Feature("absence", "hours", lambda s: 24 * s.days_away),
    # The last two are the network's gates.
    Feature("absence", "is away", lambda s: s.is_away * 1.7),
    Feature("absence", "weeks", lambda s: np.sqrt(s.days_away / 14)),
)
