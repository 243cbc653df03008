"""Fitting: raise the likelihood that the filter gave each answer before it saw it.

The many parameters of single items follow the backward pass's gradient. The few that all share
pull on one another too much for that, and take whole Fisher-scoring steps instead.
"""

from collections.abc import Callable, Container, Iterable, Sequence

import numpy as np

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.learner import Learner
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability import priors
from trainrec_state.models.ability.item_values import NO_CEILING, STARTING_STAGES
from trainrec_state.models.ability.items import GENERAL, Items
from trainrec_state.models.ability.model import STARTING_DYNAMICS
from trainrec_state.models.ability.quizzes import find_quizzes
from trainrec_state.models.ability.readout import sigmoid
from trainrec_state.models.ability.readout_fitting import MIN_ANSWERS, fit_readout
from trainrec_state.models.ability.roles import fit_roles
from trainrec_state.models.ability.sample import Sample
from trainrec_state.models.ability.tables import to_table
from trainrec_state.models.ability.variants import DEFAULT, VARIANTS, Variant
from trainrec_state.numeric.arrays import Floats, Ints, Parameters
from trainrec_state.numeric.rehearsing import rehearsal

# Nothing that rests on fewer learners is published, so no parameter is one person's record.
MIN_LEARNERS = 2
# With fewer assessed learners in all, the starting values are the better guess.
MIN_ASSESSED = 5
_PASSES = 10
_DYNAMICS_PASSES = (2, 4, 6)
_STAGE_PASSES = (1, 4, 7)
_DYNAMICS_STEPS = 50_000
# A fit runs the filter over them about a hundred times.
_STEPS_WORTH_COMPILING = 700
_FOLDS = 10
_NUDGE = 0.01
# What a stage's trainings share, and how far each may move from its start, as a deviation.
# People choose trainings at their level, so the choice itself tells of θ. Left out of the fit,
# that would pass for gain. It is not served, since following advice tells nothing.
_THRESHOLD, _CEILING, _GAIN, _CHOICE, _CHOICE_SLOPE = range(5)
_STAGE_DEVIATIONS = np.array([0.7, 1.5, 0.25, 0.2, 0.1])
# A last row, which never moves, stands for questions and for trainings with no skills.
_NO_STAGE = len(STARTING_STAGES)
_MIN_GAIN = 0.05


def fit(
    learners: Iterable[Learner], items: Items, variant: Variant = VARIANTS[DEFAULT]
) -> Parameters:
    """Only a bounded sample of the learners is read."""
    sample = Sample(learners, items, variant.views)
    if not len(sample.steps):
        return {}
    parameters: Parameters = {"dynamics": _starting_dynamics(variant)}
    if len(np.unique(sample.learner_of_step[sample.answers])) >= MIN_ASSESSED:
        parameters = _Fit(sample, items.catalog, variant).run()
    roles = fit_roles(sample, parameters["dynamics"])
    return parameters | roles | {"views": np.array(variant.views)}


class _Fit:
    def __init__(self, sample: Sample, catalog: Catalog, variant: Variant) -> None:
        self.sample, self.variant = sample, variant
        items = sample.items
        self.dynamics = _starting_dynamics(variant)
        self.dynamics_moved: Floats = np.zeros(np.count_nonzero(self.dynamics))
        self.quizzes = find_quizzes(sample)
        scores = np.bincount(sample.item_of_step, sample.steps[:, f.AMOUNT])
        rates = scores / np.bincount(sample.item_of_step)
        self.difficulties = priors.difficulties(
            items, sample.starting_steps[:, f.DIFFICULTY], self.quizzes, rates
        )
        self.slopes = priors.discriminations(items, self.quizzes)
        self.gains = priors.gains(
            items, sample.starting_links[:, f.GAIN], catalog, variant.extended
        )
        self.needs = priors.needs(sample.starting_links[:, f.NEED])
        self.by_step = np.zeros((len(sample.steps), 4))
        self.by_link = np.zeros((len(sample.links), 4))

        self.stages = np.zeros((len(STARTING_STAGES) + 1, len(_STAGE_DEVIATIONS)))
        self.stages[:-1, :_CHOICE] = STARTING_STAGES
        self.stages[_NO_STAGE if variant.extended else slice(None), _CEILING] = NO_CEILING
        self.stage_of_item = np.array(
            [catalog.stage(i.id) if i.taught else _NO_STAGE for i in items]
        )
        self.stage_of_step = self.stage_of_item[sample.item_of_step]
        self.stage_of_choice = np.where(sample.is_first_meeting, self.stage_of_step, _NO_STAGE)
        self.share_of_slot = np.array(
            [
                i.taught**-0.5 if 0 < n <= i.taught else 0
                for i in items
                for n in range(1 + len(i.skills))
            ]
        )
        free = np.zeros(self.stages.shape, bool)
        free[self.stage_of_item] = [True, variant.extended, True, *[variant.extended] * 2]
        free[_NO_STAGE] = False
        self.free_stages = free
        self.stages_moved: Floats = np.zeros(free.sum())

    def run(self) -> Parameters:
        self._load()
        if len(self.sample.steps) > _STEPS_WORTH_COMPILING:
            with rehearsal():
                self._differentiate()
        for number in range(_PASSES):
            self._improve_items()
            if number in _STAGE_PASSES and self.free_stages.any():
                self._improve_stages()
            if number in _DYNAMICS_PASSES:
                self._hold_out()
                self._improve_dynamics()
            self._load()
        self.stages[:, _CHOICE:] = 0
        self._load()
        parameters = self._tables() | {"dynamics": self.dynamics}
        if self.variant.extended and self.sample.answers.sum() >= MIN_ANSWERS:
            parameters |= self._readout()
        return parameters

    def _load(self, columns: Container[int] = range(5), everything: bool = True) -> None:
        """Write the parameters into the input: all, or those behind some columns of `stages`."""
        sample, steps = self.sample, self.sample.steps
        if _THRESHOLD in columns:
            steps[:, f.DIFFICULTY] = self.difficulties.values[sample.item_of_step]
        if _CEILING in columns:
            steps[:, f.CEILING] = self.stages[:, _CEILING][self.stage_of_step]
        if _GAIN in columns:
            sample.links[:, f.GAIN] = self.gains.values[sample.slot_of_link]
        if _CHOICE in columns:
            steps[:, f.CHOICE] = self.stages[:, _CHOICE][self.stage_of_choice]
        if _CHOICE_SLOPE in columns:
            steps[:, f.CHOICE_SLOPE] = self.stages[:, _CHOICE_SLOPE][self.stage_of_choice]
        if everything:
            steps[:, f.DISCRIMINATION] = np.exp(self.slopes.values)[sample.item_of_step]
            sample.links[:, f.NEED] = self._directions()[sample.slot_of_link]

    def _directions(self) -> Floats:
        needs, owner = np.maximum(self.needs.values, 0), self.sample.item_of_slot
        directions: Floats = needs / np.sqrt(np.bincount(owner, needs * needs) + 1e-12)[owner]
        return directions

    def _differentiate(self) -> None:
        self.sample.differentiate(self.dynamics, self.by_step, self.by_link)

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

    def _improve_stages(self) -> None:
        def move(by: Floats) -> None:
            change = np.zeros_like(self.stages)
            change[self.free_stages] = by
            change *= _STAGE_DEVIATIONS
            self.stages += change
            self.difficulties.shift(change[self.stage_of_item, _THRESHOLD])
            by_slot = change[stage_of_slot, _GAIN]
            self.gains.shift(by_slot * self.share_of_slot)
            self._load(np.flatnonzero(change.any(axis=0)).tolist(), everything=False)

        stage_of_slot, count = self.stage_of_item[self.sample.item_of_slot], len(self.stages)
        self.stages[:, _GAIN] += self.gains.recentre(stage_of_slot, self.share_of_slot, count)
        teaches = (self.stage_of_item != _NO_STAGE) * 1.0
        self.stages[:, _THRESHOLD] += self.difficulties.recentre(self.stage_of_item, teaches, count)
        self._load()
        self.stages_moved = self._fisher_step(move, self.stages_moved, len(self.sample.steps))

    def _improve_dynamics(self) -> None:
        def move(by: Floats) -> None:
            self.dynamics[self.dynamics > 0] *= np.exp(by)

        self.dynamics_moved = self._fisher_step(move, self.dynamics_moved, _DYNAMICS_STEPS)

    def _fisher_step(self, move: Callable[[Floats], None], moved: Floats, steps: int) -> Floats:
        """By finite differences. A unit Gaussian prior on `moved` keeps a small company near the
        starting values. Returns the new total of the moves."""
        answers = self.sample.answers[:steps]

        def logits() -> Floats:
            return self.sample.logits(self.dynamics, steps)[answers]

        base, nudges = logits(), _NUDGE * np.eye(len(moved))
        slopes, last = np.empty((len(moved), len(base))), np.zeros(len(moved))
        for row, nudge in enumerate(nudges):
            move(nudge - last)
            slopes[row], last = (logits() - base) / _NUDGE, nudge
        chance, scores = sigmoid(base), self.sample.steps[:steps, f.AMOUNT][answers]
        gradient = slopes @ (scores - chance) - moved
        slopes *= np.sqrt(chance * (1 - chance))
        change = np.linalg.solve(slopes @ slopes.T + np.eye(len(moved)), gradient)
        change /= max(np.abs(change).max() / 1.5, 1)
        move(change - last)
        total: Floats = moved + change
        return total

    def _hold_out(self) -> None:
        """Give each fold of learners the questions' parameters as the other folds would fit them.

        What is tuned next then meets the errors that new learners will meet.
        """
        sample, count = self.sample, len(self.sample.items)
        self._load()
        self._differentiate()
        cells = sample.learner_of_step % _FOLDS * count + sample.item_of_step
        by_fold = _totals(self.by_step, cells, _FOLDS * count).reshape(4, _FOLDS, count)
        others = by_fold.sum(axis=1, keepdims=True) - by_fold
        difficulty = [self.difficulties.solve(*others[:2, k])[0] for k in range(_FOLDS)]
        slope = [self.slopes.solve(*others[2:, k])[0] for k in range(_FOLDS)]
        learners = sample.learners_per_item(_FOLDS)
        answers = sample.answers
        sample.steps[answers, f.DIFFICULTY] = np.concatenate(difficulty)[cells[answers]]
        sample.steps[:, f.DISCRIMINATION] = np.exp(np.concatenate(slope))[cells]
        sample.steps[:, f.SUPPORT] = (learners.sum(axis=0) - learners).ravel()[cells]

    def _readout(self) -> Parameters:
        sample, answers = self.sample, self.sample.answers
        self._hold_out()
        is_known = sample.steps[:, [f.SUPPORT]] >= MIN_LEARNERS
        quizzes = self._quiz_rows()[sample.item_of_step]
        sample.steps[:, f.QUIZ_DIFFICULTY : f.QUIZ + 1] = quizzes * is_known
        del self.by_step, self.by_link, quizzes  # The read-out's inputs can have their memory.
        described = sample.describe(self.dynamics)
        self._load()
        held_out = sample.learner_of_step[answers] % (2 * _FOLDS) == 0
        return fit_readout(described, sample.steps[answers, f.AMOUNT], held_out)

    def _quiz_rows(self) -> Floats:
        """For each item, its quiz's mean difficulty, its count of questions and its number."""
        quizzes = self.quizzes.whole
        sizes = np.bincount(quizzes)[quizzes]
        means = np.bincount(quizzes, self.difficulties.values)[quizzes] / sizes
        return np.column_stack((means, sizes, quizzes))

    def _tables(self) -> Parameters:
        sample = self.sample
        support = sample.learners_per_item(1)[0].tolist()
        difficulties, slopes = self.difficulties.values.tolist(), np.exp(self.slopes.values)
        slots = zip(np.maximum(self.gains.values, 0), self._directions(), strict=True)
        questions, trainings = {}, {}
        links: dict[tuple[str, str], Sequence[float]] = {}
        skills = {GENERAL}
        rows = zip(sample.items, support, difficulties, slopes, self._quiz_rows(), strict=True)
        for item, learners, b, a, quiz in rows:
            own = {(item.id, skill): next(slots) for skill in (GENERAL, *item.skills)}
            if learners >= MIN_LEARNERS and item.is_question:
                questions[item.id, *item.skills] = (b, a, learners, *quiz)
                skills.update(item.skills)
            elif learners >= MIN_LEARNERS:
                trainings[item.id] = (b, learners)
                links |= own

        typical = self.difficulties.effect("all", priors.ALL_QUESTIONS)
        by_skill = {
            skill: (
                typical + self.difficulties.effect(("skill", skill), priors.SKILL),
                self.gains.effect(("practice", skill), priors.PRACTICE),
            )
            for skill in skills
        }
        stages = self.stages[:-1, :_CHOICE].copy()
        # An untried training is never written off.
        stages[:, _GAIN] = np.maximum(stages[:, _GAIN], _MIN_GAIN)
        return {
            "stages": stages,
            **to_table("skills", by_skill),
            **to_table("questions", questions),
            **to_table("trainings", trainings),
            **to_table("links", links),
        }


def _starting_dynamics(variant: Variant) -> Floats:
    dynamics = STARTING_DYNAMICS.copy()
    dynamics[1] *= variant.skills
    dynamics[:, [f.DRIFT, f.ANSWER_NOISE]] *= variant.drift
    dynamics[:, f.GAIN_NOISE] *= variant.views
    dynamics[:, [f.FORM_PRIOR, f.FORM_FADE]] *= variant.extended
    return dynamics


def _totals(columns: Floats, owners: Ints, count: int) -> Floats:
    return np.array([np.bincount(owners, column, count) for column in columns.T])
