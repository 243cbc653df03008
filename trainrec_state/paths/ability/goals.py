"""The skills that a goal or a project calls for, from whatever is known of it."""

from collections import Counter
from collections.abc import Iterable

from trainrec_state.counts.definitions import ROLE
from trainrec_state.facts.fact import Fact
from trainrec_state.facts.spelling import caseless
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.items import taught_skills
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.ability.roles import MAX_SKILLS, MIN_HOLDERS
from trainrec_state.paths.ability.steps import Target
from trainrec_state.paths.ability.targets import raised_if_in_doubt, skill_targets
from trainrec_state.paths.ability.teaching import Teaching
from trainrec_state.store.state import State

_PROJECT_SKILLS = 12


class Goals:
    """Lives as long as one model and one revision of the catalogue."""

    def __init__(self, state: State, model: AbilityModel, teaching: Teaching) -> None:
        self._state, self._model, self._teaching = state, model, teaching
        self._profiles = {caseless(role): own for role, own in sorted(model.roles.items())}
        self._projects: dict[int, list[Target]] = {}
        # What roles without a profile called for, at one revision of the counts.
        self._roles: tuple[int, dict[str, list[Target]]] = -1, {}

    def of_goal(self, goal: Fact, ability: Ability) -> list[Target]:
        role = self._of_role(caseless(goal.object_id)) if goal.object_id else []
        aims = skill_targets(self._model, goal.skills)
        named = [raised_if_in_doubt(self._model, ability, target) for target in aims]
        return list({target.skill: target for target in role + named}.values())

    def of_project(self, project: int) -> list[Target]:
        """The skills most taught in the project's groups."""
        if project not in self._projects:
            state, taught = self._state, Counter[str]()
            for group in state.catalog.project(state.vocabulary.projects.ids[project]).groups:
                taught.update(self._teaching.skills_of_group.get(group))
            self._projects[project] = self._commonest(taught, _PROJECT_SKILLS)
        return self._projects[project]

    def _of_role(self, role: str) -> list[Target]:
        """Its fitted profile. Until it has one: the skills of what its holders have completed, or
        else of what the rules ask of them, or else the skill that its name holds."""
        if role in self._profiles:
            return [Target(skill, *profile) for skill, profile in self._profiles[role].items()]
        if self._roles[0] != self._state.counts.revision:
            self._roles = self._state.counts.revision, {}
        if role not in self._roles[1]:
            skills = self._skills_of(self._completed_by(role)) or self._skills_of(
                self._asked_of(role)
            )
            named = Counter(filter(None, [self._teaching.skill_named_in(role)]))
            self._roles[1][role] = self._commonest(skills or named, MAX_SKILLS)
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

    def _commonest(self, skills: Counter[str], most: int) -> list[Target]:
        ranked = sorted(skills, key=lambda skill: (-skills[skill], skill))
        return skill_targets(self._model, ranked[:most])
