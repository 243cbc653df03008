"""The event logs that speed is measured on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import psutil
from rich.progress import Progress

from streams.embedded.runner import run
from streams.readers import read_events
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine, Settings
from trainrec_state.events import Event
from trainrec_state.facts.fact import Fact, to_event, to_fact

PAPER_LEARNERS = 118_587


@dataclass
class Workload:
    """`tail` is the log's last events, and `history` all before them and the catalogue."""

    history: list[Fact]
    tail: list[Event]

    @classmethod
    def of(cls, files: Iterable[Path], tail: int) -> "Workload":
        facts = [to_fact(event) for path in files for event in read_events(path)]
        own = sorted(fact for fact in facts if fact.learner_id)
        catalog = [fact for fact in facts if not fact.learner_id]
        return cls(catalog + own[:-tail], [to_event(fact) for fact in own[-tail:]])

    def build_state(self, folder: Path, settings: Settings) -> None:
        """Carries on from what the folder holds, so a second call only fits and answers."""
        with Engine(folder, settings) as engine:
            run(
                engine,
                () if engine.state.changes else self.history,
                None,
                Progress(disable=True),
            )

    def waves(self, size: int) -> list[list[Event]]:
        """The tail in waves with no learner twice, as far as there are waves, so each is scored."""
        waves: list[list[Event]] = [[] for _ in range(max(1, len(self.tail) // size))]
        to_come = Counter(event.learner_id for event in self.tail)
        next_wave: Counter[str] = Counter()
        for place, event in enumerate(self.tail):
            learner = event.learner_id
            # A learner's burst starts early enough for each of its events to get a wave.
            number = max(min(place // size, len(waves) - to_come[learner]), next_wave[learner])
            waves[min(number, len(waves) - 1)].append(event)
            next_wave[learner] = number + 1
            to_come[learner] -= 1
        return waves


def files_of(name: str, data: Path, scratch: Path) -> list[Path]:
    if name == "sample":
        return write_organisation(scratch / "sample", PAPER_LEARNERS, seed=5)
    return sorted((data / name).glob("*.csv.gz"))


def cpu_seconds(pid: int) -> float:
    """Of a process, its threads, and its children, living or not."""
    process = psutil.Process(pid)
    return sum(sum(one.cpu_times()[:4]) for one in [process, *process.children(recursive=True)])
