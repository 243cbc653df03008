"""The two ways to test: hiding the ends of histories, and replaying the log in time order."""

import shutil
import zlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from streams.evaluation.next.baselines import BASELINES
from streams.evaluation.next.independence import project_change_against_group_change
from streams.evaluation.next.log import Log, feed, first_completions
from streams.evaluation.next.results import Comparison, Replay, Report
from streams.evaluation.next.scoreboard import Progress, Question, Scoreboard
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.settings import Settings

REPLAY_BATCHES = 200
_REFRESH_GROWTH = 0.5
_NAMING_A_COURSE = (Kind.COMPLETED, Kind.DISMISSED, Kind.STARTED, Kind.VIEWED)


def is_test_learner(learner_id: str) -> bool:
    return zlib.crc32(learner_id.encode()) % 5 == 0


@dataclass(frozen=True)
class Trial:
    log: Log
    methods: Sequence[str]
    settings: Settings
    progress: Progress = lambda _: None

    def report(self, horizons: Sequence[int], replay_sample: int) -> Report:
        completions = sum(len(first_completions(facts)) for facts in self.log.learners.values())
        if not completions:
            raise TrainrecError("the files hold no completions, so there is nothing to predict")
        comparisons = dict(self.hold_out(horizons))
        replay = self.replay(replay_sample)
        if not comparisons and not replay:
            raise TrainrecError(
                "too little to test on: one learner in five is tested, and none of those has "
                f"{min(horizons) + 1} or more completions"
            )
        return Report(
            len(self.log.learners),
            completions,
            len(self.log.training_ids()),
            self.settings.list_length,
            comparisons,
            replay,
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

    def replay(self, sample: int) -> Replay | None:
        """Predict a sample of the completions, each before the engine learns from it.

        The engine learns in batches. A prediction sees the learner's own facts up to that moment,
        and everyone else's up to the start of its batch.
        """
        learners = self.log.learners
        methods = [name for name in self.methods if name not in BASELINES]
        if not sample or not methods:
            return None
        completions = [(key, at) for key in learners for at in first_completions(learners[key])]
        facts = sorted(chain.from_iterable(learners.values()))
        # A batch never ends inside an instant: those who took a class together learn nothing
        # from each other.
        times = sorted({facts[len(facts) * n // REPLAY_BATCHES].at for n in range(REPLAY_BATCHES)})
        starts = [bisect_left(facts, time, key=lambda fact: fact.at) for time in times]
        asked = defaultdict(list)
        for key, place in Random(0).sample(completions, min(sample, len(completions))):
            asked[bisect_left(times, learners[key][place].at + 1) - 1].append((key, place))

        board = self._scoreboard(methods)
        with (
            TemporaryDirectory(prefix="trainrec-evaluate-") as scratch,
            self._engine(Path(scratch)) as engine,
        ):
            feed(engine, self.log.records)
            for batch, (start, end) in enumerate(pairwise([*starts, len(facts)])):
                self.progress(f"Replaying batch {batch + 1} of {len(starts)}")
                if batch in asked:
                    if engine.model_is_stale(_REFRESH_GROWTH):
                        engine.refresh()
                    vocabulary = engine.state.vocabulary
                    questions = [_before(learners[key], at, vocabulary) for key, at in asked[batch]]
                    board.ask(engine, questions)
                feed(engine, facts[start:end])
        return Replay(board.results(), board.replaceable_pairs, len(completions), len(starts))

    def _compare(
        self, engine: Engine, horizon: int, tested: Iterable[str], hidden: dict[str, list[int]]
    ) -> Comparison:
        learners = self.log.learners
        self.progress(f"Horizon {horizon}: learning")
        shown = (learners[key][: hidden[key][0] if key in hidden else None] for key in tested)
        feed(engine, chain.from_iterable(shown))
        engine.refresh()
        questions = [
            Question(
                engine.learner(key),
                learners[key][places[0]].at,
                [learners[key][place].object_id for place in places],
            )
            for key, places in hidden.items()
        ]
        board = self._scoreboard(self.methods)
        board.ask(engine, questions, lambda name: self.progress(f"Horizon {horizon}: {name}"))
        return Comparison(board.results(), board.replaceable_pairs)

    def _engine(self, folder: Path) -> Engine:
        # With nothing to fit in service, each method is fitted when it is asked, and timed.
        return Engine(folder, self.settings.model_copy(update={"method": "next-frequent"}))

    def _scoreboard(self, methods: Sequence[str]) -> Scoreboard:
        return Scoreboard(methods, self.settings.list_length, len(self.log.training_ids()))


def _before(facts: list[Fact], place: int, vocabulary: Vocabulary) -> Question:
    """The question that a completion answers.

    Trainings that the engine has yet to meet are left out of the history, since naming one would
    tell the engine that it exists.
    """
    answer = facts[place]
    learner = Learner(answer.learner_id)
    learner.advance(
        (
            fact
            for fact in facts[:place]
            if fact.kind not in _NAMING_A_COURSE or vocabulary.course(fact.object_id)
        ),
        vocabulary,
    )
    return Question(learner, answer.at, [answer.object_id])
