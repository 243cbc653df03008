"""One batch of facts on its way through the fold: what it holds for whom, and what comes of it."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from trainrec_state.facts.fact import Fact, partition_of
from trainrec_state.facts.triggers import IMPORTED, Trigger
from trainrec_state.store.chunks import Verdicts, subject_of


@dataclass(frozen=True)
class Origin:
    """Each fact's partition and position, and where the batch ends in each partition.

    Facts before `unanswered_until` are triggers even if the state has them: it came from elsewhere.
    """

    places: Sequence[tuple[int, int]]
    ends: Mapping[int, int]
    partition_count: int = 0
    unanswered_until: Mapping[int, int] = field(default_factory=dict)
    imported: Container[tuple[int, int]] = ()
    # For some completions, by their place among the facts: whether the learner's list held them.
    verdicts: Mapping[int, bool] = field(default_factory=dict)


@dataclass
class Folded:
    triggers: dict[int, list[Trigger]] = field(default_factory=lambda: defaultdict(list))
    rules_changed_at: int | None = None
    applied: int = 0
    erasures: int = 0
    # Erasures that named nobody who was held.
    missed_erasures: int = 0


class Arrivals:
    """A key is a learner's, and a place is an index of `facts`."""

    def __init__(self, facts: Sequence[Fact], origin: Origin) -> None:
        self.facts, self.origin, self.folded = facts, origin, Folded()
        self.places: dict[bytes, list[int]] = defaultdict(list)
        # Those who have a fact about a course that the catalogue has just split.
        self.regrouped: set[bytes] = set()

    def of(self, key: bytes) -> tuple[dict[Fact, int], Verdicts]:
        """A learner's facts, each with the place where it first stands, and their verdicts."""
        own: dict[Fact, int] = {}
        verdicts: Verdicts = {}
        for place in self.places.get(key, ()):
            own.setdefault(fact := self.facts[place], place)
            if (is_hit := self.origin.verdicts.get(place)) is not None:
                verdicts.setdefault(subject_of(fact), is_hit)
        return own, verdicts

    def trigger(self, key: bytes, place: int, trigger: Trigger) -> None:
        origin = self.origin
        partition, trigger.position = where = origin.places[place]
        if where in origin.imported:
            trigger.causes |= IMPORTED
        if (count := origin.partition_count) and partition != partition_of(key, count):
            trigger.learner_id = ""  # An earlier release filed them by another spelling.
        self.folded.triggers[partition].append(trigger)
