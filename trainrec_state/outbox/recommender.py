"""What each learner's messages say, under one model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainrec_state.events import NO_METHOD
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS, Trigger
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.building import build_lists, put_goals_first
from trainrec_state.lists.courses import Courses
from trainrec_state.lists.display import Display
from trainrec_state.lists.fallback import Fallback
from trainrec_state.lists.news import News
from trainrec_state.lists.outlines import Outlines
from trainrec_state.messages import LISTS, PATHS, Cause
from trainrec_state.methods import make_method, method_class
from trainrec_state.methods.protocol import Method
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.outbox.encoding import Encoder
from trainrec_state.outbox.last_sent import LastSent
from trainrec_state.paths.kernels import CANDIDATES
from trainrec_state.paths.look_ahead import Offered
from trainrec_state.paths.planner import PathPlanner
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING, no_entries
from trainrec_state.settings import Settings
from trainrec_state.store.abbreviations import Abbreviations
from trainrec_state.store.sent import Assignment, sent_message_ids
from trainrec_state.store.state import State

_Arm = Assignment | None


class Arms(NamedTuple):
    """Each learner is served by the arm at their place among the `choices`."""

    choices: Sequence[_Arm]
    places: Ints

    def lines(self, method: str) -> Flags:
        return np.array([(arm.method if arm else "") == method for arm in self.choices])[
            self.places
        ]


class Drafts(NamedTuple):
    """Messages that have no sequence or time yet, and those that they would follow."""

    new: Outlines
    last: Outlines


class Recommender:
    def __init__(self, state: State, model: Model, settings: Settings) -> None:
        self.settings, self.texts = settings, Names()
        self.last_sent = LastSent(state.database, self.texts)
        self.courses, self.abbreviations = Courses(state, self.texts), Abbreviations()
        self._state = state
        self._rules: Rules | None = None
        self._display: Display | None = None
        self._encoder: Encoder | None = None
        self.planner = PathPlanner(state, model, settings, self.texts)
        self._methods: dict[str, Method] = {}
        self.serve(model)

    def serve(self, model: Model) -> None:
        name = self.settings.method
        method = make_method(name, self._state, model)
        if last := self._methods.get(name):
            method.succeed(last)
        self.model, self._methods = model, {name: method}
        self._unfitted: set[str] = set()
        self.planner.drafter.serve(model)

    def forget_erased(self) -> None:
        """Keep nothing in memory that came from the facts or the messages of an erased learner."""
        self.last_sent.forget(self._state.erased_until)
        if self.planner.forget_learners(self.last_sent.goals()):
            self._encoder = None

    @property
    def rules(self) -> Rules:
        if self._rules is None or self._rules.revision != self._state.catalog.revision:
            self._rules = Rules(self._state)
        return self._rules

    @property
    def encoder(self) -> Encoder:
        if self._encoder is None or self._encoder.is_spent:
            self._encoder = Encoder(self._state.catalog, self.texts, self.abbreviations)
        return self._encoder

    def display(self, eligibility: Eligibility) -> Display:
        if self._display is None or self._display.offers is not eligibility.offers:
            self._display = Display(self._state, eligibility.offers, self.texts, self.courses)
        return self._display

    def method(self, name: str | None = None, *, may_fit: bool = True) -> Method:
        """The method in service, or another one, which is fitted now if it needs that."""
        name = name or self.settings.method
        if name not in self._methods:
            self._methods[name] = make_method(name, self._state, self.model)
            self._unfitted.add(name)
        if may_fit and name in self._unfitted:
            if self._methods[name].parameters is None and (fitted := self._methods[name].fit()):
                model = Model(self.model.parts | {name: fitted})
                self._methods[name] = make_method(name, self._state, model)
            self._unfitted.remove(name)
        return self._methods[name]

    def eligibility(self, learners: Sequence[Learner], now: Ints | int) -> Eligibility:
        return Eligibility(self.rules, self._state.columns, learners, now)

    def arms(self, eligibility: Eligibility) -> Arms:
        """The arm that serves each learner. One whose method awaits its fit serves nobody yet."""
        run = self.rules.experiments.running(eligibility.latest_time)
        if run is None:
            return _no_arms(eligibility)
        arms = [
            Assignment(run.id, one.method) if self._can_serve(one.method) else None
            for one in run.arms
        ]
        places = [run.arm_of(learner.id) for learner in eligibility.learners]
        return Arms([*arms, None], np.array(places, np.int64))

    def as_texts(self, arms: Arms) -> Ints:
        return np.array([o.as_text(self.texts, arm) for arm in arms.choices])[arms.places]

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
        if not any(arms.choices):
            return build_lists(self.method(method), fallback, eligibility, length, best)
        entries = no_entries(len(eligibility), length)
        for name in dict.fromkeys(arm.method if arm else "" for arm in arms.choices):
            if not len(lines := np.flatnonzero(arms.lines(name))):
                continue
            chosen = eligibility.select(lines)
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
        news: News,
        topics: Sequence[str],
        length: int | None = None,
        method: str | None = None,
    ) -> dict[str, Drafts]:
        """For each topic, what each learner would be told now. `method` overrides their arm."""
        keys, display = news.keys, self.display(eligibility)
        arms = _no_arms(eligibility) if method else self.arms(eligibility)
        arm_texts, is_held_back = self.as_texts(arms), arms.lines(NO_METHOD)
        length, fallback = length or self.settings.list_length, Fallback(self._state)
        has_goal = np.array(
            [learner.goal is not None for learner in eligibility.learners], np.bool_
        )
        aiming = np.flatnonzero(has_goal & ~is_held_back)
        # A list agrees with the path to a goal, so that is planned even if it is not asked for.
        planned = aiming if self.settings.path_length else aiming[:0]
        planned = np.arange(len(keys)) if PATHS in topics else planned
        best = no_entries(len(keys), CANDIDATES if len(planned) else 0)
        entries = self.entries(eligibility, arms, fallback, length, method, best=best)
        drafts, to_goals = {}, o.no_words(len(aiming), 1)
        if len(planned):
            own = news.select(planned)
            chosen, offered = eligibility.select(planned), Offered(entries, best).select(planned)
            sent = self.last_sent.get(PATHS, own.keys)
            # A path is not kept across a change of arm.
            kept = sent.blanked(sent.heads["arm"] != arm_texts[planned])
            paths = self.planner.plans(chosen, own, kept, offered, fallback, display)
            paths.heads["arm"] = arm_texts[planned]
            self._hold_back(chosen, own, paths, np.flatnonzero(is_held_back[planned]))
            drafts[PATHS], to_goals = (
                Drafts(paths, sent),
                paths.entries[np.searchsorted(planned, aiming)],
            )
        if LISTS in topics:
            worded = self._worded(eligibility, entries, aiming, to_goals)
            causes = o.causes_of(news.bits)
            lists = Outlines.of(worded, cause=causes, arm=arm_texts)
            drafts[LISTS] = Drafts(lists, self.last_sent.get(LISTS, keys))
        return {topic: drafts[topic] for topic in topics}

    def lists(
        self, learners: Sequence[Learner], now: Ints | int, length: int | None, method: str | None
    ) -> list[bytes]:
        return self._query(LISTS, learners, now, Cause.QUERY, length, method)

    def paths(
        self, learners: Sequence[Learner], now: int, cause: Cause = Cause.QUERY
    ) -> list[bytes]:
        """Each path that was last sent, as long as it holds; or else the one that would be."""
        return self._query(PATHS, learners, now, cause, None, None)

    def _can_serve(self, name: str) -> bool:
        return (
            name in (NO_METHOD, self.settings.method)
            or name in self.model.arm_methods
            or method_class(name).fit is Method.fit
        )

    def _worded(self, eligibility: Eligibility, entries: Ints, aiming: Ints, paths: Ints) -> Ints:
        """The lists, with the next steps of some lines' paths to their goals moved up."""
        display = self.display(eligibility)
        if not len(aiming):
            return display.word(entries, eligibility)
        steps = self.planner.goal_steps(eligibility.select(aiming), paths)
        courses = display.courses(steps)
        lines, steps, courses = (own[steps[:, 0, o.ITEM] != 0] for own in (aiming, steps, courses))
        entries[lines] = put_goals_first(eligibility.select(lines), entries[lines], courses)
        worded = display.word(entries, eligibility)
        # An entry that is listed for a goal has the reason of its step.
        found, places = np.nonzero(o.has_phrase(worded[lines], "goal"))
        is_its_step = courses[found] == entries[lines[found], places, TRAINING, None]
        reasons = steps[found, is_its_step.argmax(axis=1), o.REASON]
        has_basis = o.phrase_of(reasons) != o.VERBATIM
        worded[lines[found[has_basis]], places[has_basis], o.REASON] = reasons[has_basis]
        return worded

    def _hold_back(
        self, eligibility: Eligibility, news: News, paths: Outlines, lines: Ints
    ) -> None:
        """Those in an experiment's arm with no method get only their duties."""
        if len(lines) and (length := self.settings.path_length):
            chosen = eligibility.select(lines)
            duties = self.display(chosen).word(chosen.duties(length, is_path=True), chosen)
            paths.entries[lines] = o.same_width(duties, paths.entries)[0]
            paths.heads["cause"][lines] = o.causes_of(news.bits[lines])
            paths.heads["followed"][lines] = False

    def _query(
        self,
        topic: str,
        learners: Sequence[Learner],
        now: Ints | int,
        cause: Cause,
        length: int | None,
        method: str | None,
    ) -> list[bytes]:
        """An answer that says what the last message said carries that message's header."""
        if not learners:
            return []
        times = zip(learners, np.full(len(learners), now).tolist(), strict=True)
        triggers = [Trigger(learner.id, time, BITS[cause]) for learner, time in times]
        eligibility, news = self.eligibility(learners, now), News.of(triggers)
        keys = news.keys
        new, last = self.drafts(eligibility, news, [topic], length, method)[topic]
        new.heads["cause"] = o.CAUSE[Cause.QUERY]
        new.heads["at"] = [learner.latest.at if learner.latest else 0 for learner in learners]
        ids, same = (
            self.encoder.ids(topic, keys, new, 0),
            np.flatnonzero(new.says_the_same_as(last)),
        )
        for name in ("sequence", "at", "cause"):
            new.heads[name][same] = last.heads[name][same]
        sent = sent_message_ids(self._state.database, topic, [keys[line] for line in same.tolist()])
        for line, own in zip(same.tolist(), sent, strict=True):
            ids[line] = own
        names = [learner.id for learner in learners]
        return self.encoder.encode(topic, ids, names, new, self.model.version).values


def _no_arms(eligibility: Eligibility) -> Arms:
    return Arms([None], np.zeros(len(eligibility), np.int64))
