"""The default planner: at each step, the training that closes most of the gap for its time.

SARLR copies one neighbour's path, which is one noisy sample. The fitted gains pool everyone who
took a training, so this planner predicts each step instead, and carries θ forward as it goes.
"""

from collections.abc import Sequence
from math import exp, inf

import numpy as np

from trainrec_state.models.ability.filter import MEAN
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.items import Item
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.numeric.arrays import Floats
from trainrec_state.numeric.compiled import kernel
from trainrec_state.paths.ability.replanning import MIN_READINESS, is_unready, weak_skills
from trainrec_state.paths.ability.skill_index import SkillIndex
from trainrec_state.paths.ability.steps import Route, Step, Target, check, study
from trainrec_state.paths.ability.targets import CLOSED_GAP

# A path works on the widest gaps. The others have their turn in a later one.
_SKILLS_AT_ONCE = 5
# Predicted gains are uncertain, so a path goes on until this far past an open target, in logits.
_OVERSHOOT = 0.5
# Gain counts in full this far below the target, and fades to nothing as far above it.
_TAPER = 1.5
# A check question is this much easier than the learner should be by then.
_CHECK_MARGIN = 0.3
_THETA, _TARGET, _WEIGHT = range(3)


@kernel
def _score(rows: Floats, links: Floats, unwatched: Floats, skills: Floats, scores: Floats) -> None:
    end = 0
    for i in range(len(rows)):
        start, end = end, end + int(rows[i, 3])
        scores[i] = projection = 0.0
        if unwatched[i] <= 0:
            continue
        for j in range(start, end):
            projection += links[j, 2] * skills[int(links[j, 0]), _THETA]
        readiness = 1.0 / (1.0 + exp(rows[i, 0] - projection))
        for j in range(start, end):
            skill = int(links[j, 0])
            gap = skills[skill, _TARGET] - skills[skill, _THETA]
            if gap > -_OVERSHOOT:
                room = 1.0 / (1.0 + exp(skills[skill, _THETA] - rows[i, 1]))
                gain = min(unwatched[i] * links[j, 1] * readiness * room, gap + _TAPER)
                worth = min(0.5 + (gap - gain / 2) / (2 * _TAPER), 1.0)
                scores[i] += skills[skill, _WEIGHT] * gain * worth
        scores[i] /= rows[i, 2] if readiness >= MIN_READINESS else 10.0 * rows[i, 2]


class GainPlanner:
    def __init__(self, model: AbilityModel) -> None:
        self.model = model
        self.index = SkillIndex(model.items)

    def plan(
        self, ability: Ability, targets: Sequence[Target], trainings: int, route: Route
    ) -> list[Step]:
        now = self.model.theta(ability, [target.skill for target in targets])
        failed = weak_skills(self.model, ability)
        ranked = sorted(
            (target.skill not in failed, target.weight * (theta - target.theta), target)
            for target, theta in zip(targets, now, strict=True)
            if target.theta - theta > CLOSED_GAP and target.skill in self.index.teaching
        )
        if not ranked:
            return []
        draft = _Draft(self, ability, [entry[2] for entry in ranked[:_SKILLS_AT_ONCE]], route)
        weak = next((skill for skill in failed if skill in draft.places), None)
        if weak is not None:
            draft.extend(trainings, weak)
        while len(draft.planned) < trainings and draft.extend(trainings):
            pass
        return draft.steps


class _Draft:
    """A path being built, with the θ that the learner should have at its end."""

    def __init__(
        self, planner: GainPlanner, ability: Ability, targets: list[Target], route: Route
    ) -> None:
        self._model, self._index = planner.model, planner.index
        self._ability, self._route = ability, route
        self.steps: list[Step] = []
        self.planned: set[str] = set()
        self._asked: set[str] = set()
        self._ids: list[str] = []
        self.places: dict[str, slice] = {}
        choices = [self._index.best_trainings(target.skill) for target in targets]
        for target, own in zip(targets, choices, strict=True):
            self.places[target.skill] = slice(len(self._ids), len(self._ids) + len(own.ids))
            self._ids += own.ids
        self._rows = np.concatenate([own.rows for own in choices])
        self._links = np.concatenate([own.links for own in choices])
        watched = ability.watched.get
        self._unwatched = np.array([1.0 - watched(name, 0.0) for name in self._ids])
        self._scores = np.empty(len(self._ids))

        numbers, cell = self._index.skill_numbers, ability.state.item
        self._skills = skills = np.zeros((len(numbers), 3))
        skills[:, _THETA] = general = cell(0, MEAN)
        for skill, row in ability.rows.items():
            if skill in numbers:
                skills[numbers[skill], _THETA] = general + cell(row, MEAN)
        for skill, theta, weight in targets:
            skills[numbers[skill], _TARGET], skills[numbers[skill], _WEIGHT] = theta, weight
        self._targets = {target.skill: target for target in targets}

    def extend(self, limit: int, weak: str | None = None) -> bool:
        """Add the best training, or the best for a skill just failed. False if there is none."""
        found = self._best(self.places[weak] if weak else slice(0, None))
        if not found:
            return False
        # A higher level that the learner is not ready for would be no step back.
        is_higher = weak and self._model.catalog.stage(found[0]) > 1
        if is_higher and is_unready(self._model, self._ability, found[0]):
            return False
        for training_id in found[: limit - len(self.planned)]:
            self.planned.add(training_id)
            if training_id in self._ids:
                self._unwatched[self._ids.index(training_id)] = 0
            skill, theta = self._take(self._model.items.training(training_id), weak)
            if training_id != found[-1]:
                self.steps.append(study(training_id, "prerequisite", found[-1]))
                continue
            self.steps.append(study(training_id, "step_back" if weak else "gap", weak or skill))
            level = theta - _CHECK_MARGIN
            if question := self._index.question(skill, level, self._ability.answered, self._asked):
                self._asked.add(question)
                self.steps.append(check(question, skill))
        return True

    def _best(self, among: slice) -> Sequence[str]:
        """The best route that the rules allow. Missing prerequisites add to a training's cost."""
        _score(self._rows, self._links, self._unwatched, self._skills, self._scores)
        scores = self._scores[among]
        routes: dict[int, Sequence[str]] = {}
        while scores[place := int(scores.argmax())] > 0:
            if place in routes:
                return routes[place]
            training_id = self._ids[among.start + place]
            found = () if training_id in self.planned else self._route(training_id, self.planned)
            if len(found) == 1:
                return found
            if not found:
                self._unwatched[among.start + place] = scores[place] = 0
            else:
                routes[place] = found
                cost = self._index.cost
                scores[place] *= (cost(training_id) / sum(map(cost, found))) ** 0.5
        return ()

    def _take(self, item: Item, weak: str | None) -> tuple[str, float]:
        """Move θ by the training's gain. Returns the target it helps most, and its new θ."""
        numbers, cell = self._index.skill_numbers, self._skills.item
        theta = self._model.theta(self._ability, item.skills)
        for place, skill in enumerate(item.skills):
            if skill in numbers:
                theta[place] = cell(numbers[skill], _THETA)
        projection = sum(need * value for need, value in zip(item.needs[1:], theta, strict=True))
        share = _chance(projection - item.difficulty) * (1 - self._ability.watched.get(item.id, 0))
        most, helped = -inf, ("", 0.0)
        for skill, before, gain in zip(item.skills, theta, item.gains[1:], strict=True):
            if gain and skill in numbers:
                after = before + share * gain * _chance(item.ceiling - before)
                self._skills[numbers[skill], _THETA] = after
                target = self._targets.get(skill)
                if target and weak in (None, skill):
                    closed = min(after, target.theta + _OVERSHOOT) - before
                    if closed > most:
                        most, helped = closed, (skill, after)
        return helped


def _chance(logit: float) -> float:
    return 1 / (1 + exp(min(-logit, 30)))
