"""Keeping a path while the learner follows it, and planning again when there is a cause."""

from collections.abc import Container

import numpy as np

from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import VISIT_GAP
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.triggers import BITS
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.display import Display
from trainrec_state.lists.fallback import Fallback
from trainrec_state.lists.news import News
from trainrec_state.lists.outlines import CAUSE, ITEM, REASON, Outlines
from trainrec_state.messages import Cause
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.numeric.memo import Memo
from trainrec_state.paths.drafting import Drafter
from trainrec_state.paths.look_ahead import Offered
from trainrec_state.paths.progress import progress_of
from trainrec_state.paths.regrouping import Groups, ProjectGroups, leads_to_goal
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Aim
from trainrec_state.store.state import State

_MAY_MOVE_ABILITY = BITS[Cause.ASSESSMENT] | BITS[Cause.COMPLETION] | BITS[Cause.VIEW]
_MAY_MOVE_GOAL = BITS[Cause.PROJECT_CHANGE] | BITS[Cause.GOAL] | BITS[Cause.RETRACTION]
_STEPS_WITHOUT_PATH = 6
# How the text of any goal begins, and that of one which only names the project.
_GOAL, _PROJECT_GOAL = o.JSON + '{"role":', o.JSON + '{"role":null,"skills":[],'
_PROGRESS = CAUSE[Cause.PROGRESS]
# A path that is being followed, or that ability calls for, is kept through an absence this long.
# Any other is kept only until the visit has ended, and then follows the list.
LONG_AWAY = 30 * DAY
# Whoever is told of a new path while they are away should find it unchanged when they look.
_NEWS_BETWEEN_VISITS = Cause.PROJECT_CHANGE, Cause.CATALOG_CHANGE, Cause.RETIREMENT, Cause.EXPIRY
_IS_NEWS = np.array([cause in _NEWS_BETWEEN_VISITS for cause in o.CAUSES])
_TIME_TO_READ = 7 * DAY


class _Batch:
    """A path holds, with the cause `PROGRESS`, until the first reason is found to plan it anew."""

    def __init__(
        self,
        eligibility: Eligibility,
        news: News,
        sent: Outlines,
        drafter: Drafter,
    ) -> None:
        self.eligibility, self.news, self.sent = eligibility, news, sent
        self.abilities = abilities = drafter.assess(eligibility)
        self.bits = news.bits
        self.own_causes = o.causes_of(self.bits)
        self.causes = np.full(len(eligibility), _PROGRESS)
        self.has_goal = abilities.has_goal if abilities else np.zeros(len(eligibility), np.bool_)
        self.has_answers = abilities.has_answers if abilities else self.has_goal

    def holding(self, among: Flags | bool = True) -> Ints:
        lines: Ints = ((self.causes == _PROGRESS) & among).nonzero()[0]
        return lines

    def end(self, lines: Ints, cause: Cause | None = None) -> None:
        """By default for the trigger's own cause."""
        self.causes[lines] = self.own_causes[lines] if cause is None else CAUSE[cause]


class PathPlanner:
    """A learner with answers or a goal is planned for by ability."""

    def __init__(self, state: State, model: Model, settings: Settings, texts: Names) -> None:
        self._state, self._length, self._texts = state, settings.path_length, texts
        self.drafter = Drafter(state, model, settings, texts)
        self._groups: ProjectGroups | None = None
        self._project_goals = Memo(self._project_goal)

    def forget_learners(self, goals_in_use: Container[int]) -> bool:
        """Blank the texts of the goals that learners set, but for those in use. True if any."""
        texts = self._texts
        unused = [
            number
            for number, text in enumerate(texts.ids)
            if text.startswith(_GOAL) and not text.startswith(_PROJECT_GOAL)
            if number not in goals_in_use
        ]
        for number in unused:
            del texts.numbers[texts.ids[number]]
            texts.ids[number] = ""
        self.drafter.forget_learners(with_goals=bool(unused))
        return bool(unused)

    @property
    def groups(self) -> ProjectGroups:
        if self._groups is None or self._groups.revision != self._state.catalog.revision:
            self._groups = ProjectGroups(self._state, self._texts)
        return self._groups

    def plans(
        self,
        eligibility: Eligibility,
        news: News,
        sent: Outlines,
        offered: Offered,
        fallback: Fallback,
        display: Display,
    ) -> Outlines:
        """They have no sequence, time or arm yet."""
        batch = _Batch(eligibility, news, sent, self.drafter)
        goals = self._goals(eligibility, batch.has_goal)
        steps, is_followed, groups = self._continue(batch, goals, display)
        self._check_kept(batch, steps, display)
        # Only a path that the learner is not ready for may yet serve.
        may_serve = (batch.causes == _PROGRESS) | (batch.causes == CAUSE[Cause.NOT_READY])
        if gained := self.groups.gained(eligibility, sent):
            lines = np.array(list(gained))
            batch.end(lines[batch.causes[lines] == _PROGRESS], Cause.CATALOG_CHANGE)
            may_serve[lines], groups = False, groups | gained
        steps = o.same_width(steps, o.no_words(0, self._length))[0]
        steps[~may_serve], is_followed = 0, is_followed & may_serve
        if len(due := np.flatnonzero(batch.causes != _PROGRESS)) and self._length:
            wanted = dict(
                zip(np.searchsorted(due, list(groups)).tolist(), groups.values(), strict=True)
            )
            abilities = batch.abilities and batch.abilities.select(due)
            drafts = self.drafter.draft(
                eligibility.select(due), abilities, wanted, offered.select(due), fallback, display
            )
            steps, drafts = o.same_width(steps, drafts)
            # Where nothing suits the learner better, the path holds after all.
            is_new = ~may_serve[due] | (_first_choices(steps[due]) != _first_choices(drafts))
            batch.causes[due[~is_new]] = _PROGRESS
            steps[due[is_new]], is_followed[due[is_new]] = drafts[is_new], False
        texts = self.groups.as_texts(eligibility.histories.current_project)
        return Outlines.of(
            steps, cause=batch.causes, followed=is_followed, goal=goals, groups=texts
        )

    def goal_steps(self, eligibility: Eligibility, paths: Ints) -> Ints:
        """The next trainings towards a goal: the path's, or those of a plan if it has no room."""
        lines = np.flatnonzero(~leads_to_goal(paths))
        if abilities := len(lines) and self.drafter.assess(eligibility.select(lines)):
            no_heads = np.zeros((len(lines), 0), np.int64)
            plans = self.drafter.towards_goal(
                abilities, np.arange(len(lines)), no_heads, _STEPS_WITHOUT_PATH
            )
            paths, plans = o.same_width(paths.copy(), plans)
            paths[lines] = plans
        return o.only(paths, mandatory=False)

    def goal(self, learner: Learner) -> Aim:
        project_id = self._state.vocabulary.projects.ids[learner.project] or None
        if learner.goal is None:
            return Aim(None, (), project_id)
        skills = tuple(dict.fromkeys(map(self._state.catalog.skill, learner.goal.skills)))
        return Aim(learner.goal.object_id or None, skills, project_id)

    def _project_goal(self, project: int) -> int:
        project_id = self._state.vocabulary.projects.ids[project]
        return o.as_text(self._texts, Aim(None, (), project_id or None))

    def _goals(self, eligibility: Eligibility, has_goal: Flags) -> Ints:
        goals: Ints = self._project_goals.of(eligibility.histories.current_project)
        for line in has_goal.nonzero()[0].tolist():
            goals[line] = o.as_text(self._texts, self.goal(eligibility.learners[line]))
        return goals

    def _continue(self, batch: _Batch, goals: Ints, display: Display) -> tuple[Ints, Flags, Groups]:
        """What remains of each path that was sent, and whether it is being followed."""
        eligibility, triggers, bits = batch.eligibility, batch.news.triggers, batch.bits
        heads, courses = batch.sent.heads, display.courses(batch.sent.entries)
        has_moved = (bits & _MAY_MOVE_GOAL != 0) & (heads["goal"] != goals)
        is_erased = batch.news.erased != 0
        batch.end(batch.holding(~batch.sent.has_entries | is_erased | has_moved))
        lines = batch.holding(batch.has_answers & (bits & BITS[Cause.FAILED_ASSESSMENT] != 0))
        if batch.abilities and len(lines):
            answered = [triggers[line].answered for line in lines.tolist()]
            are_set_back = batch.abilities.are_setbacks(lines, answered)
            batch.end(lines[are_set_back], Cause.FAILED_ASSESSMENT)
        steps, has_strayed, is_followed = progress_of(
            eligibility, triggers, batch.sent, courses, self._texts
        )
        batch.end(batch.holding(has_strayed), Cause.OFF_PATH)
        # The path may rest on what was withdrawn.
        batch.end(batch.holding(bits & BITS[Cause.RETRACTION] != 0), Cause.RETRACTION)
        batch.end(self._missing_goal(batch, steps, display), Cause.GOAL)
        batch.end(batch.holding(steps[:, 0, ITEM] == 0), Cause.PATH_FINISHED)
        is_patient = is_followed | batch.has_goal | batch.has_answers
        seen_at = np.array([one.active_at or one.first_at for one in eligibility.learners])
        kept_until = np.maximum(
            seen_at + np.where(is_patient, LONG_AWAY, VISIT_GAP),
            (heads["at"] + _TIME_TO_READ) * _IS_NEWS[heads["cause"]],
        )
        batch.end(lines := batch.holding(eligibility.times >= kept_until))
        return steps, is_followed, self.groups.served(steps, lines)

    def _missing_goal(self, batch: _Batch, steps: Ints, display: Display) -> Ints:
        """Those whose path was planned when nothing served their goal, and something now does."""
        if not len(lines := batch.holding(batch.has_goal)):
            return lines
        sent, chosen = batch.sent.entries[lines], o.only(steps[lines], mandatory=False)
        first = o.phrase_of(chosen[:, 0, REASON])
        is_asked = ~leads_to_goal(sent) & (first != 0) & (first != o.VERBATIM)
        lines = lines.compress(is_asked)
        if not (batch.abilities and len(lines)):
            return lines
        sent, held = sent[is_asked], display.courses(chosen[is_asked])
        heads = display.courses(o.only(sent, mandatory=True))
        plans = self.drafter.towards_goal(batch.abilities, lines, heads, self._length)
        shares = (display.courses(plans)[:, :, None] == held[:, None]) & (held[:, None] != 0)
        return lines.compress(leads_to_goal(plans) & ~shares.any(axis=(1, 2)))

    def _check_kept(self, batch: _Batch, steps: Ints, display: Display) -> None:
        """A path stays only if it still obeys the rules, and the learner is ready for it."""
        if not len(lines := batch.holding()):
            return
        chosen = batch.eligibility.select(lines)
        batch.end(lines[~display.obey_rules(steps[lines], chosen, self._length, is_path=True)])
        firsts = _first_choices(steps)
        lines = batch.holding(
            batch.has_answers & (batch.bits & _MAY_MOVE_ABILITY != 0) & (firsts != 0)
        )
        if batch.abilities and len(lines):
            courses = display.courses(firsts[lines, None])
            batch.end(lines[batch.abilities.are_unready(lines, courses)], Cause.NOT_READY)


def _first_choices(steps: Ints) -> Ints:
    """The item of each path's first training that is not mandatory, or 0."""
    return o.only(steps, mandatory=False)[:, 0, ITEM]
