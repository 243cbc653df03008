"""SARLR's search, as the slides give it: reuse the path of the neighbour who gained most.

A peer is one person's record, so peers are never part of a published model. Each process builds
its own from the facts that it holds.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from more_itertools import chunked, map_reduce
from scipy.spatial import KDTree

from trainrec_state.facts.learner import Learner
from trainrec_state.models.ability.filter_input import ITEM
from trainrec_state.models.ability.items import GENERAL, Item, Items
from trainrec_state.models.ability.model import AbilityModel, Passed
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.paths.ability.levels import level_order
from trainrec_state.paths.ability.request import Request
from trainrec_state.paths.ability.skill_index import SkillIndex
from trainrec_state.paths.ability.steps import STEP_FIELDS, StepReason

NEIGHBOURS = 20
_SKILLS_COMPARED = 10
_MAX_STEPS = 1_000
_CHECKS_PER_TRAINING = 3
_LEARNERS_AT_ONCE = 100
# Each course's own step, and the checks that follow it.
_Planned = dict[int, list[tuple[int, int, int, int]]]


class Peer(NamedTuple):
    """θ before the first training and at the end, by skill; "" is any skill never touched."""

    start: dict[str, float]
    end: dict[str, float]
    path: list[Item]


def find_peers(model: AbilityModel, learners: Iterable[Learner], limit: int) -> list[Peer]:
    """The first learners who studied and were assessed afterwards."""
    histories = chain.from_iterable(map(model.retrace, chunked(learners, _LEARNERS_AT_ONCE)))
    return list(islice(filter(None, map(_peer, histories)), limit))


def _peer(history: Sequence[Passed]) -> Peer | None:
    first = next((n for n, one in enumerate(history) if not one.item.is_question), len(history))
    later = history[first : first + _MAX_STEPS]
    if not any(one.item.is_question for one in later):
        return None
    means, snapshots = {GENERAL: 0.0}, []
    for part in (history[:first], later):
        for item, _, rows in part:
            means.update(zip((GENERAL, *item.skills), (row[0] for row in rows), strict=True))
        general = means[GENERAL]
        snapshots.append({one: general + mean if one else mean for one, mean in means.items()})
    return Peer(snapshots[0], snapshots[1], [one.item for one in later])


class SarlrPlanner:
    def __init__(self, items: Items, peers: Sequence[Peer], index: SkillIndex) -> None:
        self._items, self._peers, self._skill_index = items, peers, index
        self._studied: dict[str, list[int]] = {}
        for number, peer in enumerate(peers):
            for skill in {skill for item in peer.path for skill in item.skills[: item.taught]}:
                self._studied.setdefault(skill, []).append(number)
        self._index = lru_cache(256)(self._build_index)

    def plan(self, request: Request) -> Ints:
        count, width, names = len(request.lines), int(request.room.max()), self._items.skills
        courses, aims = (
            np.zeros((count, width), np.int64),
            np.zeros((count, _SKILLS_COMPARED), np.int64),
        )
        pairs = zip(request.targets.line.tolist(), request.targets.skill.tolist(), strict=True)
        paths: dict[int, _Planned] = {}
        for path, own in map_reduce(
            pairs, lambda one: one[0], lambda one: names.ids[one[1]]
        ).items():
            known = (skill for skill in own if skill in self._studied)
            if skills := tuple(sorted(islice(known, _SKILLS_COMPARED))):
                aims[path, : len(skills)] = names.find(skills)
                paths[path] = self._search(request, path, skills)
                courses[path, : len(paths[path])] = list(paths[path])
        index = self._skill_index.arrays(aims[aims != 0])
        order = level_order(request.eligibility, request.demands, index, courses, aims)
        steps = np.zeros((count, (1 + _CHECKS_PER_TRAINING) * width, STEP_FIELDS), np.int64)
        for path, planned in paths.items():
            ordered = courses[path, order[path, : len(planned)]].tolist()
            if found := [step for course in ordered for step in planned[course]]:
                steps[path, : len(found)] = found
        return steps

    def _search(self, request: Request, path: int, skills: tuple[str, ...]) -> _Planned:
        """If the rules leave nothing of the best neighbour's path, the next best is used."""
        abilities, owner, items = request.abilities, request.owners[path], self._items
        peers, tree, gained = self._index(skills)
        theta = abilities.theta(owner, abilities.rows(owner, items.skills.find(skills)))
        near = np.atleast_1d(tree.query(theta, min(NEIGHBOURS, len(peers)))[1])
        history = abilities.input.steps[slice(*abilities.input.first_steps[owner : owner + 2])]
        met = {items.all[one] for one in history[:, ITEM].tolist()}
        answered = {item.id for item in met if item.is_question}
        for place in near[np.argsort(-gained[near], kind="stable")]:
            if planned := self._follow(request, path, peers[place], set(skills), answered):
                return planned
        return {}

    def _build_index(self, skills: tuple[str, ...]) -> tuple[list[Peer], KDTree, Floats]:
        numbers = sorted({number for skill in skills for number in self._studied[skill]})
        peers = [self._peers[number] for number in numbers]
        start = np.array([[peer.start.get(s, peer.start[""]) for s in skills] for peer in peers])
        end = np.array([[peer.end.get(s, peer.end[""]) for s in skills] for peer in peers])
        # The slides take the distance moved. A fall is no gain, so it does not count here.
        return peers, KDTree(start), np.linalg.norm(np.maximum(end - start, 0), axis=1)

    def _follow(
        self, request: Request, path: int, peer: Peer, wanted: set[str], answered: set[str]
    ) -> _Planned:
        items, head, room = self._items, request.heads[path].tolist(), request.room[path]
        planned: _Planned = {}
        asked: set[str] = set()
        for item in peer.path:
            if wanted.isdisjoint(item.studied):
                continue
            if not item.is_question:
                if (aim := items.vocabulary.course(item.id)) in planned:
                    continue
                if len(planned) == room:
                    break
                route = (
                    [] if aim in head else request.eligibility.route(int(request.lines[path]), aim)
                )
                missing = [one for one in route if one not in head and one not in planned]
                for one in missing[: room - len(planned)]:
                    why = (
                        (StepReason.PEER_PATH, 0) if one == aim else (StepReason.PREREQUISITE, aim)
                    )
                    planned[one] = [(one, 0, *why)]
            elif len(asked) < _CHECKS_PER_TRAINING * len(planned) and not (
                item.id in asked or item.id in answered
            ):
                asked.add(item.id)
                question, skill = items.question_ids.add(item.id), items.skills.add(item.skills[0])
                planned[next(reversed(planned))].append((0, question, StepReason.CHECK, skill))
        return planned
