"""The business rules. They come last, after every method, fallback and planner."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

import numpy as np

from trainrec_state.facts import DAY
from trainrec_state.knowledge import Knowledge
from trainrec_state.learner import Learner

# Lapsed trainings that no project requires take at most this many places, the latest first.
MAX_RENEWALS = 2


class Rule(IntEnum):
    """Why a rule chose a training. The numbers continue those of `Evidence`."""

    MANDATORY = 100
    PREREQUISITE = 101  # The source is the training that needs it.
    RENEWAL = 102  # The source is the day on which it lapsed.


# A training, its score, an `Evidence` or a `Rule`, the source, and whether it is mandatory.
Pick = tuple[int, float, int, int, bool]


class Rules:
    """The rules of one revision of the catalogue, by training number."""

    def __init__(self, knowledge: Knowledge) -> None:
        catalog, vocabulary = knowledge.catalog, knowledge.vocabulary
        numbers = vocabulary.trainings.numbers
        self.revision = catalog.revision
        self.ids = vocabulary.trainings.ids
        self.retired: set[int] = set()
        self.validity: dict[int, int] = {}
        self.prerequisites: dict[int, list[int]] = {}
        for training_id, training in catalog.trainings.items():
            if training.retired:
                self.retired.add(numbers[training_id])
            if training.valid_for_days:
                self.validity[numbers[training_id]] = int(training.valid_for_days * DAY)
            if training.prerequisites:
                needed = [numbers[name] for name in training.prerequisites]
                self.prerequisites[numbers[training_id]] = needed
        self.mandatory = {
            vocabulary.projects.numbers[project_id]: [numbers[name] for name in project.mandatory]
            for project_id, project in catalog.projects.items()
            if project.mandatory
        }
        self._cycles = self._cut_cycles() if self.prerequisites else []

    def problems(self) -> list[str]:
        """What in the catalogue keeps the rules from working as its authors meant."""
        problems = [
            f"the prerequisites of {_some(self.ids[member] for member in cycle)} form a cycle; "
            "they are offered in any order until it is broken"
            for cycle in self._cycles
        ]
        problems += [
            f"{self.ids[training]} needs {self.ids[needed]}, which is retired; "
            "it is offered only to those who have that already"
            for training, prerequisites in self.prerequisites.items()
            for needed in prerequisites
            if needed in self.retired and training not in self.retired
        ]
        return sorted(problems)

    def _cut_cycles(self) -> list[list[int]]:
        """Drop the prerequisites that lie on a cycle, and return the trainings of each."""
        # SciPy is slow to import, and a catalogue without prerequisites does not need it.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        edges = np.array([(a, b) for a, needed in self.prerequisites.items() for b in needed])
        size = len(self.ids)
        graph = coo_array((np.ones(len(edges)), (edges[:, 0], edges[:, 1])), (size, size))
        component = connected_components(graph.tocsr(), connection="strong")[1]
        cycles: dict[int, list[int]] = {}
        for training in np.unique(edges[component[edges[:, 0]] == component[edges[:, 1]], 0]):
            own = int(component[training])
            cycles.setdefault(own, []).append(training)
            needed = self.prerequisites[training]
            self.prerequisites[training] = [other for other in needed if component[other] != own]
        return list(cycles.values())


class Standing:
    """Where one learner stands under the rules at one time."""

    __slots__ = ("_first_steps", "done", "lapsed", "learner", "rules")

    def __init__(self, rules: Rules, learner: Learner, now: int) -> None:
        self.rules = rules
        self.learner = learner
        self.done = set(learner.trainings())
        self.lapsed: dict[int, int] = {}
        self._first_steps: dict[int, int] = {}
        if rules.validity and (expiring := rules.validity.keys() & self.done):
            for training in expiring:
                lapses_at = learner.completed_at(training) + rules.validity[training]
                if lapses_at <= now:
                    self.lapsed[training] = lapses_at
                    self.done.remove(training)

    def is_barred(self, training: int) -> bool:
        return (
            training in self.done
            or training in self.rules.retired
            or training in self.learner.dismissed
        )

    def first_step(self, training: int) -> int:
        """The training, or the first of its missing prerequisites. 0 if any of them is barred."""
        if self.is_barred(training):
            return 0
        prerequisites = self.rules.prerequisites
        if training not in prerequisites:
            return training
        # Remembered, or a long chain would be walked again for each of its members.
        known, waiting = self._first_steps, [training]
        while training not in known:
            current = waiting[-1]
            missing = [other for other in prerequisites.get(current, ()) if other not in self.done]
            if self.is_barred(current):
                known[waiting.pop()] = 0
            elif unknown := [other for other in missing if other not in known]:
                waiting += unknown
            else:
                steps = [known[other] for other in missing] or [current]
                known[waiting.pop()] = steps[0] if all(steps) else 0
        return known[training]

    def route(self, training: int) -> list[int]:
        """The missing prerequisites in a workable order, then the training. Empty if barred."""
        if not self.first_step(training):
            return []
        prerequisites = self.rules.prerequisites
        if training not in prerequisites:
            return [training]
        route = []
        seen = {training}
        trail = [(training, iter(prerequisites[training]))]
        while trail:
            for needed in trail[-1][1]:
                if needed not in self.done and needed not in seen:
                    seen.add(needed)
                    trail.append((needed, iter(prerequisites.get(needed, ()))))
                    break
            else:
                route.append(trail.pop()[0])
        return route

    def offer(self, picks: dict[int, Pick], candidates: Iterable[Pick], length: int) -> None:
        """Fill a list. A candidate with missing prerequisites yields its place to the first."""
        for pick in candidates:
            if len(picks) >= length:
                return
            first = self.first_step(pick[0])
            if first and first not in picks:
                picks[first] = pick if first == pick[0] else _on_the_way(first, pick)

    def lead_to(self, picks: dict[int, Pick], pick: Pick) -> bool:
        """Extend a path by a training, after its missing prerequisites. False if it is barred."""
        route = [] if pick[0] in picks else self.route(pick[0])
        for training in route:
            if training not in picks:
                picks[training] = pick if training == pick[0] else _on_the_way(training, pick)
        return bool(route)

    def required(self) -> list[Pick]:
        """What comes first: the project's mandatory trainings, then renewals."""
        mandatory = self.rules.mandatory.get(self.learner.project, ())
        picks: list[Pick] = [
            (training, 0.0, Rule.MANDATORY, 0, True)
            for training in mandatory
            if training not in self.done
        ]
        if self.lapsed:
            lapsed = [
                (-at, self.rules.ids[training], training)
                for training, at in self.lapsed.items()
                if training not in mandatory and not self.is_barred(training)
            ]
            for _, _, training in sorted(lapsed)[:MAX_RENEWALS]:
                picks.append((training, 0.0, Rule.RENEWAL, self.lapsed[training] // DAY, False))
        return picks

    def list_head(self, length: int) -> dict[int, Pick]:
        picks: dict[int, Pick] = {}
        self.offer(picks, self.required(), length)
        return picks

    def path_head(self) -> dict[int, Pick]:
        picks: dict[int, Pick] = {}
        for pick in self.required():
            self.lead_to(picks, pick)
        return picks

    def accepts_list(self, entries: Sequence[tuple[int, bool]], length: int) -> bool:
        """Whether a list of trainings, each marked mandatory or not, still obeys the rules."""
        head = self.list_head(max(length, len(entries)))
        return (
            len(entries) >= len(head)
            and _starts_with(entries, head)
            and all(self.first_step(training) == training for training, _ in entries)
        )

    def accepts_path(self, entries: Sequence[tuple[int, bool]]) -> bool:
        earlier = set()
        for training, _ in entries:
            earlier.add(training)
            route = self.route(training)
            if not route or not earlier.issuperset(route):
                return False
        return _starts_with(entries, self.path_head())


def _on_the_way(prerequisite: int, goal: Pick) -> Pick:
    return prerequisite, goal[1], Rule.PREREQUISITE, goal[0], goal[4]


def _starts_with(entries: Sequence[tuple[int, bool]], head: dict[int, Pick]) -> bool:
    expected = [(training, pick[4]) for training, pick in head.items()][: len(entries)]
    rest = entries[len(expected) :]
    return list(entries[: len(expected)]) == expected and not any(flag for _, flag in rest)


def _some(names: Iterable[str], most: int = 8) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + more
