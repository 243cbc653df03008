"""How what a replay would have sent differs from what production last sent."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.progress import Progress

from streams.config import Config
from streams.kafka.reading import read_partitions
from streams.kafka.replica import as_outgoing
from streams.kafka.topics import Topics
from trainrec_state.store.sent import read_message

LastSent = dict[str, list[str]]


@dataclass(frozen=True)
class Difference:
    """All but the last two are about the learners whom both have a message for."""

    in_both: int
    same: int
    same_first: int
    mean_overlap: float | None
    only_in_replay: int
    only_in_production: int

    def __str__(self) -> str:
        only = f"{self.only_in_replay:,} only in the replay, {self.only_in_production:,} only there"
        if self.mean_overlap is None:
            return f"no learner in common with production; {only}"
        return (
            f"of {self.in_both:,} learners, {self.same:,} get the same as in production and "
            f"{self.same_first:,} the same first entry; {self.mean_overlap:.0%} of entries are "
            f"shared; {only}"
        )


def compare(replayed: LastSent, production: LastSent) -> Difference:
    pairs = [
        (ids, production[learner]) for learner, ids in replayed.items() if learner in production
    ]
    overlaps = [
        len(set(ours) & set(theirs)) / max(len(ours), len(theirs)) if ours != theirs else 1.0
        for ours, theirs in pairs
    ]
    return Difference(
        in_both=len(pairs),
        same=sum(ours == theirs for ours, theirs in pairs),
        same_first=sum(ours[:1] == theirs[:1] for ours, theirs in pairs),
        mean_overlap=sum(overlaps) / len(pairs) if pairs else None,
        only_in_replay=len(replayed) - len(pairs),
        only_in_production=len(production) - len(pairs),
    )


def last_of(messages: Iterable[bytes | None]) -> LastSent:
    return {
        last.learner_id: [one.id for one in last.trainings] + [one.id for one in last.steps]
        for last in map(read_message, filter(None, messages))
    }


def last_on_topic(config: Config, topics: Topics, name: str, progress: Progress) -> LastSent:
    last: LastSent = {}
    for records in read_partitions(config, topics.partitions(name), progress, topics[name]):
        for record in records:
            if sent := as_outgoing(name, record):
                last.pop(sent.learner_id, None)
                last |= last_of([sent.value])
    return last
