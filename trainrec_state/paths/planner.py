"""Keeping a path while the learner follows it, and planning again when there is a cause."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from trainrec_state.fallback import Fallback
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner
from trainrec_state.messages import Cause
from trainrec_state.model import Model
from trainrec_state.paths.assessed import is_coached
from trainrec_state.paths.look_ahead import LookAhead
from trainrec_state.reasons import explain
from trainrec_state.rules import Pick, Standing
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Aim, SentPath, Step
from trainrec_state.triggers import BITS, Trigger

if TYPE_CHECKING:
    from trainrec_state.paths.coach import Coach

_MAY_MOVE_ABILITY = BITS[Cause.ASSESSMENT] | BITS[Cause.COMPLETION] | BITS[Cause.VIEW]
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

    def plans(self, requests: Sequence[Request], fallback: Fallback) -> list[Plan]:
        plans = []
        drafts: list[list[Pick | Step]] = []
        for request in requests:
            cause, kept = self._continue(request.standing, request.trigger, request.sent)
            draft = [] if cause is Cause.PROGRESS else self._draft(request, fallback)
            if cause is Cause.NOT_READY and self._first_choice(draft) == self._first_choice(kept):
                cause, draft = Cause.PROGRESS, []  # Nothing suits the learner better.
            steps = kept if cause is Cause.PROGRESS else []
            plans.append(Plan(cause, self.goal(request.standing.learner), steps))
            drafts.append(draft)
        learners = [request.standing.learner for request in requests]
        picks = [[entry for entry in draft if isinstance(entry, tuple)] for draft in drafts]
        reasons = iter(explain(self._knowledge, learners, picks))
        ids = self._knowledge.vocabulary.trainings.ids
        for plan, draft in zip(plans, drafts, strict=True):
            for entry in draft:
                if isinstance(entry, tuple):
                    entry = self._training(ids[entry[0]], next(reasons), entry[4])
                plan.steps.append(entry)
        return plans

    def _draft(self, request: Request, fallback: Fallback) -> list[Pick | Step]:
        """What the rules require, then what ability calls for, then the look-ahead."""
        standing, _, _, listed = request
        learner, length = standing.learner, self._settings.path_length
        picks = standing.path_head()
        if not is_coached(learner) or len(picks) >= length:
            return [*self._look_ahead.plan(standing, listed, fallback, length, picks)]
        coach, numbers = self.coach, self._knowledge.vocabulary.trainings.numbers
        ability = coach.ability(learner)
        draft: list[Pick | Step] = [*picks.values()]
        steps = coach.plan(standing, ability, picks, length - len(picks))
        for kind, name, reason in steps:
            if kind == "training":
                picks[numbers[name]] = (numbers[name], 0.0, 0, 0, False)
                draft.append(self._training(name, reason))
            else:
                draft.append(Step(kind, name, name, None, reason))
        planned = len(picks)
        # A path that leads to a goal holds nothing else.
        if planned < length and not (steps and coach.goal_targets(learner)):
            suits = coach.suitability(ability) if learner.answers else None
            draft += self._look_ahead.plan(standing, listed, fallback, length, picks, suits)[
                planned:
            ]
        return draft

    def _training(self, training_id: str, reason: str, mandatory: bool = False) -> Step:
        training = self._knowledge.catalog.training(training_id)
        title = training.title or training_id
        return Step("training", training_id, title, training.url, reason, mandatory)

    def _first_choice(self, steps: Sequence[Pick | Step]) -> str | None:
        """The first training that is not mandatory."""
        for step in steps:
            if isinstance(step, tuple):
                if not step[4]:
                    return self._knowledge.vocabulary.trainings.ids[step[0]]
            elif step.kind == "training" and not step.mandatory:
                return step.id
        return None

    def obeys_rules(self, standing: Standing, steps: Sequence[Step]) -> bool:
        numbers = self._knowledge.vocabulary.trainings.numbers
        trainings = [step for step in steps if step.kind == "training"]
        return standing.accepts_path([(numbers.get(s.id, 0), s.mandatory) for s in trainings])

    def _continue(
        self, standing: Standing, trigger: Trigger, sent: SentPath | None
    ) -> tuple[Cause, list[Step]]:
        """`progress` and what remains of the path that was sent, or the cause for a new one."""
        learner = standing.learner
        if sent is None or not sent.steps:
            return trigger.cause, []
        if trigger.causes & _MAY_MOVE_GOAL and sent.goal != self.goal(learner):
            return trigger.cause, []
        if trigger.has(Cause.FAILED_ASSESSMENT) and self.coach.is_setback(
            learner, trigger.answered
        ):
            return Cause.FAILED_ASSESSMENT, []
        on_path = [step.id for step in sent.steps if step.kind == "training"]
        if any(training_id not in on_path for training_id in trigger.completed):
            return Cause.OFF_PATH, []
        if trigger.has(Cause.RETRACTION):  # The path may rest on what was withdrawn.
            return Cause.RETRACTION, []
        remaining = self._remaining(standing, sent.steps, trigger.answered)
        if not remaining:
            return Cause.PATH_FINISHED, []
        if not self.obeys_rules(standing, remaining):
            return trigger.cause, []
        if learner.answers and trigger.causes & _MAY_MOVE_ABILITY:
            training_id = self._first_choice(remaining)
            if training_id and self.coach.is_unready(learner, training_id):
                return Cause.NOT_READY, remaining
        return Cause.PROGRESS, remaining

    def _remaining(
        self, standing: Standing, steps: Sequence[Step], answered: Sequence[str]
    ) -> list[Step]:
        numbers = self._knowledge.vocabulary.trainings.numbers
        remaining: list[Step] = []
        for step in steps:
            if step.kind == "question":
                if step.id not in answered:
                    remaining.append(step)
            elif numbers.get(step.id) not in standing.done:
                remaining.append(step)
            elif all(earlier.kind == "question" for earlier in remaining):
                remaining.clear()  # The learner has gone on without these checks.
        return remaining

    def goal(self, learner: Learner) -> Aim:
        project_id = self._knowledge.vocabulary.projects.ids[learner.project] or None
        if learner.goal is None:
            return Aim(None, (), project_id)
        return Aim(learner.goal.object_id or None, learner.goal.names, project_id)
