"""What failures mean for a path. The slides' rule on readiness is in paths/suitability.py."""

import numpy as np

from trainrec_state.facts.fact import DAY
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.abilities import Abilities
from trainrec_state.models.ability.filter_input import FAILED_AT, FAILED_LINK, ITEM
from trainrec_state.models.ability.items import QUESTION
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.numeric.arrays import Ints
from trainrec_state.paths.suitability import MAX_WEAK_SKILLS

MIN_CHANCE = 0.6  # The slides' C_sq, for which they give no value.
# A failure stops counting after this long, or once the skill is this far above its questions.
_SETBACK_DAYS = 30
_RECOVERED = 1.0


def set_back(model: AbilityModel, abilities: Abilities, owners: Ints, questions: Ints) -> Ints:
    """Those owners whose last answer to their question was a failure and no mere slip."""
    steps, failing = abilities.open_steps(are_answers=True)
    failed = model.items.table[abilities.input.steps[steps, ITEM], QUESTION]
    asked, keys = np.sort((owners << 32) + questions), (failing << 32) + failed
    is_asked = asked.take(np.searchsorted(asked, keys), mode="clip") == keys
    chances = model.chances_again(abilities, steps[is_asked])
    return np.compress(chances < MIN_CHANCE, failing[is_asked])


def weak_skills(model: AbilityModel, abilities: Abilities) -> Ints:
    """For each owner, the skills failed lately, and neither studied nor made good since.

    The latest comes first, and 0 fills the line.
    """
    failures = abilities.input.rows
    rows = np.flatnonzero(failures[:, FAILED_LINK])
    today = abilities.state[abilities.general_rows[abilities.owner_of_row[rows]], f.DAY]
    typical = model.values.skill_difficulties(abilities.skill_of_row[rows])
    is_recent = failures[rows, FAILED_AT] / DAY >= today - _SETBACK_DAYS
    rows = rows[is_recent & (abilities.theta_of_row[rows] - typical < _RECOVERED)]
    rows = rows[np.argsort(failures[rows, FAILED_LINK])]
    owners = abilities.owner_of_row[rows]
    places = np.searchsorted(owners, owners, "right") - 1 - np.arange(len(rows))
    weak, kept = (
        np.zeros((len(abilities.general), MAX_WEAK_SKILLS), np.int64),
        places < MAX_WEAK_SKILLS,
    )
    weak[owners[kept], places[kept]] = abilities.skill_of_row[rows[kept]]
    return weak
