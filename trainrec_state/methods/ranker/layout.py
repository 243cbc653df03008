"""How a feature is declared, and the arrays that a list of them becomes for the kernels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from trainrec_state.counts.definitions import Definition
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker.kernels import AS_IS, FIRST_KEY, OF_TAKERS
from trainrec_state.methods.ranker.situation import NO_KEY, PROJECT, THIS_WEEK, Situation


class Label(IntEnum):
    """Reads as a table that counts 1 where the candidate's label is the first key."""

    ITSELF = 0
    GROUP = 1
    CHANNEL = 2
    PREREQUISITE = 3


@dataclass(frozen=True)
class Term:
    """A candidate's count in the row whose keys are in two columns of the context.

    With `votes` the row also nominates candidates, which a scale of OF_OPEN needs. They count
    `away` times for a learner whose visit has ended.
    """

    table: Definition | Label
    first: int = NO_KEY
    second: int = NO_KEY
    counter: int = 0
    weight: float = 1.0
    scale: int = AS_IS
    votes: float = 0.0
    away: float = 1.0


@dataclass(frozen=True)
class Feature:
    """A number that is 0 or more: a sum of terms, or the result of a function.

    `evidence` is what it stands for in a reason, and `blend` its weights in the fixed blend,
    during a visit and after it. With `doubt` it becomes a share of the shortlist's sum plus that
    much. A `shared` feature describes the learner, so it is the same for all their candidates.
    """

    group: str
    name: str
    value: Sequence[Term] | Callable[[Situation], ArrayLike]
    evidence: Evidence | None = None
    blend: tuple[float, float] = (0, 0)
    doubt: float = 0.0
    shared: bool = False


_VOTES_OF_A_NEW_PROJECT = 4
# Someone who is new to the company or a project needs its staples more than what is in fashion.
_FOR_A_NEWCOMER: dict[Evidence | None, float] = {Evidence.TRENDING: 0.2}


class FeatureLayout:
    """Terms that read the same row share one probe. Line 0 of the features is the blend's."""

    def __init__(self, features: Sequence[Feature]) -> None:
        each = [feature for feature in features if not feature.shared]
        shared = [feature for feature in features if feature.shared]
        self.names = [f"{feature.group}: {feature.name}" for feature in (*each, *shared)]
        self.computed = [(i, f.value) for i, f in enumerate(each, 1) if callable(f.value)]
        self.shared = [feature.value for feature in shared if callable(feature.value)]
        blends = [(*f.blend, f.blend[1] * _FOR_A_NEWCOMER.get(f.evidence, 1)) for f in each]
        self.blend = np.array([(0, 0, 0), *blends], np.float32).T.copy()
        self.doubted = np.array([i for i, f in enumerate(each, 1) if f.doubt], np.int64)
        self.doubts = np.array([[f.doubt] for f in each if f.doubt], np.float32).reshape(-1, 1)
        self.evidence = np.zeros((1 + len(each), len(Evidence)), np.float32)
        rows = defaultdict(list)
        for line, feature in enumerate(each, 1):
            if feature.evidence is not None:
                self.evidence[line, feature.evidence] = 1
            for term in () if callable(feature.value) else feature.value:
                cites = feature.evidence == Evidence.TOGETHER and term.scale == OF_TAKERS
                rows[term.table, term.first, term.second].append((term, line, cites))

        self.tables = list(dict.fromkeys(t for t, _, _ in rows if isinstance(t, Definition)))
        terms: list[tuple[int, ...]] = []
        probes, weights, votes = [], [], []
        for (table, first, second), uses in rows.items():
            number = ~table.value if isinstance(table, Label) else self.tables.index(table)
            counters = 1 + max(term.counter for term, _, _ in uses)
            least = 0 if isinstance(table, Label) else table.least
            own_terms = len(terms), len(terms) + len(uses)
            probes.append((number, first, second, *own_terms, counters, least))
            terms += [(term.counter, line, term.scale, cites) for term, line, cites in uses]
            weights += [term.weight for term, _, _ in uses]
            cast = [sum(term.votes * term.away**away for term, _, _ in uses) for away in (0, 1)]
            if_new = _VOTES_OF_A_NEW_PROJECT if first == PROJECT else 1
            votes.append([*cast, *(if_new * one for one in cast)])
        self.probes, self.terms = np.array(probes, np.int64), np.array(terms, np.int64)
        self.weights, self.votes = np.array(weights, np.float32), np.array(votes, np.float64)
        # A total over the whole company would only tell the network the date.
        is_personal = ~np.isin(self.probes[:, FIRST_KEY], (NO_KEY, THIS_WEEK))
        voting = np.flatnonzero(self.votes[:, 0] * is_personal)
        # The first row of each table that votes says how much evidence there is of its kind.
        self.totalled = np.sort(voting[np.unique(self.probes[voting, 0], return_index=True)[1]])
