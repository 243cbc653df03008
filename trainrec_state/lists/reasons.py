"""Reasons that a learner can read, and that the counts bear out."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from trainrec_state.counts import definitions as tables
from trainrec_state.counts.counts import Counts
from trainrec_state.methods.protocol import Evidence
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.rules.entries import BASIS, SOURCE, TRAINING, RuleBasis

# A figure about fewer people than this could point at a colleague, so it is left unsaid.
MIN_CROWD = 3


class Phrase(Enum):
    """Each has at most one of {count}, {day} and {group}, and after it at most one {source}."""

    UNEXPLAINED = "From the training catalogue"
    POPULAR = "{count} colleagues have finished this"
    AFTER = "Suggested after {source}"
    NEXT_SHARE = "{count}% of those who finished {source} took this next"
    NEXT_COUNT = "{count} people who finished {source} took this next"
    # The table misses pairs that lie far apart in a long history, so its figure is a lower bound.
    ALSO_SHARE = "At least {count}% of those who finished {source} also took this"
    ALSO_COUNT = "At least {count} people who finished {source} also took this"
    FOR_TEAM = "Suggested for your project"
    MOST_OF_TEAM = "Popular on your project"
    SOME_OF_TEAM = "{count} people on your project have finished this"
    FOR_ROLE = "Suggested for your role"
    MOST_OF_ROLE = "Popular in your role"
    SOME_OF_ROLE = "{count} people in your role have finished this"
    PROJECT_GROUP = "Your project works with {group}"
    SAME_GROUP = "More on {group}, like {source}"
    SERIES = "Close to {source} in the catalogue"
    MANDATORY = "Your project requires it"
    PREREQUISITE = "You need this before {source}"
    RENEWAL = "Your completion ran out on {day}"


_NUMBERS = {phrase: number for number, phrase in enumerate(Phrase)}
_NEEDS_NO_COUNTS: dict[int, Phrase] = {
    Evidence.PROJECT_GROUP: Phrase.PROJECT_GROUP,
    Evidence.SAME_GROUP: Phrase.SAME_GROUP,
    Evidence.SERIES: Phrase.SERIES,
    RuleBasis.MANDATORY: Phrase.MANDATORY,
    RuleBasis.PREREQUISITE: Phrase.PREREQUISITE,
    RuleBasis.RENEWAL: Phrase.RENEWAL,
}


class Reasons(NamedTuple):
    """For each pick, its phrase's place in `Phrase`, and its {count}."""

    phrases: Ints
    counts: Ints


def explain(counts: Counts, entries: Ints, project: Ints, role: Ints) -> Reasons:
    """`entries` has a line for each pick, and the last two are those of its learner."""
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
            found = _among(count, crowd, Phrase.FOR_TEAM, Phrase.MOST_OF_TEAM, Phrase.SOME_OF_TEAM)
        elif basis == Evidence.ROLE:
            count = counts[tables.ROLE].get(training, role[which])[:, 0]
            crowd = counts[tables.ROLE_SIZE].get(role[which])[:, 0]
            found = _among(count, crowd, Phrase.FOR_ROLE, Phrase.MOST_OF_ROLE, Phrase.SOME_OF_ROLE)
        else:
            count = counts[tables.POPULARITY].get(training)[:, 0]
            found = Reasons(_first(Phrase.POPULAR, (count < MIN_CROWD, Phrase.UNEXPLAINED)), count)
        reasons.phrases[which], reasons.counts[which] = found
    return reasons


def _after(counts: Counts, came_next: bool, training: Ints, source: Ints) -> Reasons:
    crowd = np.maximum(counts[tables.POPULARITY].get(source)[:, 0], 1).astype(np.int64)
    if came_next:
        count = counts[tables.PAIRS].get(training, source)[:, tables.BIGRAM].astype(np.int64)
        percent = np.rint(100 * count / crowd).astype(np.int64)
        as_share, as_count = Phrase.NEXT_SHARE, Phrase.NEXT_COUNT
    else:
        count = counts[tables.TOGETHER].get(training, source).sum(axis=1)
        percent = 100 * count // crowd
        as_share, as_count = Phrase.ALSO_SHARE, Phrase.ALSO_COUNT
    is_rare = 100 * count < crowd
    phrases = _first(as_share, (count < MIN_CROWD, Phrase.AFTER), (is_rare, as_count))
    return Reasons(phrases, np.where(is_rare, count, percent))


def _among(count: Ints, crowd: Ints, for_them: Phrase, most: Phrase, some: Phrase) -> Reasons:
    phrases = _first(
        some,
        # In a circle this small, even naming it would say what one or two people have done.
        ((count < MIN_CROWD) & (crowd <= MIN_CROWD), Phrase.UNEXPLAINED),
        (count < MIN_CROWD, for_them),
        # A figure that covers everyone else would tell on each of them.
        (count >= crowd - 1, most),
    )
    return Reasons(phrases, count)


def _first(otherwise: Phrase, *cases: tuple[Flags, Phrase]) -> Ints:
    phrases = np.full(len(cases[0][0]), _NUMBERS[otherwise])
    for holds, phrase in reversed(cases):
        phrases[holds] = _NUMBERS[phrase]
    return phrases
