"""The fitted model, applied to one learner at a time."""

from collections.abc import Iterable
from math import exp, sqrt
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import DAY, Fact, Kind
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability import readout
from trainrec_state.models.ability.filter_input import Ability, FilterInput
from trainrec_state.models.ability.items import Item, Items, table
from trainrec_state.numeric.arrays import Floats, Parameters

# For general ability and for a skill, in the order of the filter's columns. The drift is the
# slides' ν = 0.15, which we read as per week.
STARTING_DYNAMICS = np.array(
    [[0.5, 0.0005, 0.001, 0.5, 0.2, 0.2], [0.7, 0.15**2 / 7, 0.01, 0.5, 0.2, 0.3]]
)
_FACTS_AT_ONCE = 2000


class Estimate(NamedTuple):
    """A skill in logits: at `mean` 0, a typical question on it is an even chance."""

    skill: str
    at: int
    mean: float
    deviation: float


class AbilityModel:
    """Valid for one revision of the catalogue. With no parameters it uses the starting values.

    >>> model, ability = AbilityModel(None, Catalog()), Ability()
    >>> model.advance(ability, [Fact(DAY, Kind.ANSWERED, "q1", value=1.0, skills=("sql",))])
    >>> model.estimate(ability, "sql", DAY).mean > 0
    True
    """

    def __init__(self, parameters: Parameters | None, catalog: Catalog) -> None:
        self.parameters = parameters or {}
        self.catalog = catalog
        self.items = Items(self.parameters, catalog)
        self._dynamics = np.array(self.parameters.get("dynamics", STARTING_DYNAMICS), np.float64)
        self._views = bool(self.parameters.get("views", True))
        self._priors: list[list[float]] = self._dynamics[:, [f.PRIOR, f.DRIFT]].tolist()
        # For each role and skill: the holders' θ, and how much the skill matters to the role.
        self.roles: dict[str, dict[str, list[float]]] = {}
        for (role, skill), row in table(self.parameters, "roles").items():
            self.roles.setdefault(role, {})[catalog.skill(skill)] = row

    def advance(self, ability: Ability, facts: Iterable[Fact]) -> None:
        """Apply a learner's next facts, in order."""
        for some in chunked(facts, _FACTS_AT_ONCE):
            self._apply(ability, some)

    def predict(self, ability: Ability, facts: Iterable[Fact]) -> Floats:
        """Like `advance`, and return the chance that each answer had just before it was applied."""
        _, steps, seen, _ = self._apply(ability, facts, summarise=True)
        logits = readout.correct(self.parameters, steps, seen)
        return readout.sigmoid(logits[steps[:, f.IS_ANSWER] > 0])

    def chance(self, ability: Ability, question: Item) -> float:
        """P(correct) if the learner answered just after their last fact. Changes nothing."""
        copy = Ability()
        copy.rows, copy.state = ability.rows.copy(), ability.state.copy()
        at = int(ability.state.item(0, f.DAY) * DAY)
        asked = Fact(at, Kind.ANSWERED, question.id, skills=question.skills)
        return float(self.predict(copy, [asked])[0])

    def readiness(self, ability: Ability, training: Item) -> float:
        """The slides' p: the share of a training's gain that the learner would take from it."""
        theta = [ability.state.item(0, f.MEAN), *self.theta(ability, training.skills)]
        projection = sum(need * value for need, value in zip(training.needs, theta, strict=True))
        return 1 / (1 + exp(min(training.difficulty - projection, 30)))

    def theta(self, ability: Ability, skills: Iterable[str]) -> list[float]:
        rows, cell = ability.rows, ability.state.item
        general = cell(0, f.MEAN)
        return [general + cell(rows[s], f.MEAN) if s in rows else general for s in skills]

    def estimate(self, ability: Ability, skill: str, at: int) -> Estimate:
        """The skill at a time no earlier than the learner's last fact."""
        mean = variance = 0.0
        for row, (prior, drift) in zip((0, ability.rows.get(skill)), self._priors, strict=True):
            variance += prior
            if row is not None:
                cells = ability.state[row].tolist()
                days = max(at / DAY - cells[f.DAY], 0) if cells[f.DAY] else 0
                mean += cells[f.MEAN]
                variance += min(cells[f.EXCESS] + drift * days, f.MAX_EXCESS)
        return Estimate(skill, at, mean - self.items.skill_difficulty(skill), sqrt(variance))

    def timeline(self, facts: Iterable[Fact]) -> list[Estimate]:
        """Each skill just after each fact of a whole history that tested or taught it."""
        filter_input, _, _, trace = self._apply(Ability(), facts)
        after = trace[:, [f.MEAN_AFTER, f.VARIANCE_AFTER]].tolist()
        points, first = [], 0
        for fact, item in zip(filter_input.facts, filter_input.items, strict=True):
            general, general_variance = after[first]
            touched = item.skills if item.is_question else item.skills[: item.taught]
            for link, skill in enumerate(touched, first + 1):
                mean = general + after[link][0] - self.items.skill_difficulty(skill)
                points.append(
                    Estimate(skill, fact.at, mean, sqrt(general_variance + after[link][1]))
                )
            first += len(item.gains)
        return points

    def _apply(
        self, ability: Ability, facts: Iterable[Fact], summarise: bool = False
    ) -> tuple[FilterInput, Floats, Floats, Floats]:
        filter_input = FilterInput(self.items, self._views)
        filter_input.record(ability, facts)
        if len(ability.rows) >= len(ability.state):
            grown = np.zeros((len(ability.rows) * 5 // 4 + 1, f.STATE_WIDTH))
            grown[: len(ability.state)] = ability.state
            ability.state = grown
        steps, links = filter_input.arrays()
        seen = np.empty((len(steps), f.SEEN_WIDTH if summarise else f.SUMMARY))
        trace = np.empty((len(links), f.TRACE_WIDTH))
        f.forward(steps, links, self._dynamics, ability.state, seen, trace)
        return filter_input, steps, seen, trace
