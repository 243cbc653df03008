"""The two ways to test: waiting for learners to return, and hiding the ends of histories."""

import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from streams.evaluation.next.independence import project_change_against_group_change
from streams.evaluation.next.log import Log, feed, first_completions
from streams.evaluation.next.results import Comparison, Report
from streams.evaluation.next.returning import returning_test
from streams.evaluation.next.scoreboard import Progress, Question, Scoreboard
from streams.evaluation.next.wording import NO_RETURNS
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.settings import Settings


def is_test_learner(learner_id: str) -> bool:
    return zlib.crc32(learner_id.encode()) % 5 == 0


@dataclass(frozen=True)
class Trial:
    log: Log
    methods: Sequence[str]
    settings: Settings
    progress: Progress = lambda _: None

    def report(self, horizons: Sequence[int], queried: Sequence[str] | None) -> Report:
        """Returning learners get lists from `queried` too. None leaves that test out."""
        completions = sum(len(first_completions(facts)) for facts in self.log.learners.values())
        if not completions:
            raise TrainrecError("the files hold no completions, so there is nothing to predict")
        returning = None
        if queried is not None:
            returning = returning_test(self.log, self.settings, queried, self.progress)
        comparisons = dict(self.hold_out(horizons)) if horizons else {}
        if not comparisons and not returning:
            causes = [] if queried is None else [NO_RETURNS]
            if horizons:
                causes.append(
                    "one learner in five is held out, and none of those has "
                    f"{min(horizons) + 1} or more completions"
                )
            raise TrainrecError(f"too little to test on: {'; and '.join(causes)}")
        return Report(
            len(self.log.learners),
            completions,
            len(self.log.training_ids()),
            self.settings.list_length,
            returning,
            comparisons,
            project_change_against_group_change(self.log),
        )

    def hold_out(self, horizons: Sequence[int]) -> Iterator[tuple[int, Comparison]]:
        """The paper's protocol: at horizon k, each test learner's last k trainings are hidden.

        So is all that the learner did from the first of those on, which could give it away.
        """
        learners = self.log.learners
        tested = {
            key: first_completions(learners[key]) for key in filter(is_test_learner, learners)
        }
        with TemporaryDirectory(prefix="trainrec-evaluate-") as scratch:
            shared, own = Path(scratch, "shared"), Path(scratch, "own")
            self.progress("Learning from the other learners")
            with self._engine(shared) as engine:
                others = (facts for key, facts in learners.items() if key not in tested)
                feed(engine, chain(self.log.records, chain.from_iterable(others)))
            for horizon in sorted(set(horizons)):
                hidden = {key: at[-horizon:] for key, at in tested.items() if len(at) > horizon}
                if hidden:
                    with self._engine(shutil.copytree(shared, own)) as engine:
                        yield horizon, self._compare(engine, horizon, tested, hidden)
                    shutil.rmtree(own)

    def _compare(
        self, engine: Engine, horizon: int, tested: Iterable[str], hidden: dict[str, list[int]]
    ) -> Comparison:
        learners = self.log.learners
        self.progress(f"Horizon {horizon}: learning")
        shown = (learners[key][: hidden[key][0] if key in hidden else None] for key in tested)
        feed(engine, chain.from_iterable(shown))
        engine.refresh()
        questions = [
            Question(engine.learner(key), [learners[key][place].object_id for place in places])
            for key, places in hidden.items()
        ]
        board = Scoreboard(self.methods, self.settings.list_length, len(self.log.training_ids()))
        board.ask(engine, questions, lambda name: self.progress(f"Horizon {horizon}: {name}"))
        return Comparison(board.results(), board.replaceable_pairs)

    def _engine(self, folder: Path) -> Engine:
        # With nothing to fit in service, each method is fitted when it is asked, and timed.
        return Engine(folder, self.settings.model_copy(update={"method": "next-frequent"}))
