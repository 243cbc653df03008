"""Keeping a path while the learner follows it, and planning again when there is a cause."""

from collections.abc import Sequence
from typing import NamedTuple

from trainrec_state.fallback import Fallback
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.messages import Cause
from trainrec_state.model import Model
from trainrec_state.paths.look_ahead import LookAhead
from trainrec_state.reasons import explain
from trainrec_state.rules import Pick, Standing
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Aim, SentPath, Step
from trainrec_state.triggers import BITS, Trigger

_MAY_MOVE_GOAL = BITS[Cause.PROJECT_CHANGE] | BITS[Cause.GOAL] | BITS[Cause.RETRACTION]


class Request(NamedTuple):
    standing: Standing
    trigger: Trigger
    sent: SentPath | None
    listed: Sequence[Pick]


class Plan(NamedTuple):
    cause: Cause
    goal: Aim
    steps: list[Step]


class Planner:
    """Lives as long as its model."""

    def __init__(self, knowledge: Knowledge, model: Model, settings: Settings) -> None:
        self._knowledge = knowledge
        self._length = settings.path_length
        self._look_ahead = LookAhead(knowledge, model)

    def plans(self, requests: Sequence[Request], fallback: Fallback) -> list[Plan]:
        plans = []
        planned: list[list[Pick]] = []
        for standing, trigger, sent, listed in requests:
            cause, steps = self._continue(standing, trigger, sent)
            picks = [] if steps else self._look_ahead.plan(standing, listed, fallback, self._length)
            plans.append(Plan(cause, self._goal(standing.learner), steps))
            planned.append(picks)
        learners = [request.standing.learner for request in requests]
        reasons = iter(explain(self._knowledge, learners, planned))
        ids, training_of = (
            self._knowledge.vocabulary.trainings.ids,
            self._knowledge.catalog.training,
        )
        for plan, picks in zip(plans, planned, strict=True):
            for number, _, _, _, mandatory in picks:
                training_id = ids[number]
                training = training_of(training_id)
                title = training.title or training_id
                step = Step("training", training_id, title, training.url, next(reasons), mandatory)
                plan.steps.append(step)
        return plans

    def obeys_rules(self, standing: Standing, steps: Sequence[Step]) -> bool:
        numbers = self._knowledge.vocabulary.trainings.numbers
        trainings = [step for step in steps if step.kind == "training"]
        return standing.accepts_path([(numbers.get(s.id, 0), s.mandatory) for s in trainings])

    def _continue(
        self, standing: Standing, trigger: Trigger, sent: SentPath | None
    ) -> tuple[Cause, list[Step]]:
        """What remains of the path that was sent; or no steps, and the cause for a new one."""
        if sent is None or not sent.steps:
            return trigger.cause, []
        if trigger.causes & _MAY_MOVE_GOAL and sent.goal != self._goal(standing.learner):
            return trigger.cause, []
        if trigger.has(Cause.FAILED_ASSESSMENT):
            return Cause.FAILED_ASSESSMENT, []
        on_path = [step.id for step in sent.steps if step.kind == "training"]
        if any(training_id not in on_path for training_id in trigger.completed):
            return Cause.OFF_PATH, []
        numbers = self._knowledge.vocabulary.trainings.numbers
        remaining = [
            step
            for step in sent.steps
            if (
                numbers.get(step.id) not in standing.done
                if step.kind == "training"
                else step.id not in trigger.answered
            )
        ]
        if not remaining:
            return Cause.PATH_FINISHED, []
        if not self.obeys_rules(standing, remaining):
            return trigger.cause, []
        return Cause.PROGRESS, remaining

    def _goal(self, learner: Learner) -> Aim:
        project_id = self._knowledge.vocabulary.projects.ids[learner.project] or None
        if learner.goal is None:
            return Aim(None, (), project_id)
        return Aim(learner.goal.object_id or None, learner.goal.names, project_id)
