"""A company's events, held in memory so that they can be split and replayed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from more_itertools import chunked
from msgspec.structs import replace
from rich.progress import Progress

from streams.readers import ReadOptions
from streams.readers.merging import as_facts, read_files
from streams.summary import Summary
from trainrec_state.engine import Engine, Origin
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.settings import Settings

_FACTS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Log:
    """Each learner's facts in order, less the repeated, retracted and erased ones.

    A completion names its course, so that any version of it is a hit.
    """

    catalog: Catalog
    learners: dict[str, list[Fact]]

    @classmethod
    def of(cls, facts: Iterable[Fact], keyphrases: Path | None = None) -> Self:
        with (
            TemporaryDirectory(prefix="trainrec-evaluate-") as scratch,
            Engine(scratch, Settings(method="next-frequent", keyphrases=keyphrases)) as engine,
        ):
            feed(engine, facts)
            catalog = engine.state.catalog
            learners = {
                own[0].learner_id: [_of_course(fact, catalog) for fact in own]
                for own in engine.state.all_facts()
            }
            return cls(catalog, dict(sorted(learners.items())))

    @property
    def records(self) -> list[Fact]:
        return list(self.catalog.facts())

    def training_ids(self) -> set[str]:
        """Every training that is listed or that someone has completed."""
        return self.catalog.trainings.keys() | {
            fact.object_id
            for facts in self.learners.values()
            for fact in facts
            if fact.kind == Kind.COMPLETED
        }


def _of_course(fact: Fact, catalog: Catalog) -> Fact:
    course = catalog.course_of(fact.object_id) if fact.kind is Kind.COMPLETED else fact.object_id
    return fact if course == fact.object_id else replace(fact, object_id=course)


def first_completions(facts: Sequence[Fact]) -> list[int]:
    """The places of the facts that make a learner's sequence of trainings."""
    places: dict[str, int] = {}
    for place, fact in enumerate(facts):
        if fact.kind == Kind.COMPLETED:
            places.setdefault(fact.object_id, place)
    return list(places.values())


def feed(engine: Engine, facts: Iterable[Fact]) -> None:
    """Fold facts with nobody left waiting for a message."""
    for batch in chunked(facts, _FACTS_AT_ONCE):
        engine.ingest(batch, Origin([(0, 0)] * len(batch), {}))


def read_log(
    paths: Sequence[Path], reading: ReadOptions, keyphrases: Path | None = None
) -> tuple[Log, Counter[str]]:
    """The log, and how many entries were `rejected` and `skipped`."""
    summary = Summary()
    facts, _ = summary.sort(as_facts(read_files(paths, reading, Progress(disable=True))))
    if summary.unreadable:
        raise TrainrecError(summary.unreadable[0])
    left_out = +Counter(rejected=summary.rejected, skipped=summary.skipped.total())
    return Log.of(facts, keyphrases), left_out
