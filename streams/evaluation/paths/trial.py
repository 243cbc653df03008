"""One population's trial: fit on past learners, then lead the same new learners by each guide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import correlation

import numpy as np

from streams.evaluation.ability import answers_of, score
from streams.evaluation.paths.baselines import Baselines
from streams.evaluation.paths.guides import Guide, planning_guide, ranking_guide
from streams.simulation.populations import POPULATIONS, Curriculum, Population, Student, histories
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.fitting import fit
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.models.ability.variants import Variant
from trainrec_state.numeric.arrays import Floats
from trainrec_state.paths.ability.gain import GainPlanner
from trainrec_state.paths.ability.sarlr import SarlrPlanner, find_peers
from trainrec_state.settings import Settings

_RESAMPLES = 1000
_DAYS_PER_STEP = 3
_OWN_CHOICES = 2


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


def run_trial(name: str, past_learners: int, learners: int, steps: int, seed: int) -> Trial:
    curriculum = Curriculum(seed)
    population, catalog = POPULATIONS[name](curriculum, seed), curriculum.catalog()
    past = list(histories(population, past_learners, seed))
    model = AbilityModel(fit(past, catalog), catalog)
    baselines = Baselines(past, catalog)
    ranking = {
        label: ranking_guide(ranker, baselines.trainings, catalog)
        for label, ranker in baselines.rankers().items()
    }
    gain, sarlr = GainPlanner(model), SarlrPlanner(model, find_peers(model, past, len(past)))
    fallback = ranking["random"]
    guides = {
        "gain": planning_guide(gain, model, fallback),
        "gain-without-checks": planning_guide(gain, model, fallback, checks=False),
        "sarlr": planning_guide(sarlr, model, fallback),
    } | ranking
    outcomes = {
        label: np.array([lead(guide, population, n, steps, seed) for n in range(learners)])
        for label, guide in guides.items()
    }

    unseen = list(histories(population, learners, seed + 1))
    blind = AbilityModel(fit(past, catalog, Variant(views=False)), catalog)
    aucs = [
        score("", answers_of(unseen), np.concatenate([m.predict(Ability(), h) for h in unseen])).auc
        for m in (model, blind)
    ]
    return Trial(name, summarise(outcomes), aucs[0], aucs[1], gain_correlation(population, model))


def lead(guide: Guide, population: Population, number: int, steps: int, seed: int) -> list[float]:
    """One learner's final score, relevance, difficulty, minutes and questions."""
    student = Student(population, f"N{number:06}", seed)
    student.study_unguided(_OWN_CHOICES)
    skills, goal = list(student.mind.levels), dict.fromkeys(student.skills, 1.0)
    relevance = difficulty = minutes = questions = taken = 0.0
    for step in guide(student.facts, student.skills):
        if step.kind == "question":
            student.answer(step.id)
            questions += 1
            continue
        course, requires = population.curriculum.courses[step.id], population.requires[step.id]
        student.wait(_DAYS_PER_STEP)
        relevance += _adjusted_cosine(requires, goal, skills)
        difficulty += _adjusted_cosine(requires, student.mind.levels, skills)
        student.study(course)
        minutes, taken = minutes + course.minutes, taken + 1
        if taken == steps:
            break
    return [student.exam_score(), relevance / steps, difficulty / steps, minutes, questions]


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
        pairs += [(gain, item.gains[1 + item.skills.index(s)]) for s, gain in planted.items()]
    return float(np.corrcoef(np.transpose(pairs))[0, 1])


def _adjusted_cosine(
    a: Mapping[str, float], b: Mapping[str, float], skills: Sequence[str]
) -> float:
    """The cosine of two vectors over all skills, each less its own mean."""
    left, right = ([vector.get(skill, 0.0) for skill in skills] for vector in (a, b))
    return correlation(left, right) if len(set(left)) > 1 and len(set(right)) > 1 else 0.0
