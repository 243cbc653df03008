"""Plans by ability for the learners in a state, within the business rules."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from trainrec_state.facts.learner import Learner
from trainrec_state.facts.tagging import ADVANCED
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.assessed import assessed_histories
from trainrec_state.numeric.arrays import Parameters
from trainrec_state.paths.ability import replanning
from trainrec_state.paths.ability.gain import GainPlanner
from trainrec_state.paths.ability.goals import Goals
from trainrec_state.paths.ability.steps import Routes, SkillPlanner, Step, Target
from trainrec_state.paths.ability.targets import is_mastered, skill_targets
from trainrec_state.paths.ability.teaching import Teaching
from trainrec_state.rules.eligibility import LearnerEligibility
from trainrec_state.store.sent import Basis
from trainrec_state.store.state import State

CACHED_LEARNERS = 10_000
# They are gathered on the stream's thread, the first time that a model needs them.
_SARLR_PEERS = 5_000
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

    @cached_property
    def teaching(self) -> Teaching:
        return Teaching(self._state.catalog)

    @cached_property
    def _goals(self) -> Goals:
        return Goals(self._state, self.model, self.teaching)

    @cached_property
    def gain(self) -> GainPlanner:
        return GainPlanner(self._state, self.model, self.teaching)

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
        return self._goals.of_goal(learner.goal, self.ability(learner)) if learner.goal else []

    def project_targets(self, project: int) -> list[Target]:
        return self._goals.of_project(project)

    def for_project(
        self, eligible: LearnerEligibility, head: Sequence[int], trainings: int
    ) -> list[Step]:
        """At most so many trainings after the courses in `head`, with checks between them."""
        targets = self.project_targets(eligible.learner.project)
        return self._towards(targets, eligible, head, trainings)

    def towards_goal(
        self, eligible: LearnerEligibility, head: Sequence[int], trainings: int
    ) -> list[Step]:
        targets = self.goal_targets(eligible.learner)
        steps = self._towards(targets, eligible, head, trainings) if targets else []
        skills = {target.skill for target in targets}
        for step in steps:
            if step.basis and step.basis.kind == "gap" and step.basis.about in skills:
                step.basis = Basis("goal", about=step.basis.about)
        return steps

    def suitability(self, learner: Learner, planned: Sequence[Step]) -> Callable[[int], bool]:
        """For the look-ahead: whether a training is neither mastered nor beyond the learner, and
        leaves alone the skills that ability has planned for or that were just failed."""
        model, ability = self.model, self.ability(learner)
        ids, stages = self._state.vocabulary.trainings.ids, self._state.columns.stage
        settled = {step.basis.about for step in planned if step.basis}
        weak = replanning.weak_skills(model, ability)

        def suits(training: int) -> bool:
            item = model.items.training(ids[training])
            taught, is_advanced = item.skills[: item.taught], stages[training] == ADVANCED
            if any(skill in settled or (is_advanced and skill in weak) for skill in taught):
                return False
            unready = taught and replanning.is_unready(model, ability, item.id)
            return not (unready or is_mastered(model, ability, taught))

        return suits

    def _towards(
        self,
        targets: list[Target],
        eligible: LearnerEligibility,
        head: Sequence[int],
        trainings: int,
    ) -> list[Step]:
        ability, by_skill = self.ability(eligible.learner), {one.skill: one for one in targets}
        weak = replanning.weak_skills(self.model, ability)
        for target in skill_targets(self.model, weak, _SIDE_WEIGHT):
            _, theta, weight = by_skill.get(target.skill, target)
            by_skill[target.skill] = Target(target.skill, max(theta, target.theta), weight)
        routes = Routes(eligible, head, self._state.vocabulary.trainings)
        return self._planner().plan(ability, list(by_skill.values()), trainings, routes)

    def _planner(self) -> SkillPlanner:
        if self._planner_name == "gain":
            return self.gain
        if self._sarlr is None:
            from trainrec_state.paths.ability.sarlr import SarlrPlanner, find_peers

            peers = find_peers(self.model, assessed_histories(self._state), _SARLR_PEERS)
            self._sarlr = SarlrPlanner(self.model, peers, self.teaching)
        return self._sarlr
