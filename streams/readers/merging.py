"""Many files as one stream of events."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path

from rich.progress import Progress

from streams.readers import ReadOptions
from streams.readers.batch import read_file
from streams.readers.catalogue import KnownTrainings
from streams.readers.files import in_reading_order
from streams.readers.repeats import Repeats
from streams.summary import Refused
from trainrec_state.events import EVENT_TYPES, Event, LearnerUpserted, ProjectChanged
from trainrec_state.facts.fact import Fact, to_fact

_EVENT_TYPES = frozenset(EVENT_TYPES)
_LEARNER_EVENT_TYPES = frozenset(kind for kind in EVENT_TYPES if kind.topic != "catalog") - {
    LearnerUpserted
}
# Each holds a file handle, and a workbook or a JSON document also its whole content.
_FILES_AT_ONCE = 8


def read_files(
    files: Sequence[Path], reading: ReadOptions, progress: Progress, repeats: Repeats | None = None
) -> Iterator[Event | Refused]:
    """What files hold. One that is unreadable or holds no event gives an error; the rest go on.

    Files are read side by side, in time order, since an event that extends a history is several
    times cheaper than one that falls into it. The catalogue at the top of each comes first.
    """
    known, files = KnownTrainings(), in_reading_order(files, reading)
    size = sum(path.stat().st_size for path in files if path.is_file())
    task = progress.add_task("Reading", total=size or None)

    def read(path: Path) -> Iterator[Event | Refused]:
        return read_file(path, reading, known, lambda done: progress.advance(task, done), repeats)

    for start in range(0, len(files), _FILES_AT_ONCE):
        begun = []
        for items in map(read, files[start : start + _FILES_AT_ONCE]):
            for item in items:
                if _learner_time(item):
                    begun.append(_with_ends_in_turn(chain([item], items)))
                    break
                yield item
        yield from map(itemgetter(1), heapq.merge(*begun, key=itemgetter(0)))


def _with_ends_in_turn(items: Iterable[Event | Refused]) -> Iterator[tuple[float, Event | Refused]]:
    """Each with its time. An allocation's row gives its end with its start, which is early."""
    ends: list[tuple[float, int, Event | Refused]] = []
    for place, item in enumerate(items):
        time = _learner_time(item)
        if type(item) is ProjectChanged and item.project_id is None:
            heapq.heappush(ends, (time, place, item))
            continue
        while ends and ends[0][0] <= time:
            yield heapq.heappop(ends)[::2]
        yield time, item
    yield from (end[::2] for end in sorted(ends))


def _learner_time(item: Event | Refused) -> float:
    """0 for what is no learner's event, which need not wait its turn."""
    return item.at.timestamp() if type(item) in _LEARNER_EVENT_TYPES else 0  # type: ignore[union-attr]


def as_facts(inputs: Iterable[Event | Refused]) -> Iterator[Fact | Refused]:
    for item in inputs:
        yield to_fact(item) if type(item) in _EVENT_TYPES else item  # type: ignore[arg-type,misc]
