"""The θ that learners are to reach in each skill."""

from typing import NamedTuple

import numpy as np

from trainrec_state.models.ability.abilities import Abilities
from trainrec_state.models.ability.filter import ANSWERS, STREAK
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.numeric.arrays import Flags, Floats, Ints

# A skill is mastered this far above its typical question, which is then answered 82% of the time.
MASTERY = 1.5
# A smaller gap is within the error of the estimate, and counts as closed.
CLOSED_GAP = 0.1
# After a wrong answer, it takes so many right in a row, or this much more θ, to close a goal's gap.
_CONFIRMING_ANSWERS, _BEYOND_DOUBT = 3, 1.5
# A skill that was failed but is not aimed at gets a step back, and little more.
_SIDE_WEIGHT = 0.3


class Targets(NamedTuple):
    """For each: whose it is, the skill, the θ to reach, and how much it matters, from 0 to 1."""

    line: Ints
    skill: Ints
    theta: Floats
    weight: Floats
    is_goal: Flags


def mastery(model: AbilityModel, skills: Ints) -> Floats:
    return model.values.skill_difficulties(skills) + MASTERY


def raised_if_in_doubt(abilities: Abilities, owners: Ints, skills: Ints, aims: Floats) -> Floats:
    """Gains are only predicted, so they alone do not close a gap that answers have shown."""
    rows = abilities.rows(owners, skills)
    needed = np.minimum(abilities.state[rows, ANSWERS], _CONFIRMING_ANSWERS)
    is_borne_out = abilities.state[rows, STREAK] > needed - 1
    is_open = aims - abilities.theta(owners, rows) > CLOSED_GAP
    return np.where(is_borne_out | is_open, aims, aims + _BEYOND_DOUBT)


def with_weak_skills(model: AbilityModel, targets: Targets, weak: Ints) -> tuple[Targets, Ints]:
    """Each line's weak skills must be mastered too. Returns the targets, and each one's place
    among the weak, which for the others is past their end."""
    theta, places, missing = (
        targets.theta.copy(),
        np.full(len(targets.line), weak.shape[1]),
        weak.copy(),
    )
    held, place = np.nonzero(weak[targets.line] == targets.skill[:, None])
    theta[held] = np.maximum(theta[held], mastery(model, targets.skill[held]))
    places[held], missing[targets.line[held], place] = place, 0
    lines, place = np.nonzero(missing)
    skills, weights = missing[lines, place], np.full(len(lines), _SIDE_WEIGHT)
    side = Targets(lines, skills, mastery(model, skills), weights, np.zeros(len(lines), np.bool_))
    pairs = zip(targets._replace(theta=theta), side, strict=True)
    return Targets._make(map(np.concatenate, pairs)), np.concatenate((places, place))
