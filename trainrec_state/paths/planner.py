"""Keeping a path while the learner follows it, and planning again when there is a cause."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from trainrec_state.arrays import Flags, Ints
from trainrec_state.fallback import Fallback
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.messages import Cause
from trainrec_state.model import Model
from trainrec_state.paths.assessed import is_coached
from trainrec_state.paths.look_ahead import LookAhead
from trainrec_state.rules.picks import TRAINING
from trainrec_state.rules.standings import Standing, Standings
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Aim, LastPath, LastStep, Step
from trainrec_state.triggers import BITS, Trigger
from trainrec_state.wording import PIECES_A_PICK, Wording, as_array

if TYPE_CHECKING:
    from trainrec_state.paths.coach import Coach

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


class Planner:
    """Lives as long as its model. A learner with answers or a goal is planned for by ability."""

    def __init__(self, knowledge: Knowledge, model: Model, settings: Settings) -> None:
        self._knowledge, self._model, self._settings = knowledge, model, settings
        self._coach: Coach | None = None

    @cached_property
    def _look_ahead(self) -> LookAhead:
        return LookAhead(self._knowledge, self._model)

    @property
    def coach(self) -> "Coach":
        if self._coach is None or self._coach.revision != self._knowledge.catalog.revision:
            from trainrec_state.paths.coach import Coach  # Only those with assessments load it.

            parameters = self._model.parts.get("ability")
            self._coach = Coach(self._knowledge, parameters, self._settings.planner)
        return self._coach

    def forget_learners(self) -> None:
        """After an erasure, keep nothing in memory that came from a learner's facts."""
        if self._coach is not None:
            self._coach.forget_learners()

    def plans(
        self,
        standings: Standings,
        triggers: Sequence[Trigger],
        sent: Sequence[LastPath | None],
        listed: Ints,
        fallback: Fallback,
        wording: Wording,
    ) -> list[Plan]:
        plans = [
            self._continue(standings, line, trigger, last)
            for line, (trigger, last) in enumerate(zip(triggers, sent, strict=True))
        ]
        self._check_kept(standings, triggers, plans)
        due = [line for line, plan in enumerate(plans) if plan.cause is not Cause.PROGRESS]
        if due and self._settings.path_length:
            lines = np.array(due)
            drafts = [plans[line] for line in due]
            self._draft(standings.select(lines), drafts, listed[lines], fallback, wording)
        for plan, last in zip(plans, sent, strict=True):
            if last and plan.kept and plan.cause is Cause.PROGRESS:
                plan.ids, plan.steps = [step.id for step in plan.kept], last.as_json(plan.kept)
        return plans

    def obey_rules(self, standings: Standings, paths: Sequence[Sequence[LastStep]]) -> Flags:
        numbers = self._knowledge.vocabulary.trainings.numbers
        trainings = [
            [(numbers.get(step.id, 0), step.mandatory) for step in path if step.kind == "training"]
            for path in paths
        ]
        return standings.accept(trainings)

    def goal(self, learner: Learner) -> Aim:
        project_id = self._knowledge.vocabulary.projects.ids[learner.project] or None
        if learner.goal is None:
            return Aim(None, (), project_id)
        return Aim(learner.goal.object_id or None, learner.goal.names, project_id)

    def _continue(
        self, standings: Standings, line: int, trigger: Trigger, sent: LastPath | None
    ) -> Plan:
        """What remains of the path that was sent; or the cause for a new one."""
        learner, causes = standings.learners[line], trigger.causes
        if sent is None or not sent.steps or trigger.erased:
            return Plan(trigger.cause)
        if causes & _MAY_MOVE_GOAL and sent.goal != self.goal(learner):
            return Plan(trigger.cause)
        if causes & _FAILED and self.coach.is_setback(learner, trigger.answered):
            return Plan(Cause.FAILED_ASSESSMENT)
        if not {step.id for step in sent.steps if step.kind == "training"}.issuperset(
            trigger.completed
        ):
            return Plan(Cause.OFF_PATH)
        if causes & _RETRACTED:  # The path may rest on what was withdrawn.
            return Plan(Cause.RETRACTION)
        remaining = self._remaining(standings[line], sent.steps, trigger.answered)
        return Plan(Cause.PROGRESS, remaining) if remaining else Plan(Cause.PATH_FINISHED)

    def _remaining(
        self, standing: Standing, steps: Sequence[LastStep], answered: Sequence[str]
    ) -> list[LastStep]:
        numbers, done = self._knowledge.vocabulary.trainings.numbers, standing.done()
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
        self, standings: Standings, triggers: Sequence[Trigger], plans: list[Plan]
    ) -> None:
        """A path stays only if it still obeys the rules, and the learner is ready for it."""
        lines = [line for line, plan in enumerate(plans) if plan.kept]
        if not lines:
            return
        kept = [plans[line].kept for line in lines]
        obeyed = self.obey_rules(standings.select(np.array(lines)), kept)
        for line, steps, obeys in zip(lines, kept, obeyed, strict=True):
            learner, trigger = standings.learners[line], triggers[line]
            if not obeys:
                plans[line] = Plan(trigger.cause)
            elif learner.answers and trigger.causes & _MAY_MOVE_ABILITY:
                training_id = _first_choice(steps)
                if training_id and self.coach.is_unready(learner, training_id):
                    plans[line].cause = Cause.NOT_READY

    def _draft(
        self,
        standings: Standings,
        plans: list[Plan],
        listed: Ints,
        fallback: Fallback,
        wording: Wording,
    ) -> None:
        """What the rules require, then what ability calls for, then the look-ahead."""
        heads = standings.required(self._settings.path_length, is_path=True)
        coached: dict[int, tuple[slice, list[Step]]] = {}
        suits: dict[int, Callable[[int], bool]] = {}
        closed = []
        for line, learner in enumerate(standings.learners):
            if is_coached(learner) and not heads[line, -1, TRAINING]:
                _, steps = coached[line] = self._coach_steps(standings[line], heads[line])
                if steps and self.coach.goal_targets(learner):
                    closed.append(line)  # A path that leads to a goal holds nothing else.
                elif learner.answers:
                    suits[line] = self.coach.suitability(self.coach.ability(learner))
        paths = self._look_ahead.extend(standings, heads, listed, fallback, suits)
        paths[closed] = heads[closed]
        ids = self._knowledge.vocabulary.trainings.ids
        worded = wording.pieces(paths, standings.histories, is_path=True)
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

    def _coach_steps(self, standing: Standing, head: Ints) -> tuple[slice, list[Step]]:
        """Add the trainings that ability calls for. Returns their places, and all its steps."""
        catalog, numbers = self._knowledge.catalog, self._knowledge.vocabulary.trainings.numbers
        required = [training for training in head[:, TRAINING].tolist() if training]
        ability = self.coach.ability(standing.learner)
        steps, end = [], len(required)
        for kind, name, reason in self.coach.plan(standing, ability, required, len(head) - end):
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
