"""The parameters of each question and training: fitted where known, else from the catalogue."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from math import hypot
from typing import Any

import msgspec
import numpy as np
from more_itertools import take, unique_everseen

from trainrec_state.facts.catalog import Catalog
from trainrec_state.numeric.arrays import Parameters

# A training's threshold, ceiling and gain by stage: no level, basic, intermediate, advanced. A
# typical newcomer has θ = 0. Above the ceiling, a learner has outgrown the training.
STARTING_STAGES = np.array([[-1.0, 4.0, 0.5], [-1.5, 3.0, 0.5], [-0.5, 4.0, 0.5], [0.5, 5.0, 0.5]])
NO_CEILING = 50.0
# A training that names no skill and no group adds a little to general ability.
_GENERAL_GAIN = 0.02
GENERAL = ""
_NO_QUIZ = (0.0, 0.0, 0.0)
# Every answer or view costs work for each skill of its item, so only the first so many count.
MAX_SKILLS = 100
_MAX_PREREQUISITE_SKILLS = 8
_CACHED_ITEMS = 1 << 17


class Item(msgspec.Struct, frozen=True, gc=False):
    """A question or a training. `gains` and `needs` have general ability first, then `skills`.

    A training teaches the first `taught` skills, and only needs the rest.
    """

    id: str
    is_question: bool
    skills: tuple[str, ...]
    taught: int
    gains: tuple[float, ...]
    needs: tuple[float, ...]
    difficulty: float
    discrimination: float = 1.0
    # For the read-out: the learners behind the fit, and the quiz's difficulty, size and number.
    support: float = 0.0
    quiz: tuple[float, ...] = _NO_QUIZ
    ceiling: float = NO_CEILING


def to_table(name: str, rows: Mapping[Any, Sequence[float]]) -> Parameters:
    """The ids are JSON bytes, since NumPy pads every string of an array to the longest."""
    keys = sorted(rows)
    ids = np.frombuffer(msgspec.json.encode(keys), np.uint8)
    return {f"{name}_ids": ids, name: np.array([rows[key] for key in keys], np.float32)}


def table(parameters: Parameters, name: str) -> dict[Any, list[float]]:
    """One table of a fitted model: rows of numbers by id, or by a pair of ids."""
    if name not in parameters:
        return {}
    keys = msgspec.json.decode(
        parameters[f"{name}_ids"].tobytes(), type=list[str | tuple[str, ...]]
    )
    return dict(zip(keys, parameters[name].tolist(), strict=True))


def taught_skills(catalog: Catalog, training_id: str) -> tuple[str, ...]:
    """Where the catalogue lists no skills, the training's group stands in as one."""
    training = catalog.training(training_id)
    if training.skills:
        return tuple(dict.fromkeys(map(catalog.skill, training.skills[:MAX_SKILLS])))
    return (catalog.skill(training.group),) if training.group else ()


class Items:
    """Valid for one revision of the catalogue."""

    def __init__(self, parameters: Parameters, catalog: Catalog) -> None:
        self.catalog = catalog
        # The fit may have known a skill by another spelling.
        self._skills = {catalog.skill(key): row for key, row in table(parameters, "skills").items()}
        self._questions = {
            (key[0], *self._spelled(key[1:])): row
            for key, row in table(parameters, "questions").items()
        }
        self._trainings = table(parameters, "trainings")
        self._links = {
            (one, catalog.skill(skill)): row
            for (one, skill), row in table(parameters, "links").items()
        }
        self._stages = parameters.get("stages", STARTING_STAGES).tolist()
        self._question = lru_cache(_CACHED_ITEMS)(self._make_question)
        self.training = lru_cache(_CACHED_ITEMS)(self._training)

    def question(self, question_id: str, named: tuple[str, ...] = ()) -> Item:
        return self._question(question_id, self.catalog.question_skills(question_id, named))

    def known_questions(self) -> list[Item]:
        """Those in the catalogue, and those that several learners have answered."""
        fitted = {key[0] for key in self._questions}
        return list(map(self.question, sorted(fitted | self.catalog.questions.keys())))

    def skill_difficulty(self, skill: str) -> float:
        """The difficulty of a typical question on the skill."""
        return self._skill(skill)[0]

    def usual_gain(self, training_id: str) -> float:
        """The gain of a typical training of the same level."""
        return float(self._stages[self.catalog.stage(training_id)][2])

    def _spelled(self, skills: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted(set(map(self.catalog.skill, skills))))[:MAX_SKILLS]

    def _skill(self, skill: str) -> list[float]:
        general = self._skills.get(GENERAL, [0.0, 0.0])
        return self._skills.get(skill) or [general[0], 0.0]

    def _make_question(self, question_id: str, tested: tuple[str, ...]) -> Item:
        skills = self._spelled(tested)
        rows = [self._skill(skill) for skill in (GENERAL, *skills)]
        fitted = self._questions.get((question_id, *skills))
        if fitted is None:
            typical = rows[1:] or rows
            fitted = [sum(row[0] for row in typical) / len(typical), 1.0, 0.0]
        practice = tuple(row[1] for row in rows)
        b, a, support, *quiz = fitted
        needs = (0.0,) * len(rows)
        return Item(
            question_id, True, skills, 0, practice, needs, b, a, support, tuple(quiz) or _NO_QUIZ
        )

    def _training(self, training_id: str) -> Item:
        training_id = self.catalog.course_of(training_id)
        taught = taught_skills(self.catalog, training_id)
        prerequisites = unique_everseen(self.catalog.training(training_id).prerequisites)
        earlier = (skill for one in prerequisites for skill in taught_skills(self.catalog, one))
        skills = tuple(
            take(len(taught) + _MAX_PREREQUISITE_SKILLS, unique_everseen(chain(taught, earlier)))
        )
        needed = skills[len(taught) :]
        threshold, ceiling, gain = self._stages[self.catalog.stage(training_id)]
        starting = {GENERAL: [0.0, 0.0] if taught else [_GENERAL_GAIN, 1.0]}
        starting |= {skill: [gain / len(taught) ** 0.5, 1.0] for skill in taught}
        starting |= {skill: [0.0, 1.0] for skill in needed}
        rows = [self._links.get((training_id, skill), row) for skill, row in starting.items()]
        # A fitted gain does not outlive the catalogue's word that the skill is taught.
        teaches = [not taught] + [True] * len(taught) + [False] * len(needed)
        gains = tuple(row[0] if flag else 0.0 for row, flag in zip(rows, teaches, strict=True))
        length = hypot(*(row[1] for row in rows)) or 1.0
        needs = tuple(row[1] / length for row in rows)
        r, support = self._trainings.get(training_id, (threshold, 0.0))
        return Item(
            training_id,
            False,
            skills,
            len(taught),
            gains,
            needs,
            r,
            support=support,
            ceiling=ceiling,
        )
