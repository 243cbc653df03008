"""Lives through the MARS logs, and holds every nudge against the rules and the next return.

python -m benchmarks.nudges.replay --data DIR --update docs/figures.md
"""

import json
import sys
from bisect import bisect_left
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from benchmarks.markdown_tables import page_option, publish, rate
from benchmarks.nudges.rules import breaches, held, time_of
from streams.evaluation.next import intervals
from streams.evaluation.next.log import read_log
from streams.evaluation.next.returning import REFRESH_DAYS
from streams.evaluation.next.returns import Completion, cut_day
from streams.evaluation.next.trending import Trending
from streams.readers import ReadOptions
from trainrec_state import Engine
from trainrec_state.facts.fact import DAY, NEVER, Fact, to_datetime, to_event, to_micros
from trainrec_state.messages import NUDGES


def live_through(facts: list[Fact], days: range, steps_a_day: int) -> list[dict]:
    """Imports what came before the first day, and returns the nudges."""
    nudges, applied = [], 0
    with TemporaryDirectory() as folder, Engine(folder) as engine:
        for now in range(days.start * DAY, days.stop * DAY, DAY // steps_a_day):
            end = bisect_left(facts, now, applied, key=lambda fact: fact.at)
            sent = engine.apply_facts(facts[applied:end], to_datetime(now))
            own = [json.loads(one.value) for one in sent if one.topic == NUDGES]
            assert all(to_micros(time_of(one)) == now for one in own), "made for another time"
            nudges, applied = nudges + own, end
            if (now - days.start * DAY) % (REFRESH_DAYS * DAY) == 0:
                engine.refresh()
    return nudges


def hits(nudges: list[dict], completions: list[Completion]) -> tuple[np.ndarray, np.ndarray]:
    """For each nudge whose learner came back: their number; whether it, and trending, held that."""
    histories, by_day = defaultdict(list), defaultdict(list)
    for one in completions:
        histories[one.learner_id].append(one)
    for nudge in nudges:
        by_day[to_micros(time_of(nudge)) // DAY].append(nudge)
    trending, learners, marks = Trending(completions), [], []
    for day, own in by_day.items():
        offers = trending.lists([one["learner_id"] for one in own], day, 3)
        for nudge, offer in zip(own, offers, strict=True):
            at, history = to_micros(time_of(nudge)) / DAY, histories[nudge["learner_id"]]
            if taken := next((one.training_id for one in history if one.at >= at), None):
                learners.append(nudge["learner_id"])
                marks.append((taken in held(nudge), taken in offer))
    return np.unique(learners, return_inverse=True)[1], np.array(marks, float)


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--steps-a-day", default=1, help="How often the engine is called.")
@click.option("--validation", is_flag=True, help="Use only what precedes the cut.")
@click.argument("names", nargs=-1)
@page_option
def main(data: Path, steps_a_day: int, validation: bool, names: tuple, page: Path | None) -> None:
    header = "Log", "Nudges", "Breaches", "Busiest day", "Followed by a return", "Hit rate"
    rows, broken = [(*header, "Trending", "Difference, 95%")], Counter()
    for name in names or ("mars-fr", "mars-en"):
        log, _ = read_log(sorted((data / name).glob("*.csv.gz")), ReadOptions())
        log = log.until(cut_day(log.completions()) * DAY if validation else NEVER)
        completions, own = log.completions(), [f for one in log.learners.values() for f in one]
        days = range(cut_day(completions), int(completions[-1].at) + 1)
        nudges = live_through(sorted(log.records + own), days, steps_a_day)
        events = [to_event(one).model_dump(mode="json") for one in own if one.at > DAY]
        found = breaches(events, nudges)
        broken += found
        learners, marks = hits(nudges, completions)
        gain = intervals.mean_difference(marks[:, 0] - marks[:, 1], learners)
        busiest = max(Counter(one["at"][:10] for one in nudges).values())
        counts = len(nudges), found.total(), busiest, len(marks)
        rates = *map(rate, marks.mean(axis=0)), f"{gain.low:+.3f} to {gain.high:+.3f}"
        rows.append((f"`{name}`", *(f"{count:,}" for count in counts), *rates))
    publish("nudges", rows, page)
    sys.exit(f"Broken: {dict(broken)}" if broken else 0)


if __name__ == "__main__":
    main()
