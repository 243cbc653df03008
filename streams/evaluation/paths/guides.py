"""Who leads the simulated learners: the engine, or a baseline. A guide sees only their events."""

from collections.abc import Callable, Iterator, Sequence

from streams.evaluation.paths.baselines import Ranker
from streams.simulation.populations import Student
from trainrec_state import Engine
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import Kind, to_event
from trainrec_state.messages import LearningPath

# For each learner the id of a question or a training to take next, or None if there is nothing.
Guide = Callable[[Sequence[Student]], list[str | None]]


class ServedGuide:
    """An LMS's part: it reports events, and shows the first step of each learner's path."""

    def __init__(self, engine: Engine, *, skips_checks: bool = False) -> None:
        self._engine = engine
        self._skips_checks = skips_checks
        self._reported: dict[str, int] = {}
        self._paths: dict[str, LearningPath] = {}

    def __call__(self, students: Sequence[Student]) -> list[str | None]:
        new = [fact for one in students for fact in one.facts[self._reported.get(one.id, 0) :]]
        self._reported |= {one.id: len(one.facts) for one in students}
        for sent in self._engine.apply(map(to_event, new)):
            if isinstance(message := sent.message, LearningPath):
                self._paths[sent.learner_id] = message
        paths = (self._paths.get(one.id) or self._engine.path(one.id) for one in students)
        return list(map(self._first_step, paths))

    def _first_step(self, path: LearningPath) -> str | None:
        """A check that is all that is left cannot be passed by."""
        steps = [step for step in path.steps if step.kind == "training" or not self._skips_checks]
        return next((step.id for step in steps or path.steps), None)


def ranking_guide(ranker: Ranker, trainings: Sequence[str], catalog: Catalog) -> Guide:
    """The best-ranked training that teaches a skill of the goal, after its prerequisites."""
    under_way: dict[str, Iterator[str]] = {}

    def lead(student: Student) -> Iterator[str]:
        while True:
            ranked = (trainings[place] for place in (-ranker(student.facts)).argsort(kind="stable"))
            done = {fact.object_id for fact in student.facts if fact.kind is Kind.COMPLETED}
            wanted = (
                one
                for one in ranked
                if one not in done
                and set(student.skills).intersection(catalog.training(one).skills)
            )
            if (best := next(wanted, None)) is None:
                return
            yield from route(best, done)

    def route(training_id: str, done: set[str]) -> Iterator[str]:
        for earlier in catalog.training(training_id).prerequisites:
            if earlier not in done:
                yield from route(earlier, done)
        yield training_id

    return lambda students: [next(under_way.setdefault(s.id, lead(s)), None) for s in students]
