"""The returning-learner test: a log is lived through a day at a time, by the served engine."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from tempfile import TemporaryDirectory

import numpy as np

from streams.evaluation.next import intervals
from streams.evaluation.next.log import Log
from streams.evaluation.next.results import RETURN_SLICES, Offering, Returning, ReturnScores
from streams.evaluation.next.returns import Arrival, arrivals, cut_day, marks
from streams.evaluation.next.scoreboard import Progress
from streams.evaluation.next.trending import Trending
from trainrec_state.engine import Engine
from trainrec_state.errors import UnknownLearner
from trainrec_state.facts.fact import DAY, Fact, to_datetime
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.vocabulary import Names
from trainrec_state.messages import LISTS, PATHS
from trainrec_state.settings import Settings
from trainrec_state.store.sent import read_message

REFRESH_DAYS = 30
TRENDING = "trending", "list"
# A method and where its trainings were offered; and for each learner, those trainings.
_Source = tuple[str, str]
_Offers = list[list[str]]


def returning_test(
    log: Log, settings: Settings, others: Sequence[str] = (), progress: Progress = lambda _: None
) -> Returning | None:
    """The method in `settings` is served, and the others are only queried.

    None if nobody returns after the cut.
    """
    completions = log.completions()
    if not completions:
        return None
    cut = cut_day(completions)
    days = arrivals(completions, cut)
    asked = list(chain.from_iterable(days.values()))
    if completions[0].at >= cut or not any(one.done for one in asked):
        return None
    trending, length = Trending(completions), settings.list_length
    offers: dict[_Source, _Offers] = defaultdict(list)
    facts = sorted(chain(log.records, *log.learners.values()))
    with (
        TemporaryDirectory(prefix="trainrec-evaluate-") as scratch,
        Engine(scratch, settings.model_copy(update={"nudge_days": 0})) as engine,
    ):
        for day in _live_through(engine, facts, cut, days, progress):
            if learner_ids := [one.learner_id for one in days.get(day, ())]:
                for source, found in _ask(engine, learner_ids, day * DAY, others):
                    offers[source] += [_courses(log, one)[:length] for one in found]
                offers[TRENDING] += trending.lists(learner_ids, day, length)
    scores = _Scores(asked, offers[TRENDING], len(log.training_ids()))
    return Returning(
        to_datetime(cut * DAY).date(),
        int(completions[-1].at // 1) - cut + 1,
        [Offering(*source, scores.of(source[1], found)) for source, found in offers.items()],
    )


def _live_through(
    engine: Engine, facts: Sequence[Fact], cut: int, asked: Iterable[int], progress: Progress
) -> Iterator[int]:
    """Yields each midnight once all that came before it has been applied."""
    # Long silences are skipped, but not their ends, in which a sent message may be renewed.
    midnights = {day - back for day in asked for back in range(REFRESH_DAYS)}
    last, applied, refreshed = max(midnights), 0, cut
    midnights |= {cut, *(fact.at // DAY + 1 for fact in facts)}
    for day in sorted(day for day in midnights if cut <= day <= last):
        progress(f"Returning learners: day {day - cut + 1:,} of {last - cut + 1:,}")
        end = bisect_left(facts, day * DAY, applied, key=lambda fact: fact.at)
        engine.apply_facts(facts[applied:end], to_datetime(day * DAY))
        applied = end
        if day - refreshed >= REFRESH_DAYS:
            engine.refresh()
            refreshed = day
        yield day


def _ask(
    engine: Engine, learner_ids: list[str], now: int, others: Sequence[str]
) -> Iterator[tuple[_Source, Sequence[bytes | None]]]:
    served, learners = engine.settings.method, [_met(engine, one, now) for one in learner_ids]
    yield (served, "list"), engine.recommender.lists(learners, now, None, None)
    yield (served, "sent"), list(engine.outbox.sent(LISTS, learner_ids))
    if engine.settings.path_length:
        yield (served, "path"), engine.recommender.paths(learners, now)
        yield (served, "sent_path"), list(engine.outbox.sent(PATHS, learner_ids))
    for method in others:
        yield (method, "list"), engine.recommender.lists(learners, now, None, method)


def _met(engine: Engine, learner_id: str, now: int) -> Learner:
    """Someone with no event yet is asked for as a learner of whom nothing is known."""
    try:
        return engine.learner(learner_id, now)
    except UnknownLearner:
        return Learner(learner_id)


def _courses(log: Log, value: bytes | None) -> list[str]:
    if value is None:
        return []
    message = read_message(value)
    ids = [one.id for one in message.trainings]
    ids += [one.id for one in message.steps if one.kind == "training"]
    return list(map(log.catalog.course_of, ids))


class _Scores:
    def __init__(self, asked: Sequence[Arrival], trending: _Offers, trainings: int) -> None:
        self._asked, self._trainings, names = asked, trainings, Names()
        self._learners = np.array([names.add(one.learner_id) for one in asked])
        self._slices = {
            key: np.array([key in one.slices for one in asked]) for key in RETURN_SLICES
        }
        self._trending = np.array(list(map(marks, asked, trending)))[:, 0]

    def of(self, channel: str, offers: _Offers) -> dict[str, ReturnScores]:
        hits, ahead = np.array(list(map(marks, self._asked, offers))).T
        lists, names = np.zeros((len(offers), max(map(len, offers))), np.int64), Names()
        for line, own in zip(lists, offers, strict=True):
            line[: len(own)] = list(map(names.add, own))
        return {
            key: ReturnScores(
                len(learners),
                intervals.mean_share(hits[which], learners),
                intervals.mean_share(ahead[which], learners),
                intervals.coverage(lists[which], learners, self._trainings),
                intervals.mean_difference((hits - self._trending)[which], learners),
            )
            for key, which in self._slices.items()
            # Nothing can have been sent to someone who was unknown.
            if len(learners := self._learners[which])
            and not (key == "first_time" and channel.startswith("sent"))
        }
