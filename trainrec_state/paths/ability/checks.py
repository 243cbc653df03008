"""The gain planner's picks as steps: each with its reason, and a check near the θ reached."""

import numpy as np

from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.abilities import Abilities
from trainrec_state.models.ability.filter_input import ITEM
from trainrec_state.models.ability.item_values import ItemValues
from trainrec_state.models.ability.items import QUESTION as QUESTION_OF_ITEM
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.paths.ability import kernels as k
from trainrec_state.paths.ability.steps import (
    ABOUT,
    COURSE,
    QUESTION,
    REASON,
    STEP_FIELDS,
    StepReason,
)

# A check question is this much easier than the learner should be by then.
_MARGIN = 0.3
_QUESTIONS_TRIED = 40
_GAP, _GOAL, _STEP_BACK = int(StepReason.GAP), int(StepReason.GOAL), int(StepReason.STEP_BACK)
_PREREQUISITE, _CHECK = int(StepReason.PREREQUISITE), int(StepReason.CHECK)


class Checks:
    """Each skill's known questions, in order of the θ at which they are an even chance."""

    def __init__(self, values: ItemValues) -> None:
        items, known = values.items, values.known_questions()
        whose, places, slots = items.slots(known)
        tested, skills = known[whose[places > 0]], items.skill_of_slot[slots[places > 0]]
        levels = values.steps[tested, f.DIFFICULTY] / values.steps[tested, f.DISCRIMINATION]
        order = np.lexsort((levels, skills))
        self._items, self._skills, self._levels = items, skills[order], levels[order]
        self._questions = items.table[tested[order], QUESTION_OF_ITEM]

    def steps(self, abilities: Abilities, owners: Ints, targets: Floats, picks: Floats) -> Ints:
        given, items = abilities.input, self._items
        firsts = np.searchsorted(self._skills, np.arange(len(items.skills) + 1))
        steps = np.zeros((len(picks), 2 * picks.shape[1], STEP_FIELDS), np.int64)
        _write_steps(
            (firsts, self._levels, self._questions),
            (owners, given.first_steps, given.steps, items.table),
            targets,
            picks,
            np.zeros(len(items.question_ids), np.int32),
            steps,
        )
        return steps


@inner
def _write_steps(
    index: tuple[Ints, Floats, Ints],
    people: tuple[Ints, Ints, Ints, Ints],
    targets: Floats,
    picks: Floats,
    met_by: Ints,
    steps: Ints,
) -> None:
    """A check is the question closest to an even chance that was neither answered nor asked."""
    firsts, levels, questions = index
    owners, first_steps, history, table = people
    for line in range(len(picks)):
        for step in range(first_steps[owners[line]], first_steps[owners[line] + 1]):
            met_by[table[history[step, ITEM], QUESTION_OF_ITEM]] = line + 1
        count = 0
        for place in range(picks.shape[1]):
            pick, own = picks[line, place], steps[line]
            if not pick[k.COURSE]:
                break
            target = targets[line, int(pick[k.TARGET])]
            skill, reason = int(target[k.SKILL]), _GOAL if target[k.IS_GOAL] else _GAP
            own[count, COURSE], own[count, ABOUT] = int(pick[k.COURSE]), skill
            own[count, REASON] = _STEP_BACK if pick[k.IS_STEP_BACK] else reason
            count += 1
            if pick[k.LEADS_TO] != pick[k.COURSE]:
                own[count - 1, REASON], own[count - 1, ABOUT] = _PREREQUISITE, int(pick[k.LEADS_TO])
                continue
            level, first, end = pick[k.THETA] - _MARGIN, firsts[skill], firsts[skill + 1]
            above, high = first, end
            while above < high:
                middle = (above + high) // 2
                above, high = (middle + 1, high) if levels[middle] < level else (above, middle)
            below = above - 1
            for _ in range(min(end - first, _QUESTIONS_TRIED)):
                if above == end or (below >= first and 2 * level <= levels[below] + levels[above]):
                    question, below = questions[below], below - 1
                else:
                    question, above = questions[above], above + 1
                if met_by[question] != line + 1:
                    met_by[question] = line + 1
                    own[count, QUESTION], own[count, REASON] = question, _CHECK
                    own[count, ABOUT], count = skill, count + 1
                    break
