"""Reasons that a learner can read, and that the counts bear out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.definitions import MIN_CROWD, Definition
from trainrec_state.facts.histories import Histories
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.rules.entries import BASIS, SOURCE, TRAINING, RuleBasis
from trainrec_state.store.state import State

# The keys are the kinds of a `Basis`. Each part in braces but the figure comes from its `about`.
PHRASES = {
    "unexplained": "Also open to you",
    "in_group": "A training on {group}",
    "popular": "{figure} colleagues have finished this",
    "trending": "{figure} colleagues finished this in the last few weeks",
    "next_share": "{figure}% of those who finished {training} took this next",
    # A figure that covers everyone else would tell on each of them, so "most" stands for it.
    "next_most": "Most who finished {training} took this next",
    "next_count": "{figure} people took this right after {training}",
    # The table misses pairs that lie over two steps apart, so its figure is a lower bound.
    "also_share": "At least {figure}% of those who finished {training} also took this",
    "also_most": "Most who finished {training} also took this",
    "most_of_team": "Popular on your project",
    "some_of_team": "{figure} people on your project have finished this",
    "most_of_role": "Popular in your role",
    "some_of_role": "{figure} people in your role have finished this",
    "most_of_circle": "Popular with people who share your {trait}",
    "some_of_circle": "{figure} people who share your {trait} have finished this",
    "project_group": "Your project works with {group}",
    "same_group": "More on {group}, like {training}",
    "similar": "Related to {training}",
    "new_similar": "New, and related to {training}",
    "new_for_project": "New on {group}, which your project works with",
    "mandatory": "Your project requires it",
    "prerequisite": "You need this before {training}",
    "renewal": "Your completion ran out on {day}",
    "renew_by": "This is required, and your completion runs out on {day}",
    "required_by": "This is required of you by {day}",
    "required": "This is required of you",
    "promotion": "Your learning team is promoting this",
    "carry_on": "Carry on with this: you have started it",
    "carry_on_required": "Carry on with this: you have started it, and it is required",
    "gap": "Narrows your gap in {skill}",
    "goal": "Towards your goal: narrows your gap in {skill}",
    "step_back": "Goes back to {skill}, after a failed question",
    "check": "Checks your progress in {skill}",
    "peer_path": "On the path that gained most among learners who started near your level",
}
_NUMBERS = {kind: number for number, kind in enumerate(PHRASES)}
_NONE = _NUMBERS["unexplained"]
# The least shares worth quoting, and how many times the usual rate a share must be.
_NEXT_PERCENT, _ALSO_PERCENT, _LIFT = 10, 10, 1.5
_NEXT_LIFT = 3
_TRENDING_WEEKS = 4


class Subjects(NamedTuple):
    """Each entry's training and source, and its learner's last training, project, role and time."""

    training: Ints
    source: Ints
    last: Ints
    project: Ints
    role: Ints
    now: Ints

    def select(self, which: Ints) -> "Subjects":
        return Subjects(*(values[which] for values in self))


class Reasons(NamedTuple):
    """For each entry, its phrase's place in `PHRASES`, its figure, and the source that it cites."""

    phrases: Ints
    figures: Ints
    sources: Ints


_Found = tuple[Ints, Ints | int]
_Reason = Callable[[State, Subjects], _Found]


def explain(state: State, entries: Ints, learners: Histories, owners: Ints) -> Reasons:
    """An entry whose own evidence is too thin to quote gets the best other reason that holds."""
    own = (
        learners.last(),
        learners.current_project,
        learners.current_role,
        learners.times(state.clock),
    )
    subjects = Subjects(entries[:, TRAINING], entries[:, SOURCE], *(one[owners] for one in own))
    phrases, figures = np.zeros((2, len(entries)), np.int64)
    reasons = Reasons(phrases, figures, subjects.source.copy())

    def attempt(reason: _Reason, which: Ints) -> None:
        reasons.phrases[which], reasons.figures[which] = reason(state, subjects.select(which))
        reasons.sources[which] = subjects.source[which]

    bases = entries[:, BASIS]
    for basis in np.flatnonzero(np.bincount(bases)).tolist():
        if basis in _OF_EVIDENCE:
            attempt(_OF_EVIDENCE[basis], np.flatnonzero(bases == basis))
        else:
            reasons.phrases[bases == basis] = _NUMBERS[RuleBasis(basis).name.lower()]
    # A step of a path cites the step before it, which the learner has yet to take.
    cites_own = np.isin(bases, (Evidence.NEXT, Evidence.TOGETHER, Evidence.SAME_GROUP))
    subjects = subjects._replace(source=np.where(cites_own, subjects.source, subjects.last))
    for reason in (_next, _same_group, _team, _also, _trending, _popular, _in_group):
        if len(waiting := np.flatnonzero(reasons.phrases == _NONE)):
            attempt(reason, waiting)
    return reasons


def _next(state: State, s: Subjects) -> _Found:
    count = state.counts[tables.PAIRS].get(s.training, s.source)[:, tables.BIGRAM].astype(np.int64)
    crowd, percent = _share_of_takers(state, s.source, count + 0.005 * _takers(state, s.source))
    is_telling = percent >= _NEXT_PERCENT
    usual = _takers(state, s.training) / max(_all_takers(state).sum(), 1)
    phrases = _first(
        (count < MIN_CROWD, "unexplained"),
        (count >= crowd - 1, "next_most"),
        (is_telling, "next_share"),
        (count >= _NEXT_LIFT * usual * crowd, "next_count"),
    )
    return phrases, np.where(is_telling, percent, count)


def _also(state: State, s: Subjects) -> _Found:
    pairs = state.counts[tables.PAIRS]
    count = pairs.get(s.training, s.source)[:, : 1 + tables.INVERSE].sum(axis=1)
    count += pairs.get(s.source, s.training)[:, tables.SKIPPED]
    crowd, percent = _share_of_takers(state, s.source, count)
    # What everyone takes, such as a mandatory course, says nothing about what else they take.
    usual = 100 * _takers(state, s.training) / max(_all_takers(state).max(initial=0), 1)
    phrases = _first(
        (count < MIN_CROWD, "unexplained"),
        (count >= crowd - 1, "also_most"),
        (percent >= np.clip(_LIFT * usual, _ALSO_PERCENT, 60), "also_share"),
    )
    return phrases, percent


def _among(kind: str, table: Definition, sizes: Definition, key: str) -> _Reason:
    def reason(state: State, s: Subjects) -> _Found:
        count = state.counts[table].get(s.training, getattr(s, key))[:, 0]
        crowd = state.counts[sizes].get(getattr(s, key))[:, 0]
        phrases = _first(
            (count < MIN_CROWD, "unexplained"),
            (count >= crowd - 1, f"most_of_{kind}"),
            (count > 0, f"some_of_{kind}"),
        )
        return phrases, count

    return reason


_team = _among("team", tables.TEAM, tables.TEAM_SIZE, "project")


def _trending(state: State, s: Subjects) -> _Found:
    weekly, week = state.counts[tables.WEEKLY], s.now // tables.WEEK
    count = np.sum(
        [weekly.get(s.training, week - back)[:, 0] for back in range(_TRENDING_WEEKS)], 0
    )
    return _first((count >= MIN_CROWD, "trending")), count


def _popular(state: State, s: Subjects) -> _Found:
    count = _takers(state, s.training)
    return _first((count >= MIN_CROWD, "popular")), count


def _same_group(state: State, s: Subjects) -> _Found:
    group = state.columns.group
    return _first(
        ((group[s.training] == group[s.source]) & (group[s.source] != 0), "same_group")
    ), 0


def _similar(state: State, s: Subjects) -> _Found:
    phrases, _ = _same_group(state, s)
    return np.where(phrases, phrases, _NUMBERS["similar"] * (s.source != 0)), 0


def _new(_: State, s: Subjects) -> _Found:
    return _first((s.source != 0, "new_similar"), (s.source == 0, "new_for_project")), 0


def _in_group(state: State, s: Subjects) -> _Found:
    return _first((state.columns.group[s.training] != 0, "in_group")), 0


_OF_EVIDENCE: dict[int, _Reason] = {
    Evidence.NEXT: _next,
    Evidence.TOGETHER: _also,
    Evidence.TEAM: _team,
    Evidence.ROLE: _among("role", tables.ROLE, tables.ROLE_SIZE, "role"),
    Evidence.CIRCLE: _among("circle", tables.CIRCLE, tables.CIRCLE_SIZE, "source"),
    Evidence.PROJECT_GROUP: lambda _, s: (_first((s.training != 0, "project_group")), 0),
    Evidence.SAME_GROUP: _same_group,
    Evidence.SIMILAR: _similar,
    Evidence.NEW: _new,
    Evidence.TRENDING: _trending,
    Evidence.POPULAR: _popular,
}


def _takers(state: State, trainings: Ints) -> Ints:
    return state.counts[tables.POPULARITY].get(trainings)[:, 0].astype(np.int64)


def _all_takers(state: State) -> Ints:
    """In no order, and with zeros between."""
    return state.counts[tables.POPULARITY].arena[:, 1]


def _share_of_takers(state: State, source: Ints, count: Ints | Floats) -> tuple[Ints, Ints]:
    crowd = np.maximum(_takers(state, source), 1)
    return crowd, (100 * count // crowd).astype(np.int64)


def _first(*cases: tuple[Flags, str]) -> Ints:
    """For each entry, the phrase of the first case that holds."""
    phrases = np.full(len(cases[0][0]), _NONE)
    for holds, phrase in reversed(cases):
        phrases[holds] = _NUMBERS[phrase]
    return phrases
