"""Reasons that a learner can read, and that the counts bear out."""

from typing import NamedTuple

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.counts import Counts
from trainrec_state.counts.definitions import MIN_CROWD
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules.entries import BASIS, SOURCE, TRAINING, RuleBasis

# The keys are the kinds of a `Basis`. Each part in braces but the figure comes from its `about`.
PHRASES = {
    "unexplained": "From the training catalogue",
    "popular": "{figure:,} colleagues have finished this",
    "after": "Suggested after {training}",
    "next_share": "{figure}% of those who finished {training} took this next",
    "next_count": "{figure:,} people who finished {training} took this next",
    # The table misses pairs that lie far apart in a long history, so its figure is a lower bound.
    "also_share": "At least {figure}% of those who finished {training} also took this",
    "also_count": "At least {figure:,} people who finished {training} also took this",
    "for_team": "Suggested for your project",
    "most_of_team": "Popular on your project",
    "some_of_team": "{figure:,} people on your project have finished this",
    "for_role": "Suggested for your role",
    "most_of_role": "Popular in your role",
    "some_of_role": "{figure:,} people in your role have finished this",
    "project_group": "Your project works with {group}",
    "same_group": "More on {group}, like {training}",
    "series": "Close to {training} in the catalogue",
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
    "step_back": "Goes back to {skill}, after a failed question",
    "check": "Checks your progress in {skill}",
    "peer_path": "On the path that gained most among learners who started near your level",
}
_NUMBERS = {kind: number for number, kind in enumerate(PHRASES)}
_NEEDS_NO_COUNTS: dict[int, str] = {
    basis: basis.name.lower()
    for basis in (Evidence.PROJECT_GROUP, Evidence.SAME_GROUP, Evidence.SERIES, *RuleBasis)
}


class Reasons(NamedTuple):
    """For each entry, its phrase's place in `PHRASES`, and its figure."""

    phrases: Ints
    counts: Ints


def explain(counts: Counts, entries: Ints, project: Ints, role: Ints) -> Reasons:
    """`entries` has a line for each entry, and the last two are those of its learner."""
    reasons = Reasons(np.zeros(len(entries), np.int64), np.zeros(len(entries), np.int64))
    bases = entries[:, BASIS]
    for basis in np.flatnonzero(np.bincount(bases)).tolist():
        which = np.flatnonzero(bases == basis)
        training, source = entries[which, TRAINING], entries[which, SOURCE]
        if basis in _NEEDS_NO_COUNTS:
            reasons.phrases[which] = _NUMBERS[_NEEDS_NO_COUNTS[basis]]
            continue
        if basis in (Evidence.NEXT, Evidence.TOGETHER):
            found = _after(counts, basis == Evidence.NEXT, training, source)
        elif basis == Evidence.TEAM:
            count = counts[tables.TEAM].get(training, project[which])[:, 0]
            crowd = counts[tables.TEAM_SIZE].get(project[which])[:, 0]
            found = _among(count, crowd, "for_team", "most_of_team", "some_of_team")
        elif basis == Evidence.ROLE:
            count = counts[tables.ROLE].get(training, role[which])[:, 0]
            crowd = counts[tables.ROLE_SIZE].get(role[which])[:, 0]
            found = _among(count, crowd, "for_role", "most_of_role", "some_of_role")
        else:
            count = counts[tables.POPULARITY].get(training)[:, 0]
            found = Reasons(_first("popular", (count < MIN_CROWD, "unexplained")), count)
        reasons.phrases[which], reasons.counts[which] = found
    return reasons


def _after(counts: Counts, came_next: bool, training: Ints, source: Ints) -> Reasons:
    crowd = np.maximum(counts[tables.POPULARITY].get(source)[:, 0], 1).astype(np.int64)
    if came_next:
        count = counts[tables.PAIRS].get(training, source)[:, tables.BIGRAM].astype(np.int64)
        percent = np.rint(100 * count / crowd).astype(np.int64)
        as_share, as_count = "next_share", "next_count"
    else:
        count = counts[tables.TOGETHER].get(training, source).sum(axis=1)
        percent = 100 * count // crowd
        as_share, as_count = "also_share", "also_count"
    is_rare = 100 * count < crowd
    phrases = _first(as_share, (count < MIN_CROWD, "after"), (is_rare, as_count))
    return Reasons(phrases, np.where(is_rare, count, percent))


def _among(count: Ints, crowd: Ints, for_them: str, most: str, some: str) -> Reasons:
    phrases = _first(
        some,
        # In a circle this small, even naming it would say what one or two people have done.
        ((count < MIN_CROWD) & (crowd <= MIN_CROWD), "unexplained"),
        (count < MIN_CROWD, for_them),
        # A figure that covers everyone else would tell on each of them.
        (count >= crowd - 1, most),
    )
    return Reasons(phrases, count)


def _first(otherwise: str, *cases: tuple[Flags, str]) -> Ints:
    phrases = np.full(len(cases[0][0]), _NUMBERS[otherwise])
    for holds, phrase in reversed(cases):
        phrases[holds] = _NUMBERS[phrase]
    return phrases
