"""Keeping a path while the learner follows it, and planning again when there is a cause."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from trainrec_state.facts.fact import DAY, to_micros
from trainrec_state.facts.histories import VISIT_GAP
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.display import Display
from trainrec_state.lists.fallback import Fallback
from trainrec_state.messages import Cause
from trainrec_state.models.assessed import has_adaptive_path
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags
from trainrec_state.paths.goal_steps import chosen_trainings, leads_to_goal
from trainrec_state.paths.look_ahead import LookAhead, Offered, places_for_groups
from trainrec_state.paths.regrouping import groups_served, new_groups
from trainrec_state.rules.eligibility import Eligibility, LearnerEligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Aim, LastMessage, Step
from trainrec_state.store.state import State

if TYPE_CHECKING:
    from trainrec_state.paths.adaptive import AdaptivePlanner

_MAY_MOVE_ABILITY = BITS[Cause.ASSESSMENT] | BITS[Cause.COMPLETION] | BITS[Cause.VIEW]
_MAY_MOVE_GOAL = BITS[Cause.PROJECT_CHANGE] | BITS[Cause.GOAL] | BITS[Cause.RETRACTION]
_STEPS_WITHOUT_PATH = 6
_FAILED, _RETRACTED = BITS[Cause.FAILED_ASSESSMENT], BITS[Cause.RETRACTION]
# A path that is being followed, or that ability calls for, is kept through an absence this long.
# Any other is kept only until the visit has ended, and then follows the list.
LONG_AWAY = 30 * DAY
# Whoever is told of a new path while they are away should find it unchanged when they look.
_NEWS_BETWEEN_VISITS = Cause.PROJECT_CHANGE, Cause.CATALOG_CHANGE, Cause.RETIREMENT, Cause.EXPIRY
_TIME_TO_READ = 7 * DAY


class PathPlan(msgspec.Struct, gc=False):
    """Until a path is planned anew, `steps` is what remains of the last one, if that may serve."""

    cause: Cause
    steps: list[Step] = []
    new_groups: tuple[str, ...] | None = None
    is_followed: bool = False


class PathPlanner:
    """Lives as long as its model. A learner with answers or a goal is planned for by ability."""

    def __init__(self, state: State, model: Model, settings: Settings) -> None:
        self._state, self._model, self._settings = state, model, settings
        self._adaptive: AdaptivePlanner | None = None

    @cached_property
    def _look_ahead(self) -> LookAhead:
        return LookAhead(self._state, self._model)

    @property
    def adaptive(self) -> "AdaptivePlanner":
        if self._adaptive is None or self._adaptive.revision != self._state.catalog.revision:
            from trainrec_state.paths.adaptive import (
                AdaptivePlanner,  # Only those with assessments load it.
            )

            parameters = self._model.parts.get("ability")
            self._adaptive = AdaptivePlanner(self._state, parameters, self._settings.planner)
        return self._adaptive

    def forget_learners(self) -> None:
        """After an erasure, keep nothing in memory that came from a learner's facts."""
        if self._adaptive is not None:
            self._adaptive.forget_learners()

    def plans(
        self,
        eligibility: Eligibility,
        triggers: Sequence[Trigger],
        sent: Sequence[LastMessage | None],
        offered: Offered,
        fallback: Fallback,
        display: Display,
    ) -> list[PathPlan]:
        plans = [
            self._continue(eligibility, line, trigger, last)
            for line, (trigger, last) in enumerate(zip(triggers, sent, strict=True))
        ]
        self._check_kept(eligibility, triggers, plans)
        for line, (learner, last) in enumerate(zip(eligibility.learners, sent, strict=True)):
            if (gained := new_groups(self._state, learner, last)) is not None:
                cause = plans[line].cause
                cause = Cause.CATALOG_CHANGE if cause is Cause.PROGRESS else cause
                plans[line] = PathPlan(cause, [], gained)
        due = [line for line, plan in enumerate(plans) if plan.cause is not Cause.PROGRESS]
        if due and self._settings.path_length:
            lines = np.array(due)
            drafts = [plans[line] for line in due]
            self._draft(eligibility.select(lines), drafts, offered.select(lines), fallback, display)
        return plans

    def goal_steps(self, eligible: LearnerEligibility, path: Sequence[Step]) -> list[Step]:
        """The next trainings towards a goal: the path's, or those of a plan if it has no room."""
        if leads_to_goal(path):
            return chosen_trainings(path)
        return chosen_trainings(self.adaptive.towards_goal(eligible, (), _STEPS_WITHOUT_PATH))

    def obey_rules(self, eligibility: Eligibility, paths: Sequence[Sequence[Step]]) -> Flags:
        trainings = [[one for one in path if one.kind == "training"] for path in paths]
        return eligibility.accept(trainings, self._settings.path_length, is_path=True)

    def goal(self, learner: Learner) -> Aim:
        project_id = self._state.vocabulary.projects.ids[learner.project] or None
        if learner.goal is None:
            return Aim(None, (), project_id)
        skills = tuple(dict.fromkeys(map(self._state.catalog.skill, learner.goal.skills)))
        return Aim(learner.goal.object_id or None, skills, project_id)

    def _continue(
        self, eligibility: Eligibility, line: int, trigger: Trigger, sent: LastMessage | None
    ) -> PathPlan:
        """What remains of the path that was sent; or the cause for a new one."""
        learner, causes = eligibility.learners[line], trigger.causes
        if sent is None or not sent.steps or trigger.erased:
            return PathPlan(trigger.cause)
        if causes & _MAY_MOVE_GOAL and sent.goal != self.goal(learner):
            return PathPlan(trigger.cause)
        if causes & _FAILED and self.adaptive.is_setback(learner, trigger.answered):
            return PathPlan(Cause.FAILED_ASSESSMENT)
        course = self._state.vocabulary.course
        planned = (course(step.id) for step in sent.steps if step.kind == "training")
        if trigger.completed and not set(planned).issuperset(map(course, trigger.completed)):
            return PathPlan(Cause.OFF_PATH)
        if causes & _RETRACTED:  # The path may rest on what was withdrawn.
            return PathPlan(Cause.RETRACTION)
        remaining = self._remaining(eligibility[line], sent.steps, trigger.answered)
        if learner.goal and self._misses_goal(eligibility[line], sent.steps, remaining):
            return PathPlan(Cause.GOAL)
        if not remaining:
            return PathPlan(Cause.PATH_FINISHED)
        # Whoever takes a later step first may only have happened on it.
        taken = len(sent.steps) - len(remaining)
        is_followed = remaining == sent.steps[taken:] if taken else sent.followed
        patience = LONG_AWAY if is_followed or has_adaptive_path(learner) else VISIT_GAP
        kept_until = (learner.active_at or learner.first_at) + patience
        if sent.cause in _NEWS_BETWEEN_VISITS:
            kept_until = max(kept_until, to_micros(sent.at) + _TIME_TO_READ)
        if eligibility.times[line] >= kept_until:
            return PathPlan(trigger.cause, [], groups_served(self._state, remaining))
        return PathPlan(Cause.PROGRESS, remaining, is_followed=is_followed)

    def _misses_goal(
        self, eligible: LearnerEligibility, sent: Sequence[Step], remaining: Sequence[Step]
    ) -> bool:
        """Whether the path was planned when nothing served the goal, and something now does."""
        chosen = chosen_trainings(remaining)
        if leads_to_goal(sent) or not chosen or not chosen[0].basis:
            return False
        course = self._state.vocabulary.course
        head = [course(step.id) for step in sent if step.mandatory]
        steps = self.adaptive.towards_goal(eligible, head, self._settings.path_length)
        held = {course(step.id) for step in chosen}
        return leads_to_goal(steps) and held.isdisjoint(course(step.id) for step in steps)

    def _remaining(
        self, eligible: LearnerEligibility, steps: Sequence[Step], answered: Sequence[str]
    ) -> list[Step]:
        course, done = self._state.vocabulary.course, eligible.done()
        remaining: list[Step] = []
        for step in steps:
            if step.kind == "question":
                if step.id not in answered:
                    remaining.append(step)
            elif course(step.id) not in done:
                remaining.append(step)
            elif all(earlier.kind == "question" for earlier in remaining):
                remaining.clear()  # The learner has gone on without these checks.
        return remaining

    def _check_kept(
        self, eligibility: Eligibility, triggers: Sequence[Trigger], plans: list[PathPlan]
    ) -> None:
        """A path stays only if it still obeys the rules, and the learner is ready for it."""
        lines = [line for line, plan in enumerate(plans) if plan.steps]
        if not lines:
            return
        kept = [plans[line].steps for line in lines]
        obeyed = self.obey_rules(eligibility.select(np.array(lines)), kept)
        for line, steps, obeys in zip(lines, kept, obeyed, strict=True):
            learner, trigger = eligibility.learners[line], triggers[line]
            if not obeys:
                plans[line] = PathPlan(trigger.cause)
            elif learner.answers and trigger.causes & _MAY_MOVE_ABILITY:
                training_id = _first_choice(steps)
                if training_id and self.adaptive.is_unready(learner, training_id):
                    plans[line].cause = Cause.NOT_READY

    def _draft(
        self,
        eligibility: Eligibility,
        plans: list[PathPlan],
        offered: Offered,
        fallback: Fallback,
        display: Display,
    ) -> None:
        """What the rules require, then what ability calls for, then the look-ahead."""
        heads = eligibility.required(self._settings.path_length, is_path=True)
        by_ability: dict[int, tuple[slice, list[Step]]] = {}
        suits: dict[int, Callable[[int], bool]] = {}
        gained = {line: plan.new_groups for line, plan in enumerate(plans) if plan.new_groups}
        closed, numbers = [], self._state.vocabulary.trainings.numbers
        for line, learner in enumerate(eligibility.learners):
            if not has_adaptive_path(learner) or heads[line, -1, TRAINING]:
                continue
            head = [training for training in heads[line, :, TRAINING].tolist() if training]
            room = heads.shape[1] - len(head)
            if steps := self.adaptive.towards_goal(eligibility[line], head, room):
                closed.append(line)  # A path that leads to a goal holds nothing else.
            elif learner.answers:
                room -= min(places_for_groups(heads.shape[1]), room) if line in gained else 0
                steps = self.adaptive.for_project(eligibility[line], head, room)
                suits[line] = self.adaptive.suitability(learner, steps)
            courses = [numbers[step.id] for step in steps if step.kind == "training"]
            places = slice(len(head), len(head) + len(courses))
            heads[line, places, TRAINING], by_ability[line] = courses, (places, steps)
        paths = self._look_ahead.extend(eligibility, heads, offered, fallback, suits, gained)
        paths[closed] = heads[closed]
        for line, steps in enumerate(display.steps(paths, eligibility)):
            if line in by_ability:
                places, own = by_ability[line]
                trainings = (step for step in own if step.kind == "training")
                for step, shown in zip(trainings, steps[places], strict=True):
                    step.id = shown.id  # Ability plans courses.
                    if shown.basis and shown.basis.kind == "carry_on":
                        step.basis = shown.basis
                steps[places] = own
            plan = plans[line]
            if plan.steps and _first_choice(plan.steps) == _first_choice(steps):
                plan.cause = Cause.PROGRESS  # Nothing suits the learner better.
            else:
                plan.steps, plan.is_followed = steps, False


def _first_choice(steps: Sequence[Step]) -> str | None:
    """The first training that is not mandatory."""
    return next((step.id for step in chosen_trainings(steps)), None)
