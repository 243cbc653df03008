"""A company's events, held in memory so that they can be split and replayed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from more_itertools import chunked
from msgspec.structs import replace
from rich.progress import Progress

from streams.evaluation.next.returns import Completion
from streams.readers import ReadOptions
from streams.readers.merging import as_facts, read_files
from streams.summary import Summary
from trainrec_state.engine import Engine, Origin
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import DAY, NEVER, Fact, Kind
from trainrec_state.settings import Settings

_FACTS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Log:
    """Each learner's facts in order, less the repeated, retracted and erased ones.

    A completion names its course, so that any version of it is a hit.
    """

    catalog: Catalog
    # Every upsert of the catalogue, in order.
    records: list[Fact]
    learners: dict[str, list[Fact]]

    @classmethod
    def of(cls, facts: Iterable[Fact], keyphrases: Path | None = None) -> Self:
        facts = list(facts)
        records = sorted({fact for fact in facts if fact.kind.declared.subject == "catalog"})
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
            return cls(catalog, records, dict(sorted(learners.items())))

    def completions(self) -> list[Completion]:
        """The first completions that have a date, in time order."""
        firsts = (own[place] for own in self.learners.values() for place in first_completions(own))
        return sorted(
            (
                Completion(one.at / DAY, one.learner_id, one.object_id)
                for one in firsts
                if not one.undated
            ),
            key=attrgetter("at"),
        )

    def until(self, time: int) -> Self:
        """The log as it stood just before a time.

        An export of the catalogue or of people is dated when it is read, after all of the history
        that it describes. What it says counts as known from the start.
        """
        everyone = self.learners.values()
        dated = (one.at for own in everyone for one in own if _is_dated_completion(one))
        end = max(dated, default=NEVER)

        def known(facts: list[Fact]) -> list[Fact]:
            late = [one for one in facts if one.at > end and _describes(one)]
            moved = [replace(one, at=place) for place, one in enumerate(late, 1)]
            others = [one for one in facts if one.at <= end or not _describes(one)]
            return sorted(moved + [one for one in others if one.at < time])

        learners = {key: own for key, facts in self.learners.items() if (own := known(facts))}
        return type(self)(self.catalog, known(self.records), learners)

    def training_ids(self) -> set[str]:
        """Every training that is listed or that someone has completed."""
        return self.catalog.trainings.keys() | {
            fact.object_id
            for facts in self.learners.values()
            for fact in facts
            if fact.kind == Kind.COMPLETED
        }


def _is_dated_completion(fact: Fact) -> bool:
    return fact.kind is Kind.COMPLETED and not fact.undated


def _describes(fact: Fact) -> bool:
    is_place = fact.kind is Kind.JOINED and fact.undated
    return is_place or fact.kind is Kind.PROFILE or not fact.learner_id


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
