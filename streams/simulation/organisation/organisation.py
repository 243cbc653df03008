"""Everything that is simulated about one company."""

from collections.abc import Callable, Iterable
from random import Random

from streams.simulation.organisation.editions import Editions
from streams.simulation.organisation.history import History
from streams.simulation.organisation.people import People
from streams.simulation.organisation.rules import company_rules

Track = Callable[[range], Iterable[int]]


class Organisation:
    def __init__(self, learners: int, seed: int, track: Track) -> None:
        self.history = history = History(learners, seed)
        for _ in track(range(learners)):
            history.add_learner()
        # Each part draws from its own stream, so a change to one leaves the others as they were.
        self.people = People(history, Random(f"people {seed}"))
        self.editions = Editions(history.company.catalog, Random(f"editions {seed}"))
        self.rules = company_rules(history.company.catalog, Random(f"rules {seed}"))

    def edition_taken(self, learner: int, course: int, at: str) -> str:
        return self.editions.taken(course, self.people.offices[learner].language, at)
