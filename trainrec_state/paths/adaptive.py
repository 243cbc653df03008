"""Plans by ability for the learners in a state, within the business rules."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Container, Iterable
from functools import cached_property

from trainrec_state.facts.learner import Learner
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.assessed import assessed_histories
from trainrec_state.numeric.arrays import Parameters
from trainrec_state.paths.ability import replanning
from trainrec_state.paths.ability.gain import GainPlanner
from trainrec_state.paths.ability.steps import SkillPlanner, Step, Target
from trainrec_state.paths.ability.targets import is_mastered, role_targets, skill_targets
from trainrec_state.rules.eligibility import LearnerEligibility
from trainrec_state.store.state import State

CACHED_LEARNERS = 10_000
# They are gathered on the stream's thread, the first time that a model needs them.
_SARLR_PEERS = 5_000
_PROJECT_SKILLS = 12
# No path is longer, so of a longer route only these steps and its end are weighed.
_ROUTE_STEPS = 100
# A skill that was failed but is no part of the goal gets a step back, and little more.
_SIDE_WEIGHT = 0.3


class AdaptivePlanner:
    """Lives as long as one model and one revision of the catalogue."""

    def __init__(self, state: State, parameters: Parameters | None, planner: str) -> None:
        self.revision = state.catalog.revision
        self.model = AbilityModel(parameters, state.catalog)
        self._state, self._planner_name = state, planner
        self._sarlr: SkillPlanner | None = None
        # For each learner: their `rewrites` and `chunks` when last read, and the ability then.
        self._abilities: OrderedDict[str, tuple[int, int, Ability]] = OrderedDict()
        self._named_revision = state.catalog.named_skills.revision
        self._projects: dict[int, list[Target]] = {}

    @cached_property
    def gain(self) -> GainPlanner:
        return GainPlanner(self.model)

    def forget_learners(self) -> None:
        self._abilities.clear()
        self._sarlr = None

    def ability(self, learner: Learner) -> Ability:
        """Reads only the facts appended since last time, unless the history was rewritten."""
        if self._named_revision != (revision := self._state.catalog.named_skills.revision):
            self._named_revision = revision
            self._abilities.clear()
        held = self._abilities.pop(learner.id, None)
        _, chunks, ability = held if held and held[0] == learner.rewrites else (0, 0, Ability())
        if chunks < learner.chunks:
            self.model.advance(ability, self._state.facts(learner, chunks))
        self._abilities[learner.id] = learner.rewrites, learner.chunks, ability
        if len(self._abilities) > CACHED_LEARNERS:
            self._abilities.popitem(last=False)
        return ability

    def is_setback(self, learner: Learner, question_ids: Iterable[str]) -> bool:
        return replanning.is_setback(self.model, self.ability(learner), question_ids)

    def is_unready(self, learner: Learner, training_id: str) -> bool:
        return replanning.is_unready(self.model, self.ability(learner), training_id)

    def goal_targets(self, learner: Learner) -> list[Target]:
        if learner.goal is None:
            return []
        role = role_targets(self.model, learner.goal.object_id)
        named = skill_targets(self.model, learner.goal.skills)
        return list({target.skill: target for target in role + named}.values())

    def project_targets(self, project: int) -> list[Target]:
        """The skills most taught in the project's groups."""
        if project not in self._projects:
            state, by_group = self._state, self.gain.index.skills_of_group
            groups = state.catalog.project(state.vocabulary.projects.ids[project]).groups
            taught = Counter[str]()
            for group in groups:
                taught.update(by_group.get(group))
            skills = sorted(taught, key=lambda skill: (-taught[skill], skill))
            self._projects[project] = skill_targets(self.model, skills[:_PROJECT_SKILLS])
        return self._projects[project]

    def plan(
        self, eligible: LearnerEligibility, ability: Ability, head: Container[int], trainings: int
    ) -> list[Step]:
        """The steps after `head`. A goal that is reached or out of reach yields to the project."""
        learner, names = eligible.learner, self._state.vocabulary.trainings

        def route(training_id: str, planned: Collection[str]) -> list[str]:
            number = names.numbers.get(training_id)
            if not number or number in head:
                return []
            steps = eligible.route(number)
            del steps[_ROUTE_STEPS:-1]
            missing = (names.ids[step] for step in steps if step not in head)
            return [name for name in missing if name not in planned]

        weak = skill_targets(self.model, replanning.weak_skills(self.model, ability), _SIDE_WEIGHT)

        def towards(targets: list[Target]) -> list[Step]:
            by_skill = {target.skill: target for target in targets}
            for target in weak:
                _, theta, weight = by_skill.get(target.skill, target)
                by_skill[target.skill] = Target(target.skill, max(theta, target.theta), weight)
            return self._planner().plan(ability, list(by_skill.values()), trainings, route)

        goal = self.goal_targets(learner)
        if goal and (steps := towards(goal)):
            return steps
        return towards(self.project_targets(learner.project)) if learner.answers else []

    def suitability(self, ability: Ability) -> Callable[[int], bool]:
        """For the look-ahead: whether a training is neither mastered nor beyond the learner."""
        model, ids = self.model, self._state.vocabulary.trainings.ids

        def suits(training: int) -> bool:
            item = model.items.training(ids[training])
            unready = item.taught and replanning.is_unready(model, ability, item.id)
            return not (unready or is_mastered(model, ability, item.skills[: item.taught]))

        return suits

    def _planner(self) -> SkillPlanner:
        if self._planner_name == "gain":
            return self.gain
        if self._sarlr is None:
            from trainrec_state.paths.ability.sarlr import SarlrPlanner, find_peers

            peers = find_peers(self.model, assessed_histories(self._state), _SARLR_PEERS)
            self._sarlr = SarlrPlanner(self.model, peers)
        return self._sarlr
