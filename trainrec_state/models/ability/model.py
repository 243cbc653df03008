"""The fitted model, applied to learners' summaries a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import expand
from trainrec_state.facts.learner import Learner
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability import readout
from trainrec_state.models.ability.abilities import Abilities
from trainrec_state.models.ability.filter_input import AT, FIRST_LINK, ITEM, ROW, FilterInput
from trainrec_state.models.ability.item_values import ItemValues
from trainrec_state.models.ability.items import QUESTION, SLOTS, TAUGHT, Item, Items
from trainrec_state.models.ability.tables import keys_of
from trainrec_state.numeric.arrays import Floats, Ints, Parameters

# For general ability and for a skill, in the order of the filter's columns. The drift is the
# slides' ν = 0.15, which we read as per week.
STARTING_DYNAMICS = np.array(
    [[0.5, 0.0005, 0.001, 0.5, 0.2, 0.2], [0.7, 0.15**2 / 7, 0.01, 0.5, 0.2, 0.3]]
)
# So much of the filter's input fits a processor's cache.
_LINKS_AT_ONCE = 4096


class Estimate(NamedTuple):
    """A skill in logits: at `mean` 0, a typical question on it is an even chance."""

    skill: str
    at: int
    mean: float
    deviation: float


class Passed(NamedTuple):
    """An answer or a view, and the mean and variance of each of its rows just after it."""

    item: Item
    at: int
    rows: list[list[float]]


class AbilityModel:
    """Lives as long as its items. With no parameters it uses the starting values.

    >>> from trainrec_state.facts import catalog, fact, vocabulary
    >>> items, learner = Items(catalog.Catalog(), vocabulary.Vocabulary()), Learner("L")
    >>> right = fact.Fact(DAY, fact.Kind.ANSWERED, "q1", value=1.0, skills=("sql",))
    >>> learner.advance([right], items.vocabulary)
    >>> model = AbilityModel(None, items)
    >>> model.estimates(model.abilities([learner]), 0, ["sql"], DAY)[0].mean > 0
    True
    """

    def __init__(self, parameters: Parameters | None, items: Items) -> None:
        self.parameters = parameters or {}
        self.items, self.values = items, ItemValues(self.parameters, items)
        self._dynamics = np.array(self.parameters.get("dynamics", STARTING_DYNAMICS), np.float64)
        self._views = bool(self.parameters.get("views", True))
        # For each role and skill: the holders' θ, and how much the skill matters to the role.
        self.roles: dict[str, dict[str, list[float]]] = {}
        for line, (role, skill) in enumerate(keys_of(self.parameters, "roles")):
            own = self.roles.setdefault(role, {})
            own[items.catalog.skill(skill)] = self.parameters["roles"][line].tolist()

    def abilities(self, learners: Sequence[Learner]) -> Abilities:
        given, state = self._start(learners)
        for steps, links in self._pieces(given):
            self._filter(steps, links, state)
        return Abilities(given, state)

    def predict(self, learners: Sequence[Learner]) -> Floats:
        """The chance that each of their answers had just before it was given."""
        given, state = self._start(learners)
        return np.concatenate([self._predict(*piece, state) for piece in self._pieces(given)])

    def chances_again(self, abilities: Abilities, answers: Ints) -> Floats:
        """P(correct), were each of these steps' questions asked after its learner's last step."""
        given = abilities.input
        steps = self.values.steps[given.steps[answers, ITEM]]
        _, _, slots = self.items.slots(given.steps[answers, ITEM])
        widths = steps[:, f.LINKS].astype(np.int64)
        _, own = expand(given.steps[answers, FIRST_LINK], widths)
        links, state = self.values.links[slots], abilities.state[given.links[own, ROW]]
        links[:, f.ROW] = np.arange(len(links))
        steps[:, f.WHEN] = state[widths.cumsum() - widths, f.DAY]
        return self._predict(steps, links, state)

    def estimates(
        self, abilities: Abilities, owner: int, skills: Sequence[str], at: int
    ) -> list[Estimate]:
        """One learner's skills at a time no earlier than their last fact."""
        numbers = np.array(list(map(self.items.skills.add, skills)), np.int64)
        rows = abilities.rows(owner, numbers)
        means = abilities.theta(owner, rows) - self.values.skill_difficulties(numbers)
        variances = np.zeros(len(rows))
        for own, dynamics in zip(
            (abilities.general_rows[[owner]], rows), self._dynamics, strict=True
        ):
            excess, day = abilities.state[own, f.EXCESS], abilities.state[own, f.DAY]
            drift = dynamics[f.DRIFT] * np.maximum(at / DAY - day, 0) * (day != 0)
            variances += dynamics[f.PRIOR] + np.minimum(excess + drift, f.MAX_EXCESS)
        found = zip(skills, means.tolist(), np.sqrt(variances).tolist(), strict=True)
        return [Estimate(skill, at, mean, deviation) for skill, mean, deviation in found]

    def retrace(self, learners: Sequence[Learner]) -> Iterator[list[Passed]]:
        """Each learner's whole history, step by step."""
        given, state = self._start(learners)
        after = self._after(given, state).tolist()
        spans = pairwise(given.first_links.tolist())
        passed = [
            Passed(self.items.all[item], at, after[start:end])
            for (item, at), (start, end) in zip(
                given.steps[:, [ITEM, AT]].tolist(), spans, strict=True
            )
        ]
        return (passed[start:end] for start, end in pairwise(given.first_steps.tolist()))

    def timeline(self, learner: Learner, most: int) -> dict[str, list[Estimate]]:
        """Each skill just after each answer or view that tested or taught it.

        Where there are more than `most` of them, they are thinned evenly, back from the last.
        """
        (given, state), skills = self._start([learner]), self.items.skills
        after = self._after(given, state)
        steps, places, slots = self.items.slots(given.steps[:, ITEM])
        own = self.items.table[given.steps[:, ITEM]]
        studied = np.where(own[:, QUESTION] > 0, own[:, SLOTS], own[:, TAUGHT])
        links = np.flatnonzero((places > 0) & (places <= studied[steps]))
        links = links[np.argsort(self.items.skill_of_slot[slots[links]], kind="stable")]
        numbers, firsts = np.unique(self.items.skill_of_slot[slots[links]], return_index=True)
        typical, found = self.values.skill_difficulties(numbers), {}
        for number, zero, every in zip(numbers, typical, np.split(links, firsts)[1:], strict=True):
            kept, skill = every[:: -ceil(len(every) / most)][::-1], skills.ids[number]
            means, variances = (after[kept - places[kept]] + after[kept]).T
            columns = given.steps[steps[kept], AT], means - zero, np.sqrt(variances)
            points = zip(*(one.tolist() for one in columns), strict=True)
            found[skill] = [Estimate(skill, *point) for point in points]
        return found

    def _after(self, given: FilterInput, state: Floats) -> Floats:
        """The mean and the variance of each link's row, just after its step."""
        traces = (self._filter(*piece, state)[1] for piece in self._pieces(given))
        return np.concatenate([one[:, [f.MEAN_AFTER, f.VARIANCE_AFTER]] for one in traces])

    def _start(self, learners: Sequence[Learner]) -> tuple[FilterInput, Floats]:
        given = FilterInput(learners, self.items, self._views)
        return given, np.zeros((len(given.rows), f.STATE_WIDTH))

    def _pieces(self, given: FilterInput) -> Iterator[tuple[Floats, Floats]]:
        limits = np.arange(_LINKS_AT_ONCE, len(given.links), _LINKS_AT_ONCE)
        cuts = [0, *np.searchsorted(given.first_links, limits).tolist(), len(given.steps)]
        return (given.arrays(self.values, start, end) for start, end in pairwise(cuts))

    def _predict(self, steps: Floats, links: Floats, state: Floats) -> Floats:
        seen, _ = self._filter(steps, links, state, f.SEEN_WIDTH)
        return readout.sigmoid(readout.correct(self.parameters, readout.Answers.of(steps, seen)))

    def _filter(
        self, steps: Floats, links: Floats, state: Floats, seen_width: int = f.SUMMARY
    ) -> tuple[Floats, Floats]:
        seen, trace = np.empty((len(steps), seen_width)), np.empty((len(links), f.TRACE_WIDTH))
        f.forward(steps, links, self._dynamics, state, seen, trace)
        return seen, trace
