"""Keeping a path while the learner follows it, and planning again when there is a cause."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.display import PIECES_A_PICK, Display, as_array
from trainrec_state.lists.fallback import Fallback
from trainrec_state.messages import Cause
from trainrec_state.models.assessed import has_adaptive_path
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.paths.look_ahead import LookAhead
from trainrec_state.rules.eligibility import Eligibility, LearnerEligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Aim, LastPath, LastStep, Step
from trainrec_state.store.state import State

if TYPE_CHECKING:
    from trainrec_state.paths.adaptive import AdaptivePlanner

_MAY_MOVE_ABILITY = BITS[Cause.ASSESSMENT] | BITS[Cause.COMPLETION] | BITS[Cause.VIEW]
_MAY_MOVE_GOAL = BITS[Cause.PROJECT_CHANGE] | BITS[Cause.GOAL] | BITS[Cause.RETRACTION]
_FAILED, _RETRACTED = BITS[Cause.FAILED_ASSESSMENT], BITS[Cause.RETRACTION]
_encode = msgspec.json.Encoder().encode


class Plan(msgspec.Struct, gc=False):
    """`steps` is JSON. `kept` is what remains of the last path, as long as that may still serve."""

    cause: Cause
    kept: Sequence[LastStep] = ()
    ids: Sequence[str] = ()
    steps: bytes = b"[]"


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
        sent: Sequence[LastPath | None],
        listed: Ints,
        fallback: Fallback,
        wording: Display,
    ) -> list[Plan]:
        plans = [
            self._continue(eligibility, line, trigger, last)
            for line, (trigger, last) in enumerate(zip(triggers, sent, strict=True))
        ]
        self._check_kept(eligibility, triggers, plans)
        due = [line for line, plan in enumerate(plans) if plan.cause is not Cause.PROGRESS]
        if due and self._settings.path_length:
            lines = np.array(due)
            drafts = [plans[line] for line in due]
            self._draft(eligibility.select(lines), drafts, listed[lines], fallback, wording)
        for plan, last in zip(plans, sent, strict=True):
            if last and plan.kept and plan.cause is Cause.PROGRESS:
                plan.ids, plan.steps = [step.id for step in plan.kept], last.as_json(plan.kept)
        return plans

    def obey_rules(self, eligibility: Eligibility, paths: Sequence[Sequence[LastStep]]) -> Flags:
        numbers = self._state.vocabulary.trainings.numbers
        trainings = [
            [(numbers.get(step.id, 0), step.mandatory) for step in path if step.kind == "training"]
            for path in paths
        ]
        return eligibility.accept(trainings)

    def goal(self, learner: Learner) -> Aim:
        project_id = self._state.vocabulary.projects.ids[learner.project] or None
        if learner.goal is None:
            return Aim(None, (), project_id)
        return Aim(learner.goal.object_id or None, learner.goal.names, project_id)

    def _continue(
        self, eligibility: Eligibility, line: int, trigger: Trigger, sent: LastPath | None
    ) -> Plan:
        """What remains of the path that was sent; or the cause for a new one."""
        learner, causes = eligibility.learners[line], trigger.causes
        if sent is None or not sent.steps or trigger.erased:
            return Plan(trigger.cause)
        if causes & _MAY_MOVE_GOAL and sent.goal != self.goal(learner):
            return Plan(trigger.cause)
        if causes & _FAILED and self.adaptive.is_setback(learner, trigger.answered):
            return Plan(Cause.FAILED_ASSESSMENT)
        if not {step.id for step in sent.steps if step.kind == "training"}.issuperset(
            trigger.completed
        ):
            return Plan(Cause.OFF_PATH)
        if causes & _RETRACTED:  # The path may rest on what was withdrawn.
            return Plan(Cause.RETRACTION)
        remaining = self._remaining(eligibility[line], sent.steps, trigger.answered)
        return Plan(Cause.PROGRESS, remaining) if remaining else Plan(Cause.PATH_FINISHED)

    def _remaining(
        self, eligible: LearnerEligibility, steps: Sequence[LastStep], answered: Sequence[str]
    ) -> list[LastStep]:
        numbers, done = self._state.vocabulary.trainings.numbers, eligible.done()
        remaining: list[LastStep] = []
        for step in steps:
            if step.kind == "question":
                if step.id not in answered:
                    remaining.append(step)
            elif numbers.get(step.id) not in done:
                remaining.append(step)
            elif all(earlier.kind == "question" for earlier in remaining):
                remaining.clear()  # The learner has gone on without these checks.
        return remaining

    def _check_kept(
        self, eligibility: Eligibility, triggers: Sequence[Trigger], plans: list[Plan]
    ) -> None:
        """A path stays only if it still obeys the rules, and the learner is ready for it."""
        lines = [line for line, plan in enumerate(plans) if plan.kept]
        if not lines:
            return
        kept = [plans[line].kept for line in lines]
        obeyed = self.obey_rules(eligibility.select(np.array(lines)), kept)
        for line, steps, obeys in zip(lines, kept, obeyed, strict=True):
            learner, trigger = eligibility.learners[line], triggers[line]
            if not obeys:
                plans[line] = Plan(trigger.cause)
            elif learner.answers and trigger.causes & _MAY_MOVE_ABILITY:
                training_id = _first_choice(steps)
                if training_id and self.adaptive.is_unready(learner, training_id):
                    plans[line].cause = Cause.NOT_READY

    def _draft(
        self,
        eligibility: Eligibility,
        plans: list[Plan],
        listed: Ints,
        fallback: Fallback,
        wording: Display,
    ) -> None:
        """What the rules require, then what ability calls for, then the look-ahead."""
        heads = eligibility.required(self._settings.path_length, is_path=True)
        coached: dict[int, tuple[slice, list[Step]]] = {}
        suits: dict[int, Callable[[int], bool]] = {}
        closed = []
        for line, learner in enumerate(eligibility.learners):
            if has_adaptive_path(learner) and not heads[line, -1, TRAINING]:
                _, steps = coached[line] = self._adaptive_steps(eligibility[line], heads[line])
                if steps and self.adaptive.goal_targets(learner):
                    closed.append(line)  # A path that leads to a goal holds nothing else.
                elif learner.answers:
                    suits[line] = self.adaptive.suitability(self.adaptive.ability(learner))
        paths = self._look_ahead.extend(eligibility, heads, listed, fallback, suits)
        paths[closed] = heads[closed]
        ids = self._state.vocabulary.trainings.ids
        worded = wording.pieces(paths, eligibility.histories, is_path=True)
        for line, (plan, trainings, pieces) in enumerate(
            zip(plans, paths[..., TRAINING].tolist(), worded, strict=True)
        ):
            plan.ids = step_ids = [ids[training] for training in trainings if training]
            if line in coached:
                places, steps = coached[line]
                step_ids[places] = [step.id for step in steps]
                own = slice(PIECES_A_PICK * places.start, PIECES_A_PICK * places.stop)
                pieces[own] = [b"," + _encode(step) for step in steps]
            plan.steps = as_array(pieces)
            if plan.kept and _first_choice(plan.kept) == _first_choice(_decode_steps(plan.steps)):
                plan.cause = Cause.PROGRESS  # Nothing suits the learner better.

    def _adaptive_steps(self, eligible: LearnerEligibility, head: Ints) -> tuple[slice, list[Step]]:
        """Add the trainings that ability calls for. Returns their places, and all its steps."""
        catalog, numbers = self._state.catalog, self._state.vocabulary.trainings.numbers
        required = [training for training in head[:, TRAINING].tolist() if training]
        ability = self.adaptive.ability(eligible.learner)
        steps, end = [], len(required)
        for kind, name, reason in self.adaptive.plan(eligible, ability, required, len(head) - end):
            if kind == "training":
                head[end, TRAINING], end = numbers[name], end + 1
                steps.append(
                    Step(kind, name, catalog.title(name), catalog.training(name).url, reason)
                )
            else:
                steps.append(Step(kind, name, name, None, reason))
        return slice(len(required), end), steps


_decode_steps = msgspec.json.Decoder(list[LastStep]).decode


def _first_choice(steps: Sequence[LastStep]) -> str | None:
    """The first training that is not mandatory."""
    return next((step.id for step in steps if step.kind == "training" and not step.mandatory), None)
