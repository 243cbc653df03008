"""The skills that a goal or a project calls for, from whatever is known of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import nan

import numpy as np

from trainrec_state.counts.definitions import ROLE
from trainrec_state.facts.fact import Fact
from trainrec_state.facts.spelling import caseless
from trainrec_state.models.ability.abilities import Abilities
from trainrec_state.models.ability.items import taught_skills
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.ability.roles import MAX_SKILLS, MIN_HOLDERS
from trainrec_state.numeric.arrays import Ints
from trainrec_state.paths.ability.targets import Targets, mastery, raised_if_in_doubt
from trainrec_state.paths.ability.teaching import Teaching, commonest
from trainrec_state.store.state import State

# By a skill's number, the θ to reach and its weight.
_Aims = dict[int, Sequence[float]]
# The θ of a skill that a goal names depends on the learner, and is filled in for a batch at once.
_NAMED = nan, 1.0


class Goals:
    """Lives as long as one model and one revision of the catalogue."""

    def __init__(self, state: State, model: AbilityModel, teaching: Teaching) -> None:
        self._state, self._model, self._teaching = state, model, teaching
        self._profiles: dict[str, _Aims] = {
            caseless(role): {model.items.skills.add(skill): aim for skill, aim in own.items()}
            for role, own in sorted(model.roles.items())
        }
        # What roles without a profile called for, at one revision of the counts.
        self._roles: tuple[int, dict[str, _Aims]] = -1, {}

    def of_goals(self, goals: Sequence[Fact | None], abilities: Abilities, owners: Ints) -> Targets:
        counts, skills, aims = [], list[int](), list[Sequence[float]]()
        for goal in goals:
            own = self._of_role(caseless(goal.object_id)) if goal and goal.object_id else {}
            if goal and goal.skills:
                own = own | dict.fromkeys(map(self._model.items.skill, goal.skills), _NAMED)
            counts.append(len(own))
            skills += own
            aims += own.values()
        lines, numbers = np.repeat(np.arange(len(goals)), counts), np.array(skills, np.int64)
        theta, weights = np.array(aims, np.float64).reshape(-1, 2).T
        named = np.flatnonzero(np.isnan(theta))
        theta[named] = raised_if_in_doubt(
            abilities, owners[lines[named]], numbers[named], mastery(self._model, numbers[named])
        )
        return Targets(lines, numbers, theta, weights, np.ones(len(lines), np.bool_))

    def of_projects(self, projects: Ints) -> Targets:
        taught = self._teaching.of_projects(projects)
        lines, skills = np.nonzero(taught)[0], taught[taught != 0]
        theta = mastery(self._model, skills)
        return Targets(lines, skills, theta, np.ones(len(lines)), np.zeros(len(lines), np.bool_))

    def _of_role(self, role: str) -> _Aims:
        """Its fitted profile. Until it has one: the skills of what its holders have completed, or
        else of what the rules ask of them, or else the skill that its name holds."""
        if role in self._profiles:
            return self._profiles[role]
        if self._roles[0] != self._state.counts.revision:
            self._roles = self._state.counts.revision, {}
        if role not in self._roles[1]:
            skills = self._skills_of(self._completed_by(role)) or self._skills_of(
                self._asked_of(role)
            )
            named = Counter(filter(None, [self._teaching.skill_named_in(role)]))
            numbers = list(map(self._model.items.skill, commonest(skills or named, MAX_SKILLS)))
            aims = mastery(self._model, np.array(numbers, np.int64)).tolist()
            self._roles[1][role] = {
                skill: (theta, 1.0) for skill, theta in zip(numbers, aims, strict=True)
            }
        return self._roles[1][role]

    def _completed_by(self, role: str) -> Iterable[tuple[str, int]]:
        vocabulary = self._state.vocabulary
        for number, name in enumerate(vocabulary.roles.ids):
            if number and caseless(name) == role:
                cells = self._state.counts[ROLE].row(number)
                for course, count in cells[cells[:, 3] >= MIN_HOLDERS, 2:].tolist():
                    yield vocabulary.trainings.ids[course], count

    def _asked_of(self, role: str) -> Iterable[tuple[str, int]]:
        for rule in self._state.catalog.rules.values():
            roles = map(caseless, rule.audience.get("role", ()))
            if rule.effect in ("require", "promote") and role in roles:
                yield from ((one, 1) for one in rule.training_ids)

    def _skills_of(self, courses: Iterable[tuple[str, int]]) -> Counter[str]:
        """Where a course has neither skills nor a group, its title stands in."""
        catalog, skills = self._state.catalog, Counter[str]()
        for course, count in courses:
            for skill in taught_skills(catalog, course) or [catalog.training(course).title]:
                if self._teaching.is_taught(skill):
                    skills[skill] += count
        return skills
