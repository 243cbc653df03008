"""Simulated learners whose true ability is known, for judging ability models and planners."""

from streams.simulation.populations.continuous import ContinuousPopulation
from streams.simulation.populations.curriculum import Curriculum
from streams.simulation.populations.mastery import MasteryPopulation
from streams.simulation.populations.study import Mind, Population, Student, histories, newcomer

POPULATIONS: dict[str, type[ContinuousPopulation | MasteryPopulation]] = {
    "t-bmirt": ContinuousPopulation,
    "mastery": MasteryPopulation,
}

__all__ = ["POPULATIONS", "Curriculum", "Mind", "Population", "Student", "histories", "newcomer"]
