"""Recounts a simulated company's lists against its rules, and times a list with many rules.

It exits with 1 if anything breaks a rule. The company without rules keeps its projects'
mandatory trainings.
"""

import gc
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import click
from threadpoolctl import threadpool_limits

from benchmarks.markdown_tables import show
from tests.counts.naive_recount import of_type
from tests.rules.naive_rules import NaiveRules
from tests.rules.recounting import Recount
from tests.rules.sample_log import sample_log
from trainrec_state import Engine
from trainrec_state.store.sent import read_message

NOW = datetime(2025, 12, 31, tzinfo=UTC)
EFFECTS = {"require": 50, "promote": 20, "restrict": 15, "hide": 15}
# Most rules are a team's. A few hold for a country, a role or everyone.
AUDIENCES = {
    ("project",): 40,
    ("manager_id",): 20,
    ("project", "role"): 15,
    ("country", "role"): 18,
    ("role",): 3,
    ("country",): 2,
    ("language",): 1,
    (): 1,
}
_ALREADY_MET = 0.9
_ASKED_ONE_AT_A_TIME = 500


def many_rules(log: list[dict], count: int, chance: Random) -> Iterator[dict]:
    profiles, moves = of_type(log, "learner.upserted"), of_type(log, "project.changed")
    trainings = sorted({e["course_id"] for e in of_type(log, "training.upserted")})
    values = {"country": sorted({e["attributes"]["country"] for e in profiles})}
    for key, field, events in (
        ("project", "project_id", moves),
        ("role", "role", moves),
        ("manager_id", "manager_id", profiles),
        ("language", "language", profiles),
    ):
        values[key] = sorted({e[field] for e in events if e.get(field)})

    def draw(weights: dict):
        return chance.choices(list(weights), list(weights.values()))[0]

    def near_now(first: int, last: int) -> str:
        return (NOW + timedelta(chance.randint(first, last))).isoformat()

    for number in range(count):
        effect = draw(EFFECTS)
        rule = {
            "type": "rule.upserted",
            "at": near_now(-300, -1),
            "rule_id": f"rule-{number}",
            "effect": effect,
            "training_ids": chance.sample(trainings, chance.choice([1, 1, 1, 2, 3])),
            "audience": {
                key: chance.sample(values[key], chance.choice([1, 1, 1, 2]))
                for key in draw(AUDIENCES)
            },
        }
        if effect == "require":
            rule |= chance.choice([{}, {"due_days": 30}, {"due_at": near_now(-30, 180)}])
        yield rule | chance.choice([{}, {}, {}, {"ends_at": near_now(-30, 180)}])


def compliant(log: list[dict], chance: Random) -> Iterator[dict]:
    """Most people have met most requirements. Or else rules fill the lists, unscored."""
    for learner, course in sorted(NaiveRules(log, NOW).compliance()):
        if chance.random() < _ALREADY_MET:
            at = (NOW - timedelta(seconds=chance.randrange(1, 300 * 86_400))).isoformat()
            done = {"learner_id": learner, "training_id": course}
            yield {"type": "training.completed", "at": at, **done}


def recount(engine: Engine, log: list[dict], label: str) -> int:
    """As imported, and again once six weeks have passed."""
    recounting, total = Recount(engine), 0
    for events, now in ((log, NOW), ([], NOW + timedelta(weeks=6))):
        recounting.apply(events, now)
        breaches, rules = recounting.breaches(), recounting.rules
        statuses = Counter(one.status for one in rules.compliance().values())
        click.echo(
            f"{label}, {now:%Y-%m-%d}: {len(breaches):,} breaches in the lists and paths of "
            f"{len(rules.active):,} simulated learners, and in compliance {dict(statuses)}"
        )
        for breach in breaches[:5]:
            click.echo(f"  {breach}")
        total += len(breaches)
    return total


def one_at_a_time(engine: Engine, learners: list[str], now: datetime) -> int:
    return len([engine.recommend(one, now=now) for one in learners[:_ASKED_ONE_AT_A_TIME]])


def in_batches(engine: Engine, learners: list[str], now: datetime) -> int:
    return len(list(engine.lists(learners, engine.now(now), None)))


def compare(
    name: str, work: Callable[..., int], states: list[Path], learners: list[str], rounds: int
) -> Iterator[list[str]]:
    """A second pass may find what the first worked out for a learner, so they are kept apart."""
    times = {(state, is_first): [] for state in states for is_first in (True, False)}
    for turn in range(rounds):
        for state in states[:: 1 if turn % 2 else -1]:
            with Engine(state, read_only=True) as engine:
                work(engine, learners[-200:], NOW)
                # As in a service. Or else a collection walks this script's logs in some passes.
                gc.collect()
                gc.freeze()
                for minute in (1, 2):
                    started = time.process_time()
                    lists = work(engine, learners[:-200], NOW + timedelta(minutes=minute))
                    times[state, minute == 1].append((time.process_time() - started) / lists)
    for is_first, label in ((True, "first asked"), (False, "asked again")):
        without, with_rules = (times[state, is_first] for state in states)
        ratios = [b / a for a, b in zip(without, with_rules, strict=True)]
        yield [
            f"{name}, {label}",
            *(f"{1e6 * median(own):,.0f} µs" for own in (without, with_rules)),
            f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        ]


@click.command(help=__doc__)
@click.option("--learners", type=click.IntRange(500), default=3000, show_default=True)
@click.option("--rules", "count", type=click.IntRange(1), default=500, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=7, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--only", type=click.Choice(["recount", "time"]))
def main(learners: int, count: int, rounds: int, seed: int, only: str | None) -> None:
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        own = sample_log(Path(scratch), learners, seed)
        bare = [event for event in own if event["type"] != "rule.upserted"]
        rules = list(many_rules(bare, count, Random(seed)))
        bare += list(compliant(bare + rules, Random(seed)))
        ruled = bare + rules
        breaches = 0
        if only != "time":
            for label, log in (("The sample's rules", own), (f"{count} rules", ruled)):
                with Engine(Path(scratch, label)) as engine:
                    breaches += recount(engine, log, label)
        if only != "recount":
            states = [Path(scratch, "bare"), Path(scratch, "ruled")]
            for state, log in zip(states, (bare, ruled), strict=True):
                with Engine(state) as engine:
                    engine.apply(log, NOW)
                    found = map(read_message, engine.lists(None, engine.now(NOW), None))
                    lists = [one.trainings for one in found]
                required = sum(entry.mandatory for one in lists for entry in one) / len(lists)
                click.echo(f"Required entries in a list, {state.name}: {required:.1f}")
            active = sorted(NaiveRules(bare).active)
            rows = [["CPU time for a list", "No rules", f"{count} rules", "Ratio (range)"]]
            rows += compare("One at a time", one_at_a_time, states, active, rounds)
            rows += compare("In batches", in_batches, states, active, rounds)
            show(rows)
    raise SystemExit(bool(breaches))


if __name__ == "__main__":
    main()
