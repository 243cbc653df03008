"""The default planner: at each step, the training that closes most of the gap for its time.

SARLR copies one neighbour's path, which is one noisy sample. The fitted gains pool everyone who
took a training, so this planner predicts each step instead, and carries θ forward as it goes.
"""

from collections.abc import Sequence

import numpy as np

from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.models.ability.filter import MEAN
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.paths.ability import kernels as k
from trainrec_state.paths.ability.levels import in_level_order
from trainrec_state.paths.ability.replanning import weak_skills
from trainrec_state.paths.ability.skill_index import SkillIndex
from trainrec_state.paths.ability.steps import Routes, Step, Target, check, study
from trainrec_state.paths.ability.targets import CLOSED_GAP
from trainrec_state.paths.ability.teaching import Teaching
from trainrec_state.store.state import State

# A path works on the widest gaps. The others have their turn in a later one.
_SKILLS_AT_ONCE = 5
# A check question is this much easier than the learner should be by then.
_CHECK_MARGIN = 0.3


class GainPlanner:
    def __init__(self, state: State, model: AbilityModel, teaching: Teaching) -> None:
        self._state, self._model, self._teaching = state, model, teaching
        self.index = SkillIndex(model.items, teaching, state.vocabulary.trainings)

    def plan(
        self, ability: Ability, targets: Sequence[Target], trainings: int, routes: Routes
    ) -> list[Step]:
        weak = weak_skills(self._model, ability)
        chosen = self._most_pressing(ability, targets, weak)
        if not chosen:
            return []
        required, eligible = len(routes.head), routes.eligible
        draft = self._draft(ability, chosen, weak, required + trainings)
        draft.picks[:required, k.COURSE] = routes.head
        count = k.choose(
            draft, eligible.kernel_arrays(), eligible.line, self._state.columns.stage, required
        )
        skills = [target.skill for target in chosen]
        return self._steps(ability, skills, draft.picks[required:count].tolist())

    def _most_pressing(
        self, ability: Ability, targets: Sequence[Target], weak: list[str]
    ) -> list[Target]:
        """The skills just failed, the latest first, and then the widest gaps."""
        now = self._model.theta(ability, [target.skill for target in targets])
        ranked = sorted(
            (
                [*weak, target.skill].index(target.skill),
                target.weight * (theta - target.theta),
                target,
            )
            for target, theta in zip(targets, now, strict=True)
            if target.theta - theta > CLOSED_GAP and self._teaching.is_taught(target.skill)
        )
        return [entry[2] for entry in ranked[:_SKILLS_AT_ONCE]]

    def _draft(
        self, ability: Ability, targets: list[Target], weak: list[str], places: int
    ) -> k.Draft:
        stocks = [self.index.best_trainings(target.skill) for target in targets]
        teaching, courses, candidates, links = map(np.concatenate, zip(*stocks, strict=True))
        candidates[:, k.COMPLETIONS] = self._state.counts[POPULARITY].get(courses)[:, 0]
        for course in ability.viewed:
            number = self._state.vocabulary.course(course)
            candidates[courses == number, k.UNWATCHED] = 1 - ability.watched[course]
        numbers, means = self.index.skill_numbers, ability.state[:, MEAN].tolist()
        theta = np.full(len(numbers), means[0])
        for skill, row in ability.rows.items():
            if skill in numbers:
                theta[numbers[skill]] = means[0] + means[row]
        aims = [
            (
                *(numbers[skill], aim, weight, skill in weak, ability.answers(skill) > 0),
                *(len(stock.courses), len(stock.teaching)),
            )
            for (skill, aim, weight), stock in zip(targets, stocks, strict=True)
        ]
        return k.Draft(
            np.array(aims, np.float64),
            teaching,
            courses,
            candidates,
            links,
            theta,
            target_of=np.full(len(numbers), -1),
            ladders=np.zeros((len(targets), *k.LADDER_SHAPE), np.int64),
            lengths=np.zeros(len(courses), np.int64),
            picks=np.zeros((places, k.PICK_WIDTH)),
        )

    def _steps(self, ability: Ability, skills: list[str], picks: list[list[float]]) -> list[Step]:
        """In the order of their levels, each with its reason and a check near the θ reached."""
        ids, steps, asked = self._state.vocabulary.trainings.ids, list[Step](), set[str]()
        by_course = {ids[int(pick[k.COURSE])]: pick for pick in picks}
        for course in in_level_order(self._teaching, by_course, skills):
            number, leads_to, target, theta, is_step_back = by_course[course]
            if leads_to != number:
                steps.append(study(course, "prerequisite", ids[int(leads_to)]))
                continue
            skill = skills[int(target)]
            steps.append(study(course, "step_back" if is_step_back else "gap", skill))
            level = theta - _CHECK_MARGIN
            if question := self.index.question(skill, level, ability.answered, asked):
                asked.add(question)
                steps.append(check(question, skill))
        return steps
