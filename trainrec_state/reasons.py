"""Reasons that a learner can read, and that the counts bear out."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.arrays import Ints
from trainrec_state.counts import definitions as tables
from trainrec_state.facts import DAY, to_datetime
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.methods.protocol import Evidence
from trainrec_state.rules import Pick, Rule

# A figure about fewer people than this could point at a colleague, so it is left unsaid.
MIN_CROWD = 3
_UNEXPLAINED = "From the training catalogue"


def explain(
    knowledge: Knowledge, learners: Sequence[Learner], picks: Sequence[Sequence[Pick]]
) -> list[str]:
    """The reason for each learner's each pick, one after another."""
    flat = [pick for own in picks for pick in own]
    if not flat:
        return []
    trainings, _, grounds, sources, _ = zip(*flat, strict=True)
    owners = np.repeat(np.arange(len(learners)), [len(own) for own in picks])
    counts, crowds = _figures(knowledge, learners, owners, *np.array([trainings, grounds, sources]))
    ids, catalog = knowledge.vocabulary.trainings.ids, knowledge.catalog
    reasons = []
    for training, ground, source, count, crowd in zip(
        trainings, grounds, sources, counts.tolist(), crowds.tolist(), strict=True
    ):
        if ground <= Evidence.TOGETHER:
            reason = _after(catalog.title(ids[source]), ground, count, crowd)
        elif ground == Evidence.TEAM:
            reason = _among("on your project", "your project", count, crowd)
        elif ground == Evidence.ROLE:
            reason = _among("in your role", "your role", count, crowd)
        elif ground == Evidence.PROJECT_GROUP:
            reason = f"Your project works with {catalog.training(ids[training]).group}"
        elif ground == Evidence.SAME_GROUP:
            group = catalog.training(ids[training]).group
            reason = f"More on {group}, like {catalog.title(ids[source])}"
        elif ground == Evidence.SERIES:
            reason = f"Close to {catalog.title(ids[source])} in the catalogue"
        elif ground == Rule.MANDATORY:
            reason = "Your project requires it"
        elif ground == Rule.PREREQUISITE:
            reason = f"You need this before {catalog.title(ids[source])}"
        elif ground == Rule.RENEWAL:
            reason = f"Your completion ran out on {to_datetime(source * DAY):%Y-%m-%d}"
        elif count >= MIN_CROWD:
            reason = f"{count:,} colleagues have finished this"
        else:
            reason = _UNEXPLAINED
        reasons.append(reason)
    return reasons


def _figures(
    knowledge: Knowledge,
    learners: Sequence[Learner],
    owners: Ints,
    trainings: Ints,
    grounds: Ints,
    sources: Ints,
) -> tuple[Ints, Ints]:
    """For each pick, how many people bear it out, and out of how many."""
    table = knowledge.counts.__getitem__
    counts, crowds = np.zeros(len(trainings), int), np.zeros(len(trainings), int)
    for ground in set(grounds.tolist()):
        which = grounds == ground
        training, source = trainings[which], sources[which]
        if ground == Evidence.NEXT:
            counts[which] = table(tables.PAIRS).get(training, source)[:, tables.BIGRAM]
            crowds[which] = table(tables.POPULARITY).get(source)[:, 0]
        elif ground == Evidence.TOGETHER:
            counts[which] = table(tables.TOGETHER).get(training, source).sum(axis=1)
            crowds[which] = table(tables.POPULARITY).get(source)[:, 0]
        elif ground == Evidence.TEAM:
            project = np.array([learners[owner].project for owner in owners[which].tolist()])
            counts[which] = table(tables.TEAM).get(training, project)[:, 0]
            crowds[which] = table(tables.TEAM_SIZE).get(project)[:, 0]
        elif ground == Evidence.ROLE:
            role = np.array([learners[owner].role for owner in owners[which].tolist()])
            counts[which] = table(tables.ROLE).get(training, role)[:, 0]
            crowds[which] = table(tables.ROLE_SIZE).get(role)[:, 0]
        elif ground == Evidence.POPULAR:
            counts[which] = table(tables.POPULARITY).get(training)[:, 0]
    return counts, crowds


def _after(source: str, ground: int, count: int, crowd: int) -> str:
    if count < MIN_CROWD:
        return f"Suggested after {source}"
    if ground == Evidence.NEXT:
        if 100 * count < crowd:
            return f"{count:,} people who finished {source} took this next"
        return f"{round(100 * count / crowd)}% of those who finished {source} took this next"
    # The table misses pairs that lie far apart in a long history, so its figure is a lower bound.
    if 100 * count < crowd:
        return f"At least {count:,} people who finished {source} also took this"
    return f"At least {100 * count // crowd}% of those who finished {source} also took this"


def _among(where: str, circle: str, count: int, crowd: int) -> str:
    if count < MIN_CROWD:
        # In a circle this small, even naming it would say what one or two people have done.
        return _UNEXPLAINED if crowd <= MIN_CROWD else f"Suggested for {circle}"
    if count >= crowd - 1:
        # A figure that covers everyone else would tell on each of them.
        return f"Popular {where}"
    return f"{count:,} people {where} have finished this"
