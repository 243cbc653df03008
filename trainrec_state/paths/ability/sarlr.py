"""SARLR's search, as the slides give it: reuse the path of the neighbour who gained most.

A peer is one person's record, so peers are never part of a published model. Each process builds
its own from the facts that it holds.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.models.ability.filter_input import Ability
from trainrec_state.models.ability.model import AbilityModel
from trainrec_state.numeric.arrays import Floats
from trainrec_state.paths.ability.levels import in_level_order
from trainrec_state.paths.ability.steps import Routes, Step, Target, check, study
from trainrec_state.paths.ability.teaching import Teaching

NEIGHBOURS = 20
_SKILLS_COMPARED = 10
_MAX_FACTS = 1_000
_STUDY = (Kind.VIEWED, Kind.COMPLETED)


class Peer(NamedTuple):
    """θ before the first training and at the end, by skill; "" is any skill never touched."""

    start: dict[str, float]
    end: dict[str, float]
    path: list[tuple[bool, str, tuple[str, ...]]]


def find_peers(model: AbilityModel, histories: Iterable[Sequence[Fact]], limit: int) -> list[Peer]:
    """The first learners who studied and were assessed afterwards."""
    return list(islice(filter(None, (_peer(model, history) for history in histories)), limit))


def _peer(model: AbilityModel, history: Sequence[Fact]) -> Peer | None:
    first = next((n for n, fact in enumerate(history) if fact.kind in _STUDY), len(history))
    later = history[first : first + _MAX_FACTS]
    if not any(fact.kind is Kind.ANSWERED for fact in later):
        return None
    ability, snapshots = Ability(), []
    for facts in (history[:first], later):
        model.advance(ability, facts)
        skills = ["", *ability.rows]
        snapshots.append(dict(zip(skills, model.theta(ability, skills), strict=True)))
    path = []
    for fact in later:
        if fact.kind is Kind.ANSWERED:
            path.append(
                (True, fact.object_id, model.items.question(fact.object_id, fact.skills).skills)
            )
        elif fact.kind in _STUDY:
            item = model.items.training(fact.object_id)
            path.append((False, item.id, item.skills[: item.taught]))
    return Peer(snapshots[0], snapshots[1], path)


class SarlrPlanner:
    def __init__(self, model: AbilityModel, peers: Sequence[Peer], teaching: Teaching) -> None:
        self.model, self._peers, self._teaching = model, peers, teaching
        self._studied: dict[str, list[int]] = {}
        for number, peer in enumerate(peers):
            taught = {
                skill for is_question, _, skills in peer.path if not is_question for skill in skills
            }
            for skill in taught:
                self._studied.setdefault(skill, []).append(number)
        self._index = lru_cache(256)(self._build_index)

    def plan(
        self, ability: Ability, targets: Sequence[Target], trainings: int, routes: Routes
    ) -> list[Step]:
        """If the rules leave nothing of the best neighbour's path, the next best is used."""
        known = (target.skill for target in targets if target.skill in self._studied)
        skills = tuple(sorted(islice(known, _SKILLS_COMPARED)))
        if not skills:
            return []
        peers, tree, gained = self._index(skills)
        theta = self.model.theta(ability, skills)
        near = np.atleast_1d(tree.query(theta, min(NEIGHBOURS, len(peers)))[1])
        for place in near[np.argsort(-gained[near], kind="stable")]:
            if steps := self._follow(peers[place], ability, set(skills), trainings, routes):
                return steps
        return []

    def _build_index(self, skills: tuple[str, ...]) -> tuple[list[Peer], KDTree, Floats]:
        numbers = sorted({number for skill in skills for number in self._studied[skill]})
        peers = [self._peers[number] for number in numbers]
        start = np.array([[peer.start.get(s, peer.start[""]) for s in skills] for peer in peers])
        end = np.array([[peer.end.get(s, peer.end[""]) for s in skills] for peer in peers])
        # The slides take the distance moved. A fall is no gain, so it does not count here.
        return peers, KDTree(start), np.linalg.norm(np.maximum(end - start, 0), axis=1)

    def _follow(
        self, peer: Peer, ability: Ability, wanted: set[str], trainings: int, routes: Routes
    ) -> list[Step]:
        # Each training, with the checks that follow it.
        planned: dict[str, list[Step]] = {}
        asked: set[str] = set()
        for is_question, name, skills in peer.path:
            if wanted.isdisjoint(skills) or name in (asked if is_question else planned):
                continue
            if not is_question:
                if len(planned) == trainings:
                    break
                for needed in routes(name, planned)[: trainings - len(planned)]:
                    why = ("peer_path", "") if needed == name else ("prerequisite", name)
                    planned[needed] = [study(needed, *why)]
            elif planned and len(asked) < 3 * len(planned) and name not in ability.answered:
                asked.add(name)
                planned[next(reversed(planned))].append(check(name, skills[0]))
        ordered = in_level_order(self._teaching, planned, wanted)
        return [step for course in ordered for step in planned[course]]
