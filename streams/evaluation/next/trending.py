"""The peer to beat: what was completed most of late, less what the learner has done."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from streams.evaluation.next.returns import Completion

HALF_LIFE_DAYS = 7


class Trending:
    def __init__(self, completions: Iterable[Completion]) -> None:
        self._coming = sorted(completions, reverse=True)
        self._done: dict[str, set[str]] = defaultdict(set)
        self._scores: dict[str, float] = {}
        self._day = 0

    def lists(self, learner_ids: Sequence[str], day: int, length: int) -> list[list[str]]:
        """From the completions before a midnight. Days are asked for in order."""
        fading = 0.5 ** (max(day - self._day, 0) / HALF_LIFE_DAYS)
        scores = defaultdict(float, {key: score * fading for key, score in self._scores.items()})
        while self._coming and self._coming[-1].at < day:
            at, learner_id, training_id = self._coming.pop()
            scores[training_id] += 0.5 ** ((day - at // 1) / HALF_LIFE_DAYS)
            self._done[learner_id].add(training_id)
        self._scores, self._day = scores, day
        order = sorted(scores, key=lambda key: (-scores[key], key))
        return [
            list(islice((key for key in order if key not in self._done[learner_id]), length))
            for learner_id in learner_ids
        ]
