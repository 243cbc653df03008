"""How a feature is declared, and the arrays that a list of them becomes for the kernels."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import map_reduce
from numpy.typing import ArrayLike

from trainrec_state.counts.definitions import Definition
from trainrec_state.methods.protocol import Evidence
from trainrec_state.methods.ranker.catalog_index import Listing, Trait
from trainrec_state.methods.ranker.kernels import AS_IS
from trainrec_state.methods.ranker.leaders import HEAD, TAIL, Reading
from trainrec_state.methods.ranker.situation import LOOKBACK, NO_KEY, PROJECT, THIS_WEEK, Situation

Rows = Definition | Listing
# The kinds of evidence as the kernels number them. The first have a source.
SOURCED = Evidence.NEXT, Evidence.TOGETHER, Evidence.SAME_GROUP, Evidence.SIMILAR, Evidence.CIRCLE
KINDS = (
    *SOURCED,
    *(Evidence.TEAM, Evidence.ROLE, Evidence.PROJECT_GROUP, Evidence.TRENDING, Evidence.POPULAR),
)


@dataclass(frozen=True)
class Term:
    """A candidate's trait, or its count among a row's leaders. Keys are columns of the context.

    With `votes` the row's head, or if it is `deep` all its leaders, are nominated; OF_OPEN needs
    that. They count `away` times for a learner whose visit has ended. A term that `cites` offers
    its first key as the source of its feature's evidence.
    """

    table: Rows | Trait
    first: int = NO_KEY
    second: int = NO_KEY
    counter: int = 0
    weight: float = 1.0
    how: int = AS_IS
    votes: float = 0.0
    away: float = 1.0
    deep: bool = False
    cites: bool = False


@dataclass(frozen=True)
class Taste:
    """A candidate's likeness to the latest trainings, each weighing `fading` times the next."""

    fading: float


@dataclass(frozen=True)
class Feature:
    """For each candidate a sum of terms, which is 0 or more, or a taste; or a learner's number.

    `evidence` is what it stands for in a reason, and `blend` its weights in the fixed blend,
    during a visit and after it. With `doubt` it becomes a share of the shortlist's sum plus that
    much. A term of no weight only nominates.
    """

    group: str
    name: str
    value: Sequence[Term] | Taste | Callable[[Situation], ArrayLike]
    evidence: Evidence | None = None
    blend: tuple[float, float] = (0, 0)
    doubt: float = 0.0


_VOTES_OF_A_NEW_PROJECT = 4
# Someone who is new to the company or a project needs its staples more than what is in fashion.
_FOR_A_NEWCOMER: dict[Evidence | None, float] = {Evidence.TRENDING: 0.2}
_Use = tuple[Term, tuple[int, ...]]


class FeatureLayout:
    """Terms that read the same row share one probe. The blend's line is first, and tastes last."""

    def __init__(self, features: Sequence[Feature], readings: Mapping[Rows, Reading]) -> None:
        each = [(one, one.value) for one in features if isinstance(one.value, Sequence)]
        fadings = [one.value.fading for one in features if isinstance(one.value, Taste)]
        self.fadings = (np.array(fadings)[:, None] ** np.arange(LOOKBACK)).astype(np.float32)
        self.shared = [one.value for one in features if callable(one.value)]
        self.names = [f"{feature.group}: {feature.name}" for feature in features]
        blends = [(*f.blend, f.blend[1] * _FOR_A_NEWCOMER.get(f.evidence, 1)) for f, _ in each]
        self.blend = np.array([(0, 0, 0), *blends], np.float32).T.copy()
        self.doubts = np.array([0, *(f.doubt for f, _ in each)], np.float32)
        self.kinds = np.array([0, *((*KINDS, None).index(f.evidence) for f, _ in each)])
        of_traits: list[_Use] = []
        rows: dict[tuple[Rows, int, int], list[_Use]] = defaultdict(list)
        for line, (_, terms) in enumerate(each, 1):
            for term in terms:
                fields = line, term.how, (1 + self.kinds[line]) * term.cites, term.first
                if isinstance(term.table, Trait):
                    of_traits.append((term, (term.table, *fields)))
                else:
                    rows[term.table, term.first, term.second].append(
                        (term, (term.counter, *fields))
                    )
        self.trait_terms, self.trait_weights = _as_arrays(of_traits)
        self._lay_out_rows(rows, readings)

    def _lay_out_rows(
        self, rows: dict[tuple[Rows, int, int], list[_Use]], readings: Mapping[Rows, Reading]
    ) -> None:
        counted: list[_Use] = []
        probes, votes = [], []
        for (table, first, _), uses in rows.items():
            begin, voters = len(counted), TAIL if any(term.deep for term, _ in uses) else HEAD
            counted += [use for use in uses if use[0].weight]
            probes.append((first, begin, len(counted), voters, readings[table].mix[0]))
            cast = [sum(term.votes * term.away**away for term, _ in uses) for away in (0, 1)]
            if_new = _VOTES_OF_A_NEW_PROJECT if first == PROJECT else 1
            votes.append([*cast, *(if_new * one for one in cast)])
        self.probes, self.votes = np.array(probes, np.int64), np.array(votes, np.float64)
        self.terms, self.weights = _as_arrays(counted)
        keyed = [(table, (number, *keys)) for number, (table, *keys) in enumerate(rows)]
        by_table = map_reduce(keyed, lambda one: one[0], lambda one: one[1], np.array)
        self.most_leaders = sum(readings[table].kept for table, _ in keyed)
        # For each table, what `Leaders.find` takes.
        self.reads = {
            table: (_rule(table, readings[table]), own) for table, own in by_table.items()
        }
        # The first row of each table says how much evidence there is of its kind. A total over
        # the whole company would only tell the network the date.
        self.totalled = [
            own[0, 0]
            for table, own in by_table.items()
            if isinstance(table, Definition) and own[0, 1] not in (NO_KEY, THIS_WEEK)
        ]


def _rule(table: Rows, reading: Reading) -> np.ndarray:
    least = table.least if isinstance(table, Definition) else 1
    return np.array([reading.head, reading.kept, *reading.mix, least], np.int64)


def _as_arrays(uses: Sequence[_Use]) -> tuple[np.ndarray, np.ndarray]:
    fields = np.array([own for _, own in uses], np.int64).reshape(-1, 5)
    return fields, np.array([term.weight for term, _ in uses], np.float32)
