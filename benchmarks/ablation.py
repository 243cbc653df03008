"""The ranker: what each group of features earns, how it does after a project change, its cost."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.markdown_tables import page_option, publish, rate, show
from benchmarks.protocol import DATA_SETS, LIST_LENGTH
from streams.evaluation.next.log import Log, feed, first_completions, read_log
from streams.evaluation.next.scoreboard import Question, Scoreboard
from streams.evaluation.next.trial import is_test_learner
from streams.readers import ReadOptions
from streams.simulation.organisation import write_organisation
from trainrec_state import Engine
from trainrec_state.counts.rewinding import Past
from trainrec_state.facts.fact import DAY, Fact, Kind
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner
from trainrec_state.methods import DEFAULT_METHOD, METHODS
from trainrec_state.methods.ranker.features import FEATURES
from trainrec_state.methods.ranker.layout import Feature
from trainrec_state.methods.ranker.method import Ranker
from trainrec_state.models.model import Model
from trainrec_state.store.state import State

ABLATED = (
    "trends",
    "pairs lately",
    "older pairs",
    "tastes",
    "couples",
    "project",
    "profile",
    "texts",
    "series",
)
PROJECT_EVENTS = Kind.JOINED, Kind.LEFT, Kind.PROJECT
# Each size of batch, and how many of it are timed.
BATCH_SIZES = {5: 40, 200: 5, 2000: 5}
_STREAMED = sum(size * batches for size, batches in BATCH_SIZES.items())

learners_option = click.option(
    "--learners", default=10_000, show_default=True, help="Of the sample organisation."
)


def read(files: Sequence[Path]) -> Log:
    return read_log(files, ReadOptions())[0]


def simulated(learners: int, seed: int) -> Log:
    with TemporaryDirectory() as folder:
        return read(write_organisation(Path(folder), learners, seed))


@contextmanager
def knowing(log: Log, hidden: dict[str, int], ignored: Sequence[Kind] = ()) -> Iterator[Engine]:
    """An engine that has each learner's facts, up to the place of any that is hidden."""
    own = (fact for key, facts in log.learners.items() for fact in facts[: hidden.get(key)])
    facts = (fact for part in (log.records, own) for fact in part if fact.kind not in ignored)
    with TemporaryDirectory() as folder, Engine(folder) as engine:
        feed(engine, facts)
        yield engine


def variants() -> dict[str, Sequence[Feature] | None]:
    without = {f"Without {name}": [f for f in FEATURES if f.group != name] for name in ABLATED}
    return {"All features": FEATURES, **without, "The fixed blend": None}


def ranker_of(state: State, features: Sequence[Feature] | None, fitted_on: State) -> Ranker:
    fitted = features and Ranker("ranker", fitted_on, Model(), features).fit()
    return Ranker(
        "ranker", state, Model({"ranker": fitted} if fitted else {}), features or FEATURES
    )


def on_last_completions(log: Log) -> list[str]:
    """Hit rates on two fifths of the learners, none of them a test learner."""
    places = {key: first_completions(facts) for key, facts in log.learners.items()}
    hidden = {
        key: own[-1]
        for key, own in places.items()
        if len(own) > 1 and zlib.crc32(key.encode()) % 5 <= 2
    }
    asked = [key for key in hidden if not is_test_learner(key)]
    with knowing(log, hidden) as engine:
        state = engine.state
        learners = Histories.of([engine.learner(key) for key in asked])
        ids = (log.learners[key][hidden[key]].object_id for key in asked)
        answers = state.vocabulary.trainings.find(ids)[:, None]
        rankers = (ranker_of(state, features, state) for features in variants().values())
        lists = (ranker.rank(learners, LIST_LENGTH).trainings for ranker in rankers)
        rates = [((own == answers) & (answers != 0)).any(axis=1).mean() for own in lists]
    return [*map(rate, rates), f"{len(asked):,}"]


def on_returns(log: Log) -> list[str]:
    """Hit rates on the returns that precede the returning-learner test's cut."""
    completions = log.completions()
    start, cut = (int(completions[int(share * len(completions))].at) for share in (0.45, 0.7))

    def until(day: int) -> dict[str, int]:
        return {key: sum(f.at < day * DAY for f in facts) for key, facts in log.learners.items()}

    with knowing(log, until(start)) as early, knowing(log, until(cut)) as engine:
        state, everyone = engine.state, engine.state.histories()
        rankers = [ranker_of(state, features, early.state) for features in variants().values()]
        owners, steps = everyone.steps(1)
        days = everyone.at[steps] // DAY
        is_return = (days > everyone.at[steps - 1] // DAY) & (days >= start)
        past, hits = Past(state.counts, rankers[0].tables, everyone), 0
        with past.visited():
            for day in np.unique(days[is_return]):
                these = is_return & (days == day)
                past.go_to(day * DAY)
                asked = replace(
                    past.before(owners[these], steps[these]), asked_at=days[these] * DAY
                )
                lists = np.array([ranker.rank(asked, LIST_LENGTH).trainings for ranker in rankers])
                hits += (lists == everyone.training[steps[these], None]).sum(axis=(1, 2))
    return [*map(rate, hits / is_return.sum()), f"{is_return.sum():,}"]


def first_after_a_move(facts: list[Fact]) -> int | None:
    """The place of the first completion after the learner's latest change that has one."""
    places = first_completions(facts)
    for earlier, place in reversed(list(pairwise(places))):
        if any(fact.kind == Kind.JOINED for fact in facts[earlier:place]):
            return place
    return None


def after_a_move(log: Log, methods: Sequence[str], ignored: Sequence[Kind]) -> dict[str, float]:
    """Each method's hit rate, with the rules and fallbacks, and the number of learners asked."""
    moves = {key: first_after_a_move(log.learners[key]) for key in log.learners}
    hidden = {key: place for key, place in moves.items() if place and is_test_learner(key)}
    board = Scoreboard(methods, LIST_LENGTH, len(log.training_ids()))
    with knowing(log, hidden, ignored) as engine:
        engine.refresh()
        answers = {key: log.learners[key][place] for key, place in hidden.items()}
        board.ask(engine, [Question(engine.learner(k), [f.object_id]) for k, f in answers.items()])
    rates = {result.method: result.overall.hit_rate.value for result in board.results()}
    return rates | {"asked": len(hidden)}


def timings(log: Log) -> list[str]:
    hidden = {key: len(facts) - 1 for key, facts in log.learners.items() if len(facts) > 1}
    waiting = iter(sorted(log.learners[key][-1] for key in list(hidden)[:_STREAMED]))
    with knowing(log, dict(islice(hidden.items(), _STREAMED))) as engine:
        Ranker("ranker", engine.state, Model()).rank(Histories.of([Learner("")]), 1)
        started = process_time()
        engine.refresh()
        refreshed = process_time()
        Ranker("ranker", engine.state, Model()).fit()
        figures = [f"{refreshed - started:.1f}", f"{process_time() - refreshed:.1f}"]
        ranker = engine.recommender.method()
        for size, batches in BATCH_SIZES.items():
            each = []
            for _ in range(batches):
                if facts := list(islice(waiting, size)):
                    feed(engine, facts)
                    learners = Histories.of([engine.learner(f.learner_id) for f in facts])
                    started = process_time()
                    ranker.rank(learners, 2 * LIST_LENGTH)
                    each.append((process_time() - started) / len(facts))
            figures.append(f"{1e6 * median(each):.0f}")
    return figures


@click.group(help=__doc__)
@click.pass_context
def main(context: click.Context) -> None:
    context.with_resource(threadpool_limits(1))


@main.command(help="Refit the ranker without each group of features in turn.")
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), metavar="DIR")
@learners_option
@page_option
def features(data: Path, learners: int, page: Path | None) -> None:
    logs = {name: read(sorted((data / name).iterdir())) for name in DATA_SETS[1:]}
    columns = {f"Returns, {name}": on_returns(log) for name, log in logs.items()}
    logs["simulated"] = simulated(learners, seed=1)
    columns |= {f"Last, {name}": on_last_completions(log) for name, log in logs.items()}
    rows = zip([*variants(), "Tested"], *columns.values(), strict=True)
    publish("ablation", [["Ranker", *columns], *rows], page)


@main.command(help="Predict the first training after a project change in the sample organisation.")
@learners_option
@click.option("--seed", "seeds", multiple=True, default=(201, 202, 203), show_default=True)
@page_option
def project_change(learners: int, seeds: tuple[int, ...], page: Path | None) -> None:
    rows = [["Seed", "Tested", "Ranker", "Without project events", "Best of the paper's methods"]]
    for seed in seeds:
        log = simulated(learners, seed)
        rates = after_a_move(log, list(METHODS), ())
        blind = after_a_move(log, [DEFAULT_METHOD], PROJECT_EVENTS)[DEFAULT_METHOD]
        asked, own = rates.pop("asked"), rates.pop(DEFAULT_METHOD)
        rival = max(rates, key=rates.__getitem__)
        best = f"{rate(rates[rival])} (`{rival}`)"
        rows.append([str(seed), f"{asked:,}", rate(own), rate(blind), best])
    publish("project_change", rows, page)


@main.command(help="CPU time of a refresh, and of ranking while the last completions stream in.")
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), metavar="DIR")
@learners_option
def cost(data: Path, learners: int) -> None:
    rows = [["Data", "Refresh, s", "Of that the ranker, s"]]
    rows[0] += [f"{size:,} at once, µs each" for size in BATCH_SIZES]
    rows.append(["Simulated", *timings(simulated(learners, seed=1))])
    rows += [[name, *timings(read(sorted((data / name).iterdir())))] for name in DATA_SETS[:2]]
    show(rows)


if __name__ == "__main__":
    main()
