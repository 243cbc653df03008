"""Fitting: raise the likelihood that the filter gave each answer before it saw it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from trainrec_state.ability import filter as f
from trainrec_state.ability import items as starting
from trainrec_state.ability import priors
from trainrec_state.ability.items import GENERAL, Items, pack
from trainrec_state.ability.model import STARTING_DYNAMICS
from trainrec_state.ability.readout import MIN_ANSWERS, fit_readout, sigmoid
from trainrec_state.ability.sample import Sample
from trainrec_state.ability.variants import DEFAULT, VARIANTS, Variant
from trainrec_state.arrays import Floats, Ints, Parameters
from trainrec_state.catalog import Catalog
from trainrec_state.facts import Fact

# Nothing that rests on fewer learners is published, so no parameter is one person's record.
MIN_LEARNERS = 2
MIN_HOLDERS = 3
_ROLE_SKILLS = 10
_ROLE_SHARE = 0.2
_PASSES = 10
_DYNAMICS_PASSES = (2, 4, 6)
_DYNAMICS_STEPS = 50_000
_FOLDS = 10
_TOPICS = 127


def fit(
    histories: Iterable[Sequence[Fact]], catalog: Catalog, variant: Variant = VARIANTS[DEFAULT]
) -> Parameters:
    """Each history is one learner's effective facts in order. Only a bounded sample is read."""
    sample = Sample(histories, Items({}, catalog), variant.views)
    if not len(sample.steps):
        return {}
    parameters: Parameters = {"dynamics": _starting_dynamics(variant)}
    if sample.answers.any():
        parameters = _Fit(sample, catalog, variant).run()
    return parameters | _roles(sample, parameters["dynamics"]) | {"views": np.array(variant.views)}


class _Fit:
    def __init__(self, sample: Sample, catalog: Catalog, variant: Variant) -> None:
        self.sample, self.variant = sample, variant
        self.dynamics = _starting_dynamics(variant)
        self.difficulties = priors.difficulties(sample.items, catalog)
        self.slopes = priors.discriminations(sample.items)
        self.gains = priors.gains(sample.items, catalog, practice=variant.extended)
        self.needs = priors.needs(sample.items)
        self.by_step = np.zeros((len(sample.steps), 4))
        self.by_link = np.zeros((len(sample.links), 4))

    def run(self) -> Parameters:
        for number in range(_PASSES):
            self._improve_items()
            if number in _DYNAMICS_PASSES:
                self._hold_out()
                self._improve_dynamics()
                self._load()
        parameters = self._tables() | {"dynamics": self.dynamics}
        if self.variant.extended and self.sample.answers.sum() >= MIN_ANSWERS:
            parameters |= self._readout()
        return parameters

    def _readout(self) -> Parameters:
        sample, answers = self.sample, self.sample.answers
        met: Counter[tuple[str, ...]] = Counter()
        for item, learners in zip(sample.items, sample.learners_per_item(1)[0], strict=True):
            met[item.skills] += learners * (item.is_question and learners >= MIN_LEARNERS)
        common = sorted(skills for skills, count in met.most_common(_TOPICS) if count >= 100)
        topics = {skills: (number,) for number, skills in enumerate(common, 1)}
        topic_of_item = np.array([topics.get(item.skills, (0,))[0] for item in sample.items])
        sample.steps[:, f.TOPIC] = topic_of_item[sample.item_of_step]
        self._hold_out()
        steps, seen = sample.steps[answers], sample.run(self.dynamics)[1][answers]
        self._load()
        held_out = sample.learner_of_step[answers] % (2 * _FOLDS) == 0
        fitted = fit_readout(steps, seen, steps[:, f.AMOUNT], held_out)
        return fitted and fitted | _table("topics", topics)

    def _differentiate(self) -> None:
        sample = self.sample
        _, seen, trace = sample.run(self.dynamics)
        later = np.zeros((sample.row_count, 4))
        f.backward(sample.steps, sample.links, seen, trace, later, self.by_step, self.by_link)

    def _improve_items(self) -> None:
        sample = self.sample
        self._differentiate()
        by_item = _totals(self.by_step, sample.item_of_step, len(sample.items))
        by_slot = _totals(self.by_link, sample.slot_of_link, len(sample.item_of_slot))
        self.difficulties.step(by_item[0], by_item[1])
        self.slopes.step(by_item[2], by_item[3])
        self.gains.step(by_slot[0], by_slot[1])
        # Needs are a unit vector, so only the gradient across it counts.
        direction = self._directions()
        along = np.bincount(sample.item_of_slot, direction * by_slot[2])[sample.item_of_slot]
        self.needs.step(by_slot[2] - along * direction, by_slot[3])
        self._load()

    def _directions(self) -> Floats:
        needs, owner = np.maximum(self.needs.values, 0), self.sample.item_of_slot
        directions: Floats = needs / np.sqrt(np.bincount(owner, needs * needs) + 1e-12)[owner]
        return directions

    def _load(self) -> None:
        sample = self.sample
        sample.steps[:, f.DIFFICULTY] = self.difficulties.values[sample.item_of_step]
        sample.steps[:, f.DISCRIMINATION] = np.exp(self.slopes.values)[sample.item_of_step]
        sample.links[:, f.GAIN] = self.gains.values[sample.slot_of_link]
        sample.links[:, f.NEED] = self._directions()[sample.slot_of_link]

    def _hold_out(self) -> None:
        """Give each fold of learners the questions' parameters as the other folds would fit them.

        What is tuned next then meets the errors that new learners will meet.
        """
        sample, count = self.sample, len(self.sample.items)
        self._differentiate()
        folds = sample.learner_of_step % _FOLDS
        cells = folds * count + sample.item_of_step
        by_fold = _totals(self.by_step, cells, _FOLDS * count).reshape(4, _FOLDS, count)
        others = by_fold.sum(axis=1, keepdims=True) - by_fold
        difficulty = [self.difficulties.solve(*others[:2, k])[0] for k in range(_FOLDS)]
        slope = [self.slopes.solve(*others[2:, k])[0] for k in range(_FOLDS)]
        learners = sample.learners_per_item(_FOLDS)
        sample.steps[:, f.DIFFICULTY] = np.concatenate(difficulty)[cells]
        sample.steps[:, f.DISCRIMINATION] = np.exp(np.concatenate(slope))[cells]
        sample.steps[:, f.SUPPORT] = (learners.sum(axis=0) - learners).ravel()[cells]

    def _improve_dynamics(self) -> None:
        """One step of Fisher scoring on the logs of the variances, by finite differences."""
        answers = self.sample.answers[:_DYNAMICS_STEPS]
        scores = self.sample.steps[:_DYNAMICS_STEPS, f.AMOUNT][answers]
        free = np.flatnonzero(self.dynamics)

        def scaled(change: Floats) -> Floats:
            dynamics = self.dynamics.copy()
            dynamics.flat[free] *= np.exp(change)
            return dynamics

        def logits(change: Floats) -> Floats:
            return self.sample.run(scaled(change), _DYNAMICS_STEPS)[1][:, f.LOGIT][answers]

        base = logits(np.zeros(len(free)))
        slopes = np.array([(logits(nudge) - base) / 0.01 for nudge in 0.01 * np.eye(len(free))])
        chance = sigmoid(base)
        # A prior of one unit on each log keeps a small company near the starting values.
        moved = np.log(self.dynamics.flat[free] / STARTING_DYNAMICS.flat[free])
        information = (slopes * (chance * (1 - chance))) @ slopes.T + np.eye(len(free))
        change = np.linalg.solve(information, slopes @ (scores - chance) - moved)
        self.dynamics = scaled(np.clip(change, -1, 1))

    def _tables(self) -> Parameters:
        sample = self.sample
        support = sample.learners_per_item(1)[0].tolist()
        difficulties, slopes = self.difficulties.values.tolist(), np.exp(self.slopes.values)
        slots = zip(np.maximum(self.gains.values, 0), self._directions(), strict=True)
        questions, trainings = {}, {}
        links: dict[tuple[str, str], Sequence[float]] = {}
        skills = {GENERAL}
        for item, learners, b, a in zip(sample.items, support, difficulties, slopes, strict=True):
            own = {(item.id, skill): next(slots) for skill in (GENERAL, *item.skills)}
            if learners >= MIN_LEARNERS and item.is_question:
                questions[item.id, *item.skills] = (b, a, learners)
                skills.update(item.skills)
            elif learners >= MIN_LEARNERS:
                trainings[item.id] = (b, learners)
                links |= own

        difficulty, gain = self.difficulties.effect, self.gains.effect
        typical = difficulty("all", priors.ALL_QUESTIONS)
        by_skill = {
            skill: (
                typical + difficulty(("skill", skill), priors.SKILL),
                gain(("practice", skill), priors.PRACTICE),
            )
            for skill in skills
        }
        typical_gain = starting.STARTING_GAIN + gain("all", priors.ALL_GAINS)
        stages = [
            (
                threshold + difficulty(("stage", stage), priors.STAGE_THRESHOLD),
                # An untried training is never written off.
                max(typical_gain + gain(("stage", stage), priors.STAGE_GAIN), 0.05),
                max(starting.STARTING_GENERAL_GAIN + gain("general", priors.GENERAL_GAIN), 0),
            )
            for stage, threshold in enumerate(starting.STARTING_THRESHOLDS)
        ]
        return {
            "stages": np.array(stages),
            **_table("skills", by_skill),
            **_table("questions", questions),
            **_table("trainings", trainings),
            **_table("links", links),
        }


def _starting_dynamics(variant: Variant) -> Floats:
    dynamics = STARTING_DYNAMICS.copy()
    dynamics[1] *= variant.skills
    dynamics[:, [f.DRIFT, f.ANSWER_NOISE]] *= variant.drift
    dynamics[:, f.GAIN_NOISE] *= variant.views
    dynamics[:, [f.FORM_PRIOR, f.FORM_FADE]] *= variant.extended
    return dynamics


def _roles(sample: Sample, dynamics: Floats) -> Parameters:
    """A role's skills are those most common among its holders, at the holders' mean θ."""
    if not sample.holders:
        return {}
    state = sample.run(dynamics)[0]
    means = state[:, f.MEAN].tolist()
    thetas: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for role, first, rows in sample.holders:
        thetas[role][GENERAL].append(means[first])
        for skill, row in rows.items():
            thetas[role][skill].append(means[first] + means[first + row])
    profiles = {}
    for role, by_skill in thetas.items():
        holders = len(by_skill.pop(GENERAL))
        ranked = sorted(by_skill.items(), key=lambda entry: (-len(entry[1]), entry[0]))
        for skill, values in ranked[:_ROLE_SKILLS]:
            if len(values) >= max(MIN_HOLDERS, _ROLE_SHARE * len(ranked[0][1])):
                profiles[role, skill] = (fmean(values), len(values) / holders)
    return _table("roles", profiles)


def _totals(columns: Floats, owners: Ints, count: int) -> Floats:
    return np.array([np.bincount(owners, column, count) for column in columns.T])


def _table(name: str, rows: Mapping[Any, Sequence[float]]) -> Parameters:
    keys = sorted(rows)
    return {f"{name}_ids": pack(keys), name: np.array([rows[key] for key in keys], np.float32)}
