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
from trainrec_state.numeric.memo import Memo
from trainrec_state.paths.ability.steps import COURSE, STEP_FIELDS, StepReason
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


class Drafter:
    """Steps come out as the entries of outlines."""

    def __init__(self, state: State, model: Model, settings: Settings, texts: Names) -> None:
        self._state, self._settings, self._texts = state, settings, texts
        self._look_ahead = LookAhead(state)
        self._teaching: Teaching | None = None
        self._course_texts = self._as_texts(state.vocabulary.trainings)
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
            self._skill_texts = self._as_texts(items.skills)
            self._question_texts = self._as_texts(items.question_ids)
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
        required = np.count_nonzero(paths[..., TRAINING], axis=1)
        gained = {line: own for line, own in groups.items() if own}
        goes_on, suits = np.ones(len(paths), np.bool_), Suitability.of_anything(len(paths))
        if abilities:
            lines, steps, closed, suits = self._by_ability(
                abilities, paths[..., TRAINING], list(gained)
            )
            owners, places = np.nonzero(steps[..., COURSE])
            turns = np.arange(len(owners)) - np.searchsorted(owners, owners)
            courses = steps[owners, places, COURSE]
            paths[lines[owners], required[lines[owners]] + turns, TRAINING] = courses
            goes_on[closed] = False  # A path that leads to a goal holds nothing else.
        open_lines = np.flatnonzero(goes_on)
        self._look_ahead.extend(eligibility, paths, open_lines, offered, fallback, suits, gained)
        worded = display.word(paths, eligibility)
        if abilities and len(courses):
            plans = self._as_entries(steps)
            worded, merged = o.same_width(worded, _merged(worded[lines], required[lines], plans))
            worded[lines] = merged
        return worded

    def _by_ability(
        self, abilities: "AdaptiveBatch", heads: Ints, regrouped: list[int]
    ) -> tuple[Ints, Ints, Ints, Suitability]:
        """The lines that ability plans for and their steps, which of them lead to a goal, and what
        suits the others."""
        room = np.count_nonzero(heads == 0, axis=1)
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
        names = self._course_texts.of(courses) + self._question_texts.of(questions)
        needing = about * (why == StepReason.PREREQUISITE)
        cited = self._course_texts.of(needing) + self._skill_texts.of(about - needing)
        entries[:, : steps.shape[1], ITEM] = 2 * names + (questions != 0)
        entries[:, : steps.shape[1], REASON] = o.make_reason(_PHRASES[why], 0, cited)
        return entries

    def _as_texts(self, names: Names) -> Memo:
        return Memo(lambda number: self._texts.add(names.ids[number]))


def _merged(paths: Ints, required: Ints, plans: Ints) -> Ints:
    """Paths hold the trainings of ability's plans after so many that are required. They get the
    plans' reasons and questions."""
    is_training, is_step = o.is_training(plans), plans[..., ITEM] != 0
    questions = np.count_nonzero(is_step & ~is_training, axis=1)[:, None]
    merged = o.no_words(len(paths), paths.shape[1] + questions.max())
    places = np.arange(paths.shape[1])
    moved_to = places + questions * (places >= required[:, None])
    merged[np.arange(len(paths))[:, None], moved_to] = paths
    lines, places = np.nonzero(is_step)
    steps, is_own = plans[lines, places], is_training[lines, places]
    among_trainings = np.cumsum(is_training, axis=1)[lines, places] - 1
    worded = paths[lines[is_own], (required[lines] + among_trainings)[is_own]]
    steps[is_own, ITEM] = worded[:, ITEM]  # Ability plans courses.
    is_under_way = o.has_phrase(worded, "carry_on")
    steps[np.flatnonzero(is_own)[is_under_way], REASON] = worded[is_under_way, REASON]
    merged[lines, required[lines] + places] = steps
    return merged
