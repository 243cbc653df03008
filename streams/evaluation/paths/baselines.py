"""The slides' baselines. Each scores every training for one learner, from events alone."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.numeric.arrays import Floats

_NEIGHBOURS = 50
_FACTORS = 16

Ranker = Callable[[Sequence[Fact]], Floats]


class Baselines:
    """A learner is what they watched of each training, and how they answered on each skill."""

    def __init__(self, histories: Sequence[Sequence[Fact]], catalog: Catalog) -> None:
        self._catalog = catalog
        self.trainings = sorted(catalog.trainings)
        skills = sorted({s for question in catalog.questions.values() for s in question.skills})
        self._columns = {name: column for column, name in enumerate(self.trainings)}
        self._skill_columns = {name: n for n, name in enumerate(skills, len(self.trainings))}
        learners = np.array([self._describe(history) for history in histories])
        self._watched = learners[:, : len(self.trainings)]
        self._unit_learners = _unit(learners, axis=1).astype(np.float32)
        self._similarity = _unit(learners, axis=0).T @ _unit(self._watched, axis=0)
        factors = np.linalg.eigh(learners.T @ learners)[1][:, -_FACTORS:]
        self._projection = factors @ factors[: len(self.trainings)].T
        # Lower levels first, then fewer prerequisites, then the more popular.
        popularity = self._watched.mean(axis=0)
        self._order = popularity - [100 * catalog.stage(t) + self._depth(t) for t in self.trainings]

    def rankers(self) -> dict[str, Ranker]:
        return {
            "user-cf": self._user_cf,
            "item-cf": lambda facts: self._describe(facts) @ self._similarity,
            "latent-factors": lambda facts: self._describe(facts) @ self._projection,
            "prerequisite-order": lambda facts: self._order,
            "random": self._random,
        }

    def _user_cf(self, facts: Sequence[Fact]) -> Floats:
        similarity = self._unit_learners @ self._describe(facts).astype(np.float32)
        nearest = np.argpartition(-similarity, _NEIGHBOURS - 1)[:_NEIGHBOURS]
        scores: Floats = similarity[nearest] @ self._watched[nearest]
        return scores

    def _random(self, facts: Sequence[Fact]) -> Floats:
        random = Random(f"{facts[0].learner_id} {len(facts)}")
        return np.array([random.random() for _ in self.trainings])

    def _describe(self, facts: Sequence[Fact]) -> Floats:
        row = np.zeros(len(self._columns) + len(self._skill_columns))
        answers = np.ones(len(row))
        for fact in facts:
            if fact.kind is Kind.ANSWERED:
                for skill in self._catalog.questions[fact.object_id].skills:
                    row[self._skill_columns[skill]] += 2 * fact.value - 1
                    answers[self._skill_columns[skill]] += 1
            elif fact.kind in (Kind.VIEWED, Kind.COMPLETED):
                row[self._columns[fact.object_id]] = fact.value or 1.0
        return row / answers

    def _depth(self, training_id: str) -> int:
        prerequisites = self._catalog.training(training_id).prerequisites
        return max((1 + self._depth(earlier) for earlier in prerequisites), default=0)


def _unit(matrix: Floats, axis: int) -> Floats:
    scaled: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=axis, keepdims=True), 1e-12)
    return scaled
