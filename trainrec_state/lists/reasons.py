"""Choosing for each entry a reason that the counts bear out."""

from typing import Any

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import BIGRAM, INVERSE, MIN_CROWD, SKIPPED
from trainrec_state.counts.kernels import find_cell, find_row
from trainrec_state.facts.histories import Histories
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.rules.entries import BASIS, SOURCE, TRAINING, RuleBasis
from trainrec_state.store.state import State

# The least shares worth quoting, and how many times the usual rate a share must be.
_NEXT_PERCENT, _ALSO_PERCENT, _LIFT = 10, 10, 1.5
_NEXT_LIFT = 3
_TRENDING_WEEKS = 4

_phrase = list(PHRASES).index
_NONE, _IN_GROUP, _POPULAR, _TRENDING = map(
    _phrase, ("unexplained", "in_group", "popular", "trending")
)
_NEXT_SHARE, _NEXT_MOST, _NEXT_COUNT = map(_phrase, ("next_share", "next_most", "next_count"))
_ALSO_SHARE, _ALSO_MOST = map(_phrase, ("also_share", "also_most"))
_PROJECT_GROUP, _SAME_GROUP, _SIMILAR = map(_phrase, ("project_group", "same_group", "similar"))
_NEW_SIMILAR, _NEW_FOR_PROJECT = map(_phrase, ("new_similar", "new_for_project"))
# For each crowd that a learner is in: most of it, and some of it.
_OF_CROWDS = np.array(
    [
        [_phrase(f"{who}_of_{kind}") for who in ("most", "some")]
        for kind in ("team", "role", "circle")
    ]
)
_OF_RULES = np.array([_phrase(basis.name.lower()) for basis in RuleBasis])
_FIRST_RULE = int(min(RuleBasis))

_BY_NEXT, _BY_TOGETHER = int(Evidence.NEXT), int(Evidence.TOGETHER)
_BY_TEAM, _BY_ROLE, _BY_CIRCLE = int(Evidence.TEAM), int(Evidence.ROLE), int(Evidence.CIRCLE)
_BY_PROJECT_GROUP, _BY_SAME_GROUP = int(Evidence.PROJECT_GROUP), int(Evidence.SAME_GROUP)
_BY_SIMILAR, _BY_NEW = int(Evidence.SIMILAR), int(Evidence.NEW)
_BY_TRENDING, _BY_POPULAR = int(Evidence.TRENDING), int(Evidence.POPULAR)
# Where an entry's own evidence is too thin to quote, the first of these that holds.
_OTHER_EVIDENCE = np.array(
    [_BY_NEXT, _BY_SAME_GROUP, _BY_TEAM, _BY_TOGETHER, _BY_TRENDING, _BY_POPULAR]
)
# The places of the tables that `explain` passes. Each crowd has its completions, and then its size.
_TAKERS, _PAIRS, _WEEKLY, _CROWDS = np.arange(4)
# Typed, or Numba would compile `_count` once for each literal.
_NO_KEY, _ONLY, _BIGRAM, _SKIPPED, _INVERSE = np.array([0, 0, BIGRAM, SKIPPED, INVERSE])

_Tables = tuple[tuple[Ints, ...], tuple[Ints, ...]]


def explain(state: State, entries: Ints, learners: Histories) -> Ints:
    """Three arrays like the learners' lists: each entry's place in `PHRASES`, its figure, and the
    source that it cites."""
    last, weeks = learners.last(), learners.times(state.clock) // tables.WEEK
    project, role = learners.current_project, learners.current_role
    sources = entries[..., SOURCE]
    # With the rows that are read, for a table that is not in memory whole.
    wanted = {
        tables.POPULARITY: None,
        tables.PAIRS: lambda: np.concatenate((last, sources, entries[..., TRAINING]), axis=None),
        tables.WEEKLY: lambda: np.concatenate((weeks, weeks + 1 - _TRENDING_WEEKS)),
        tables.TEAM: lambda: project,
        tables.TEAM_SIZE: None,
        tables.ROLE: lambda: role,
        tables.ROLE_SIZE: None,
        tables.CIRCLE: lambda: sources[entries[..., BASIS] == _BY_CIRCLE],
        tables.CIRCLE_SIZE: None,
    }
    counts = ((state.counts[one], keys) for one, keys in wanted.items())
    arrays = (table.arrays(keys() if keys and table.is_partial else None) for table, keys in counts)
    rows, arenas = zip(*arrays, strict=True)
    found = np.zeros((3, *entries.shape[:2]), np.int64)
    people = np.array((last, project, role, weeks), np.int64)
    _explain((rows, arenas), state.columns.group, people, entries, found)
    return found


@inner
def _explain(counts: _Tables, group: Ints, people: Ints, entries: Ints, found: Ints) -> None:
    completions, most = 0, 1
    for takers in counts[1][_TAKERS][:, 1]:
        completions, most = completions + takers, max(most, takers)
    totals = max(completions, 1), most
    for entry in range(found[0].size):
        owner, place = divmod(entry, entries.shape[1])
        training = entries[owner, place, TRAINING]
        if not training:
            continue
        evidence, source = entries[owner, place, BASIS], entries[owner, place, SOURCE]
        phrase, figure = _NONE, 0
        if evidence >= _FIRST_RULE:
            phrase = _OF_RULES[evidence - _FIRST_RULE]
        # A step of a path cites the step before it, which the learner has yet to take.
        cites_own = evidence in (_BY_NEXT, _BY_TOGETHER, _BY_SAME_GROUP)
        for attempt in range(1 + len(_OTHER_EVIDENCE) if phrase == _NONE else 0):
            if attempt:
                evidence = _OTHER_EVIDENCE[attempt - 1]
                source = source if cites_own else people[0, owner]
            if evidence in (_BY_NEXT, _BY_TOGETHER):
                phrase, figure = _by_pairs(counts, totals, evidence, training, source)
            elif evidence in (_BY_TEAM, _BY_ROLE, _BY_CIRCLE):
                crowd = 0 if evidence == _BY_TEAM else 1 if evidence == _BY_ROLE else 2
                key, table = source if crowd == 2 else people[1 + crowd, owner], _CROWDS + 2 * crowd
                figure = _count(counts, table, key, training, _ONLY)
                is_most = figure >= _count(counts, table + 1, _NO_KEY, key, _ONLY) - 1
                phrase = _OF_CROWDS[crowd, 0 if is_most else 1] if figure >= MIN_CROWD else _NONE
            elif evidence == _BY_TRENDING:
                figure = 0
                for back in range(_TRENDING_WEEKS):
                    figure += _count(counts, _WEEKLY, people[3, owner] - back, training, _ONLY)
                phrase = _TRENDING if figure >= MIN_CROWD else _NONE
            elif evidence == _BY_POPULAR:
                figure = _count(counts, _TAKERS, _NO_KEY, training, _ONLY)
                phrase = _POPULAR if figure >= MIN_CROWD else _NONE
            elif (
                evidence in (_BY_SAME_GROUP, _BY_SIMILAR)
                and group[source]
                and group[source] == group[training]
            ):
                phrase = _SAME_GROUP
            elif evidence == _BY_SIMILAR and source:
                phrase = _SIMILAR
            elif evidence == _BY_NEW:
                phrase = _NEW_SIMILAR if source else _NEW_FOR_PROJECT
            elif evidence == _BY_PROJECT_GROUP:
                phrase = _PROJECT_GROUP
            if phrase != _NONE:
                break
        if phrase == _NONE and group[training]:
            phrase = _IN_GROUP
        found[0, owner, place], found[1, owner, place] = phrase, figure
        found[2, owner, place] = source


@inner
def _by_pairs(
    counts: _Tables, totals: tuple[int, int], evidence: int, training: int, source: int
) -> tuple[int, int]:
    """`totals` are all completions, and those of the most taken training."""
    count = _count(counts, _PAIRS, source, training, _BIGRAM)
    if evidence == _BY_TOGETHER:
        count += _count(counts, _PAIRS, source, training, _SKIPPED)
        count += _count(counts, _PAIRS, source, training, _INVERSE)
        count += _count(counts, _PAIRS, training, source, _SKIPPED)
    if count < MIN_CROWD:
        return _NONE, 0
    crowd = max(_count(counts, _TAKERS, _NO_KEY, source, _ONLY), 1)
    if count >= crowd - 1:
        return _NEXT_MOST if evidence == _BY_NEXT else _ALSO_MOST, 0
    takers = _count(counts, _TAKERS, _NO_KEY, training, _ONLY)
    if evidence == _BY_TOGETHER:
        percent = 100 * count // crowd
        # What everyone takes, such as a mandatory course, says nothing about what else they take.
        least = min(max(_LIFT * 100 * takers / totals[1], _ALSO_PERCENT), 60)
        return _ALSO_SHARE if percent >= least else _NONE, percent
    percent = (200 * count + crowd) // (2 * crowd)
    if percent >= _NEXT_PERCENT:
        return _NEXT_SHARE, percent
    return _NEXT_COUNT if count >= _NEXT_LIFT * takers / totals[0] * crowd else _NONE, count


@inner
def _count(counts: _Tables, table: Any, first: int, item: int, counter: int) -> int:
    rows, arena = counts[0][table], counts[1][table]
    return np.int64(
        arena[find_cell(rows, arena, find_row(rows, first, _NO_KEY), item), 1 + counter]
    )  # type: ignore[return-value]
