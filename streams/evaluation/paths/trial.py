"""One population's trial: fit on past learners, then lead the same new learners by each guide."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import hypot
from multiprocessing import get_context
from operator import mul
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from streams.evaluation.ability import answers_of, chances_of, fitted_model, score
from streams.evaluation.paths.baselines import Baselines
from streams.evaluation.paths.guides import Guide, ServedGuide, ranking_guide
from streams.simulation.populations import (
    POPULATIONS,
    Curriculum,
    Population,
    Student,
    histories,
    newcomer,
)
from trainrec_state import Engine, Settings
from trainrec_state.facts.fact import to_event
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.models.ability.filter import GAIN
from trainrec_state.models.ability.items import FIRST_SLOT, Items
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.ability.variants import Variant
from trainrec_state.numeric.arrays import Floats

_RESAMPLES = 1000
_DAYS_PER_STEP = 3
# A path to a goal takes nothing from the method, so the one that needs no fit serves.
_SETTINGS = Settings(method="next-frequent", nudge_days=0)
# The engine's planner, and whether the learners pass its check questions by.
_SERVED = {
    "gain": ("gain", False),
    "gain-without-checks": ("gain", True),
    "sarlr": ("sarlr", False),
}


@dataclass(frozen=True)
class Interval:
    """A mean and its 95% confidence interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class PlannerResult:
    planner: str
    default: bool
    gain: Interval
    relevance: Interval
    difficulty: Interval
    final_score: float
    minutes: float
    questions: float


@dataclass(frozen=True)
class Trial:
    population: str
    planners: list[PlannerResult]
    auc_with_views: float | None
    auc_without_views: float | None
    gain_correlation: float


def run_trials(past_learners: int, learners: int, steps: int, seed: int) -> list[Trial]:
    """Each population's, in a process of its own."""
    run = partial(run_trial, past_learners=past_learners, learners=learners, steps=steps, seed=seed)
    # RocksDB's threads do not survive a fork.
    with ProcessPoolExecutor(len(POPULATIONS), get_context("spawn"), _use_one_thread) as pool:
        return list(pool.map(run, POPULATIONS))


def _use_one_thread() -> None:
    threadpool_limits(1)


def run_trial(name: str, past_learners: int, learners: int, steps: int, seed: int) -> Trial:
    curriculum = Curriculum(seed)
    population, catalog = POPULATIONS[name](curriculum, seed), curriculum.catalog()
    past = list(histories(population, past_learners, seed))
    outcomes = {}
    with TemporaryDirectory(prefix="trainrec-evaluate-") as scratch:
        with Engine(Path(scratch, "past"), _SETTINGS) as engine:
            engine.apply(chain(curriculum.events(), map(to_event, chain.from_iterable(past))))
            items = Items(catalog, Vocabulary(catalog.courses))
            model = AbilityModel(engine.model.parts.get("ability"), items)
        for label, (planner, skips_checks) in _SERVED.items():
            settings = _SETTINGS.model_copy(update={"planner": planner})
            with Engine(copytree(engine.folder, Path(scratch, label)), settings) as own:
                guide = ServedGuide(own, skips_checks=skips_checks)
                outcomes[label] = lead(guide, population, learners, steps, seed)
    baselines = Baselines(past, catalog)
    for label, ranker in baselines.rankers().items():
        ranking = ranking_guide(ranker, baselines.trainings, catalog)
        outcomes[label] = lead(ranking, population, learners, steps, seed)

    unseen = list(histories(population, learners, seed + 1))
    blind = fitted_model(past, catalog, Variant(views=False))
    aucs = [score("", answers_of(unseen), chances_of(m, unseen)).auc for m in (model, blind)]
    return Trial(name, summarise(outcomes), aucs[0], aucs[1], gain_correlation(population, model))


def lead(guide: Guide, population: Population, learners: int, steps: int, seed: int) -> Floats:
    """Each learner's final score, relevance, difficulty, minutes and questions.

    They keep in step, so that each round of events is one batch.
    """
    students = [newcomer(population, f"N{number:06}", seed) for number in range(learners)]
    totals = {student.id: np.zeros(4) for student in students}
    for _ in range(steps):
        waiting = students
        while waiting:
            offers, waiting = zip(waiting, guide(waiting), strict=True), []
            for student, offer in offers:
                if offer is None:
                    student.wait(_DAYS_PER_STEP)
                elif offer in population.curriculum.courses:
                    totals[student.id][:3] += _take(student, population, offer)
                else:
                    student.answer(offer)
                    totals[student.id][3] += 1
                    waiting.append(student)
    return np.array(
        [(one.exam_score(), *totals[one.id] / (steps, steps, 1, 1)) for one in students]
    )


def _take(student: Student, population: Population, training_id: str) -> tuple[float, float, int]:
    """The training's relevance, difficulty and minutes."""
    course, requires = population.curriculum.courses[training_id], population.requires[training_id]
    student.wait(_DAYS_PER_STEP)
    skills, goal = list(student.mind.levels), dict.fromkeys(student.skills, 1.0)
    relevance = _adjusted_cosine(requires, goal, skills)
    difficulty = _adjusted_cosine(requires, student.mind.levels, skills)
    student.study(course)
    return relevance, difficulty, course.minutes


def summarise(outcomes: Mapping[str, Floats]) -> list[PlannerResult]:
    """A paired bootstrap over learners. G is the final score's rise over random paths."""
    count = len(outcomes["random"])
    resamples = np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))

    def means(column: Floats) -> Floats:
        return np.array([column.mean(), *(column[rows].mean() for rows in resamples)])

    def interval(values: Floats) -> Interval:
        return Interval(float(values[0]), *np.percentile(values[1:], [2.5, 97.5]).tolist())

    random_score = means(outcomes["random"][:, 0])
    return [
        PlannerResult(
            label,
            label == Settings().planner,
            interval(means(rows[:, 0]) / random_score - 1),
            interval(means(rows[:, 1])),
            interval(means(rows[:, 2])),
            *rows.mean(axis=0)[[0, 3, 4]].tolist(),
        )
        for label, rows in outcomes.items()
    ]


def gain_correlation(population: Population, model: AbilityModel) -> float:
    """Between planted and fitted gains, over every training and skill that it teaches."""
    pairs = []
    for training_id, planted in population.gains.items():
        item = model.items.training(training_id)
        skills, first = model.items.all[item].skills, model.items.table[item, FIRST_SLOT]
        gains = model.values.links[first + 1 :, GAIN]
        pairs += [(gain, gains[skills.index(skill)]) for skill, gain in planted.items()]
    return float(np.corrcoef(np.transpose(pairs))[0, 1])


def _adjusted_cosine(
    a: Mapping[str, float], b: Mapping[str, float], skills: Sequence[str]
) -> float:
    """The cosine of two vectors over all skills, each less its own mean."""
    left, right = (_centred([vector.get(skill, 0.0) for skill in skills]) for vector in (a, b))
    return sum(map(mul, left, right)) / (hypot(*left) * hypot(*right) or 1.0)


def _centred(values: list[float]) -> list[float]:
    mean = sum(values) / len(values)
    return [value - mean for value in values]
