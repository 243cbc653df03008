"""New paths: what the rules require, then what ability calls for, then the look-ahead."""

from typing import TYPE_CHECKING

import numpy as np

from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.display import Display
from trainrec_state.lists.fallback import Fallback
from trainrec_state.lists.outlines import ITEM, REASON
from trainrec_state.models.assessed import has_adaptive_path
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.numeric.memo import Memo
from trainrec_state.paths.ability.steps import COURSE, QUESTION, STEP_FIELDS, StepReason
from trainrec_state.paths.look_ahead import LookAhead, Offered, places_for_groups
from trainrec_state.paths.regrouping import Groups
from trainrec_state.paths.suitability import Suitability
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.settings import Settings
from trainrec_state.store.state import State

if TYPE_CHECKING:
    from trainrec_state.paths.ability.teaching import Teaching
    from trainrec_state.paths.adaptive import AdaptiveBatch, AdaptivePlanner

_PHRASES = np.array([0, *(o.PHRASE[reason.name.lower()] for reason in StepReason)])
# The low bits of a name's key tell a course (0), a question and a skill apart.
_QUESTION, _SKILL = 1, 2
_PREREQUISITE, _CARRY_ON = int(StepReason.PREREQUISITE), o.PHRASE["carry_on"]


class Drafter:
    """Steps come out as the entries of outlines."""

    def __init__(self, state: State, model: Model, settings: Settings, texts: Names) -> None:
        self._state, self._settings, self._texts = state, settings, texts
        self._look_ahead = LookAhead(state)
        self._teaching: Teaching | None = None
        self.serve(model)

    def serve(self, model: Model) -> None:
        """What follows from the catalogue alone is kept."""
        self._model = model
        self._adaptive: AdaptivePlanner | None = None
        self._look_ahead.serve(model)

    @property
    def adaptive(self) -> "AdaptivePlanner":
        state = self._state
        if self._teaching is None or self._teaching.items.revision != state.catalog.revision:
            # Only those with assessments load any of this.
            from trainrec_state.models.ability.items import Items
            from trainrec_state.paths.ability.teaching import Teaching

            items = Items(state.catalog, state.vocabulary)
            self._teaching, self._adaptive = Teaching(items), None
            names = state.vocabulary.trainings, items.question_ids, items.skills
            self._names = Memo(lambda key: self._texts.add(names[key & 3].ids[key >> 2]))
        if self._adaptive is None:
            from trainrec_state.paths.adaptive import AdaptivePlanner

            parameters = self._model.parts.get("ability")
            self._adaptive = AdaptivePlanner(
                state, self._teaching, parameters, self._settings.planner
            )
        return self._adaptive

    def forget_learners(self, *, with_goals: bool) -> None:
        """The items number the skills that goals name."""
        if with_goals:
            self._teaching = self._adaptive = None
        elif self._adaptive is not None:
            self._adaptive.forget_learners()

    def assess(self, eligibility: Eligibility) -> "AdaptiveBatch | None":
        """None if ability concerns none of these learners."""
        is_needed = any(map(has_adaptive_path, eligibility.learners))
        return self.adaptive.batch(eligibility) if is_needed else None

    def towards_goal(self, abilities: "AdaptiveBatch", lines: Ints, heads: Ints, room: int) -> Ints:
        """At most so many trainings after the courses in `heads`. They name courses."""
        return self._as_entries(abilities.towards_goal(lines, heads, np.full(len(lines), room)))

    def draft(
        self,
        eligibility: Eligibility,
        abilities: "AdaptiveBatch | None",
        groups: Groups,
        offered: Offered,
        fallback: Fallback,
        display: Display,
    ) -> Ints:
        paths = eligibility.required(self._settings.path_length, is_path=True)
        required = (paths[..., TRAINING] != 0).sum(axis=1)
        gained = {line: own for line, own in groups.items() if own}
        goes_on, suits = np.ones(len(paths), np.bool_), Suitability.of_anything(len(paths))
        if abilities:
            lines, steps, closed, suits = self._by_ability(
                abilities, paths[..., TRAINING], list(gained)
            )
            most_checks = _add_courses(paths, lines, required, steps)
            goes_on[closed] = False  # A path that leads to a goal holds nothing else.
        open_lines = np.flatnonzero(goes_on)
        self._look_ahead.extend(eligibility, paths, open_lines, offered, fallback, suits, gained)
        worded = display.word(paths, eligibility)
        if abilities and steps.shape[1]:
            merged = np.concatenate((worded, o.no_words(len(worded), most_checks)), axis=1)
            _merge(worded, lines, required, self._as_entries(steps), merged)
            return merged
        return worded

    def _by_ability(
        self, abilities: "AdaptiveBatch", heads: Ints, regrouped: list[int]
    ) -> tuple[Ints, Ints, Ints, Suitability]:
        """The lines that ability plans for and their steps, which of them lead to a goal, and what
        suits the others."""
        room = (heads == 0).sum(axis=1)
        aiming = np.flatnonzero(room * abilities.has_goal)
        to_goals = abilities.towards_goal(aiming, heads[aiming], room[aiming])
        is_served = to_goals[..., COURSE].any(axis=1)
        closed = aiming[is_served]
        room[closed] = 0
        others = np.flatnonzero(room * abilities.has_answers)
        room[regrouped] -= np.minimum(places_for_groups(heads.shape[1]), room[regrouped])
        to_projects = abilities.for_project(others, heads[others], room[others])
        lines = np.concatenate((closed, others))
        width = max(to_goals.shape[1], to_projects.shape[1])
        steps = np.zeros((len(lines), width, STEP_FIELDS), np.int64)
        steps[: len(closed), : to_goals.shape[1]] = to_goals[is_served]
        steps[len(closed) :, : to_projects.shape[1]] = to_projects
        return lines, steps, closed, abilities.suitability(others, to_projects)

    def _as_entries(self, steps: Ints) -> Ints:
        entries = o.no_words(len(steps), max(1, steps.shape[1]))
        courses, questions, why, about = steps.transpose(2, 0, 1)
        is_question = questions != 0
        names = self._names.of(4 * (courses + questions) + _QUESTION * is_question)
        cited = self._names.of(4 * about + _SKILL * (why != _PREREQUISITE))
        entries[:, : steps.shape[1], ITEM] = 2 * names + is_question
        entries[:, : steps.shape[1], REASON] = o.make_reason(_PHRASES[why], 0, cited)
        return entries


@inner
def _add_courses(paths: Ints, lines: Ints, required: Ints, steps: Ints) -> int:
    """Put the plans' trainings after so many that are required. Returns the most checks in one."""
    most = 0
    for plan in range(len(lines)):
        count, checks = required[lines[plan]], 0
        for step in steps[plan]:
            if step[COURSE]:
                paths[lines[plan], count, TRAINING] = step[COURSE]
                count += 1
            checks += step[QUESTION] != 0
        most = max(most, checks)
    return most


@inner
def _merge(worded: Ints, lines: Ints, required: Ints, plans: Ints, merged: Ints) -> None:
    """Give the paths that hold the plans' trainings their reasons and their questions too."""
    for plan in range(len(lines)):
        line, step = lines[plan], 0
        taken = required[line]
        for place in range(required[line], merged.shape[1]):
            is_planned = step < plans.shape[1] and plans[plan, step, ITEM] != 0
            if not (is_planned or taken < worded.shape[1]):
                break
            source = plans[plan, step] if is_planned else worded[line, taken]
            for word in range(o.WORDS):
                merged[line, place, word] = source[word]
            if is_planned and not source[ITEM] & 1:
                merged[line, place, ITEM] = worded[line, taken, ITEM]  # Ability plans courses.
                if worded[line, taken, REASON] % (1 << o.PHRASE_BITS) == _CARRY_ON:
                    merged[line, place, REASON] = worded[line, taken, REASON]
            taken, step = taken + 1 - (source[ITEM] & 1), step + 1
