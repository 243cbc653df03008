"""New paths: what the rules require, then what ability calls for, then the look-ahead."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.display import Display
from trainrec_state.lists.fallback import Fallback
from trainrec_state.lists.outlines import ITEM, REASON
from trainrec_state.models.assessed import has_adaptive_path
from trainrec_state.models.model import Model
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.paths.look_ahead import LookAhead, Offered, places_for_groups
from trainrec_state.paths.regrouping import Groups
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import TRAINING
from trainrec_state.settings import Settings
from trainrec_state.store.sent import Step
from trainrec_state.store.state import State

if TYPE_CHECKING:
    from trainrec_state.paths.adaptive import AdaptivePlanner


class Drafter:
    """Lives as long as its model. Steps come out as the entries of outlines."""

    def __init__(self, state: State, model: Model, settings: Settings, texts: Names) -> None:
        self._state, self._model, self._settings, self._texts = state, model, settings, texts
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

    def are_set_back(
        self, eligibility: Eligibility, lines: Ints, answered: Sequence[Sequence[str]]
    ) -> Flags:
        learners = map(eligibility.learners.__getitem__, lines.tolist())
        return np.array(list(map(self.adaptive.is_setback, learners, answered)), np.bool_)

    def are_unready(self, eligibility: Eligibility, lines: Ints, names: Sequence[str]) -> Flags:
        learners = map(eligibility.learners.__getitem__, lines.tolist())
        return np.array(list(map(self.adaptive.is_unready, learners, names)), np.bool_)

    def towards_goal(self, eligibility: Eligibility, heads: Ints, room: int) -> Ints:
        """At most so many trainings after the courses in `heads`. They name courses."""
        return self._as_entries(
            [
                self.adaptive.towards_goal(eligibility[line], list(filter(None, head)), room)
                for line, head in enumerate(heads.tolist())
            ]
        )

    def draft(
        self,
        eligibility: Eligibility,
        groups: Groups,
        offered: Offered,
        fallback: Fallback,
        display: Display,
    ) -> Ints:
        heads = eligibility.required(self._settings.path_length, is_path=True)
        required = np.count_nonzero(heads[..., TRAINING], axis=1)
        gained = {line: own for line, own in groups.items() if own}
        by_ability: dict[int, list[Step]] = {}
        suits: dict[int, Callable[[int], bool]] = {}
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
            heads[line, len(head) : len(head) + len(courses), TRAINING] = courses
            by_ability[line] = steps
        paths = self._look_ahead.extend(eligibility, heads, offered, fallback, suits, gained)
        paths[closed] = heads[closed]
        worded = display.word(paths, eligibility)
        if by_ability:
            lines = np.array(list(by_ability))
            plans = self._as_entries(list(by_ability.values()))
            worded, merged = o.same_width(worded, _merged(worded[lines], required[lines], plans))
            worded[lines] = merged
        return worded

    def _as_entries(self, plans: Sequence[Sequence[Step]]) -> Ints:
        entries, add = o.no_words(len(plans), max(1, *map(len, plans))), self._texts.add
        for line, steps in enumerate(plans):
            for place, step in enumerate(steps):
                assert step.basis
                entries[line, place, ITEM] = 2 * add(step.id) + (step.kind == "question")
                reason = o.make_reason(o.PHRASE[step.basis.kind], 0, add(step.basis.about))
                entries[line, place, REASON] = reason
        return entries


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
