"""The slides' two rules for planning again. They give neither threshold."""

from collections.abc import Iterable

from trainrec_state.models.ability.filter import DAY
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel

MIN_READINESS = 0.3  # C_se
MIN_CHANCE = 0.6  # C_sq
# A failure stops counting after this long, or once the skill is this far above its questions.
_SETBACK_DAYS = 30
_RECOVERED = 1.0
_MAX_WEAK_SKILLS = 3


def is_setback(model: AbilityModel, ability: Ability, question_ids: Iterable[str]) -> bool:
    """Whether one of these answers, already applied, was a failure and no mere slip."""
    failures = filter(None, map(ability.answered.get, question_ids))
    return any(model.chance(ability, question) < MIN_CHANCE for question in failures)


def is_unready(model: AbilityModel, ability: Ability, training_id: str) -> bool:
    return model.readiness(ability, model.items.training(training_id)) < MIN_READINESS


def weak_skills(model: AbilityModel, ability: Ability) -> list[str]:
    """Skills failed lately, and neither studied nor made good since. The latest comes first."""
    weak: list[str] = []
    since = ability.state.item(0, DAY) - _SETBACK_DAYS
    for skill, day in reversed(ability.failed.items()):
        if day < since or len(weak) == _MAX_WEAK_SKILLS:
            break
        if model.theta(ability, [skill])[0] - model.items.skill_difficulty(skill) < _RECOVERED:
            weak.append(skill)
    return weak
