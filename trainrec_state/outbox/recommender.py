"""What each learner's messages say, under one model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trainrec_state.events import NO_METHOD
from trainrec_state.facts.fact import learner_key, to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.lists.building import build_lists, put_goals_first
from trainrec_state.lists.display import Display, ShownEntry
from trainrec_state.lists.fallback import Fallback
from trainrec_state.messages import LISTS, PATHS, Cause
from trainrec_state.methods import make_method, method_class
from trainrec_state.methods.protocol import Method
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Ints
from trainrec_state.outbox.outgoing import Message, content_of, message_id
from trainrec_state.paths.kernels import CANDIDATES
from trainrec_state.paths.look_ahead import Offered
from trainrec_state.paths.planner import PathPlan, PathPlanner
from trainrec_state.paths.regrouping import project_groups
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import no_entries
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Assignment, LastMessage, last_sent
from trainrec_state.store.state import State

Arms = Sequence[Assignment | None]


class Draft(NamedTuple):
    """A message that has no id, sequence or time yet, and the one that it would follow."""

    message: Message
    last: LastMessage | None


class Recommender:
    def __init__(self, state: State, model: Model, settings: Settings) -> None:
        self.settings = settings
        self._state = state
        self._rules: Rules | None = None
        self._display: Display | None = None
        self.serve(model)

    def serve(self, model: Model) -> None:
        name = self.settings.method
        self.model, self._methods = model, {name: make_method(name, self._state, model)}
        vars(self).pop("planner", None)

    @cached_property
    def planner(self) -> PathPlanner:
        return PathPlanner(self._state, self.model, self.settings)

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.revision != self._state.catalog.revision:
            self._rules = Rules(self._state)
        return self._rules

    @property
    def display(self) -> Display:
        if self._display is None or self._display.revision != self._state.catalog.revision:
            self._display = Display(self._state)
        return self._display

    def method(self, name: str | None = None, *, may_fit: bool = True) -> Method:
        """The method in service, or another one, which is fitted now if it needs that."""
        name = name or self.settings.method
        if name not in self._methods:
            method = make_method(name, self._state, self.model)
            if may_fit and method.parameters is None and (fitted := method.fit()):
                method = make_method(name, self._state, Model(self.model.parts | {name: fitted}))
            self._methods[name] = method
        return self._methods[name]

    def eligibility(self, learners: Sequence[Learner], now: Ints | int) -> Eligibility:
        return Eligibility(self.rules, self._state.columns, learners, now)

    def arms(self, eligibility: Eligibility) -> Arms:
        """The arm that serves each learner. One whose method awaits its fit serves nobody yet."""
        run = self.rules.experiments.running(eligibility.latest_time)
        if run is None:
            return [None] * len(eligibility)
        arms = [
            Assignment(run.id, one.method) if self._can_serve(one.method) else None
            for one in run.arms
        ] + [None]
        return [arms[run.arm_of(learner.id)] for learner in eligibility.learners]

    def entries(
        self,
        eligibility: Eligibility,
        arms: Arms,
        fallback: Fallback,
        length: int,
        method: str | None = None,
        best: Ints | None = None,
    ) -> Ints:
        """Each learner's list, by their arm's method or else by `method`."""
        if not any(arms):
            return build_lists(self.method(method), fallback, eligibility, length, best)
        entries, names = no_entries(len(arms), length), [arm.method if arm else "" for arm in arms]
        for name in dict.fromkeys(names):
            lines = [line for line, own in enumerate(names) if own == name]
            chosen = eligibility.select(np.array(lines))
            if name == NO_METHOD:
                entries[lines] = chosen.duties(length, is_path=False)
                continue
            serving = self.method(name or method, may_fit=False)
            own_best = None if best is None else best[lines]
            entries[lines] = build_lists(serving, fallback, chosen, length, own_best)
            if best is not None and own_best is not None:
                best[lines] = own_best
        return entries

    def drafts(
        self,
        eligibility: Eligibility,
        triggers: Sequence[Trigger],
        topics: Sequence[str],
        length: int | None = None,
        method: str | None = None,
    ) -> dict[str, list[Draft]]:
        """For each topic, what each learner would be told now. `method` overrides their arm."""
        database, learners = self._state.database, eligibility.learners
        keys, version = [learner_key(learner.id) for learner in learners], self.model.version
        arms: Arms = [None] * len(keys) if method else self.arms(eligibility)
        length, fallback = length or self.settings.list_length, Fallback(self._state)
        aiming = [
            line
            for line, (learner, arm) in enumerate(zip(learners, arms, strict=True))
            if learner.goal and not (arm and arm.method == NO_METHOD)
        ]
        # A list agrees with the path to a goal, so that is planned even if it is not asked for.
        planned = list(range(len(keys))) if PATHS in topics else aiming
        best = no_entries(len(keys), CANDIDATES if planned else 0)
        entries = self.entries(eligibility, arms, fallback, length, method, best=best)
        sent, plans = last_sent(database, PATHS, [keys[line] for line in planned]), []
        if planned:
            lines = np.array(planned)
            plans = self._plans(
                eligibility.select(lines),
                [triggers[line] for line in planned],
                sent,
                [arms[line] for line in planned],
                Offered(entries, best).select(lines),
                fallback,
            )
        drafts, display, undated = {}, self.display, to_datetime(0)
        if LISTS in topics:
            paths = (
                {line: plans[line] for line in aiming}
                if PATHS in topics
                else dict(zip(aiming, plans, strict=True))
            )
            shown = self._shown(eligibility, entries, paths)
            drafts[LISTS] = [
                Draft(
                    Message("", one.learner_id, 0, undated, one.cause, version, own, arm=arm), last
                )
                for one, own, arm, last in zip(
                    triggers, shown, arms, last_sent(database, LISTS, keys), strict=True
                )
            ]
        if PATHS in topics:
            goal = self.planner.goal
            drafts[PATHS] = [
                Draft(
                    Message(
                        "",
                        one.id,
                        0,
                        undated,
                        plan.cause,
                        version,
                        None,
                        goal(one),
                        display.path(plan.steps),
                        arm,
                        groups=project_groups(self._state, one),
                        followed=plan.is_followed,
                    ),
                    last,
                )
                for one, plan, arm, last in zip(learners, plans, arms, sent, strict=True)
            ]
        return drafts

    def lists(
        self, learners: Sequence[Learner], now: Ints | int, length: int | None, method: str | None
    ) -> list[Message]:
        return self._query(LISTS, learners, now, Cause.QUERY, length, method)

    def path(self, learner: Learner, now: int, cause: Cause = Cause.QUERY) -> Message:
        """The path that was last sent, as long as it holds; or else the one that would be."""
        return self.paths([learner], now, cause)[0]

    def paths(
        self, learners: Sequence[Learner], now: int, cause: Cause = Cause.QUERY
    ) -> list[Message]:
        return self._query(PATHS, learners, now, cause, None, None)

    def _can_serve(self, name: str) -> bool:
        return (
            name in (NO_METHOD, self.settings.method)
            or name in self.model.arm_methods
            or method_class(name).fit is Method.fit
        )

    def _shown(
        self, eligibility: Eligibility, entries: Ints, paths: Mapping[int, PathPlan]
    ) -> list[list[ShownEntry]]:
        """The lists, with the next steps of these lines' paths to their goals moved up."""
        course, goal_steps = self._state.vocabulary.course, self.planner.goal_steps
        found = ((line, goal_steps(eligibility[line], path.steps)) for line, path in paths.items())
        if steps := {line: own for line, own in found if own}:
            lines, courses = (
                np.array(list(steps)),
                [[course(s.id) for s in own] for own in steps.values()],
            )
            entries[lines] = put_goals_first(eligibility.select(lines), entries[lines], courses)
        shown = self.display.entries(entries, eligibility)
        for line, own in steps.items():
            self.display.give_reasons_of(own, shown[line])
        return shown

    def _plans(
        self,
        eligibility: Eligibility,
        triggers: Sequence[Trigger],
        sent: Sequence[LastMessage | None],
        arms: Arms,
        offered: Offered,
        fallback: Fallback,
    ) -> list[PathPlan]:
        """A path is not kept across a change of arm. Those held back get only their duties."""
        kept = [
            last if last and last.arm == arm else None for last, arm in zip(sent, arms, strict=True)
        ]
        plans = self.planner.plans(eligibility, triggers, kept, offered, fallback, self.display)
        held_back = [line for line, arm in enumerate(arms) if arm and arm.method == NO_METHOD]
        if held_back and self.settings.path_length:
            chosen = eligibility.select(np.array(held_back))
            duties = chosen.duties(self.settings.path_length, is_path=True)
            for line, steps in zip(held_back, self.display.steps(duties, chosen), strict=True):
                plans[line] = PathPlan(triggers[line].cause, steps)
        return plans

    def _query(
        self,
        topic: str,
        learners: Sequence[Learner],
        now: Ints | int,
        cause: Cause,
        length: int | None,
        method: str | None,
    ) -> list[Message]:
        """An answer that says what the last message said carries that message's header."""
        times = zip(learners, np.full(len(learners), now).tolist(), strict=True)
        triggers = [Trigger(learner.id, time, BITS[cause]) for learner, time in times]
        drafts = self.drafts(self.eligibility(learners, now), triggers, [topic], length, method)
        for learner, (message, last) in zip(learners, drafts[topic], strict=True):
            content = content_of(message)
            if last is not None and content == content_of(last):
                message.id, message.sequence = last.id, last.sequence
                message.at, message.cause = last.at, last.cause
            else:
                message.id, message.cause = message_id(topic, message, content, 0), Cause.QUERY
                message.at = to_datetime(learner.latest.at if learner.latest else 0)
        return [draft.message for draft in drafts[topic]]
