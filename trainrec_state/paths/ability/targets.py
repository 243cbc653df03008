"""Turns a goal into the θ to reach in each skill."""

from collections.abc import Iterable, Sequence

from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.paths.ability.steps import Target

# A skill is mastered this far above its typical question, which is then answered 82% of the time.
MASTERY = 1.5
# A smaller gap is within the error of the estimate, and counts as closed.
CLOSED_GAP = 0.1
# After a wrong answer, it takes so many right in a row, or this much more θ, to close a goal's gap.
_CONFIRMING_ANSWERS, _BEYOND_DOUBT = 3, 1.5


def skill_targets(model: AbilityModel, skills: Iterable[str], weight: float = 1.0) -> list[Target]:
    difficulty = model.items.skill_difficulty
    return [
        Target(skill, difficulty(skill) + MASTERY, weight)
        for skill in map(model.catalog.skill, skills)
    ]


def raised_if_in_doubt(model: AbilityModel, ability: Ability, target: Target) -> Target:
    """Gains are only predicted, so they alone do not close a gap that answers have shown."""
    skill = target.skill
    is_borne_out = ability.streak(skill) > min(ability.answers(skill), _CONFIRMING_ANSWERS) - 1
    (theta,) = model.theta(ability, [skill])
    if is_borne_out or target.theta - theta > CLOSED_GAP:
        return target
    return target._replace(theta=target.theta + _BEYOND_DOUBT)


def is_mastered(model: AbilityModel, ability: Ability, skills: Sequence[str]) -> bool:
    """Whether there are skills, and the learner has shown every one of them."""
    if not skills or not all(skill in ability.rows for skill in skills):
        return False
    pairs = zip(skill_targets(model, skills), model.theta(ability, skills), strict=True)
    return all(target.theta - theta <= CLOSED_GAP for target, theta in pairs)
