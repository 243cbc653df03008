"""The MDPs against the paper's §10, written out with dicts."""

from collections import Counter, defaultdict
from itertools import pairwise
from random import Random

import numpy as np
import pytest

from tests.counts import naive_recount as naive
from tests.sample_events import completed, crowd, history, ids, joined, training
from trainrec_state.counts.definitions import MIN_CROWD
from trainrec_state.models.mdp import FACTORS, Values, solving


def random_log(random):
    names = [f"T{number}" for number in range(12)]
    log = [
        training(
            name,
            group=random.choice(["Data", "Java", None]),
            level=random.choice(["basic", "intermediate", "advanced"]),
            channel=random.choice(["online", "classroom", None]),
        )
        for name in names
    ]
    for learner in map(str, range(70)):
        for at, name in enumerate(random.sample(names, random.randint(1, 6))):
            if random.random() < 0.4:
                log.append(joined(learner, random.choice("PQ"), at))
            log.append(completed(learner, name, at))
    return log


def transitions(steps, factor):
    if factor == "group":
        groups = {step.group for step in steps} - {None}
        return [pair for g in groups for pair in pairwise(s for s in steps if s.group == g)]
    pairs = list(pairwise(steps))
    return pairs if factor == "general" else [(a, b) for a, b in pairs if same_project(a, b)]


def same_project(a, b):
    return a.project is not None and a.project == b.project


def reference(log, factor):
    """The rewards, and the count and probability of each move."""
    records, rewards, moves = naive.catalogue(log), Counter(), defaultdict(Counter)
    for person in naive.people(log).values():
        for a, b in transitions(person.steps, factor):
            first, second = records[a.training], records[b.training]
            moves[a.training][b.training] += 1
            rewards[b.training] += (
                1
                # Our reading: a pair with other trainings in between earns no project bonus.
                + 3 * (same_project(a, b) and (a, b) in pairwise(person.steps))
                + 2 * (a.group is not None and a.group == b.group)
                + ((first["level"], second["level"]) == ("basic", "advanced"))
                + (first["channel"] is not None and first["channel"] == second["channel"])
            )
    shares = {a: {b: n / row.total() for b, n in row.items()} for a, row in moves.items()}
    return rewards, moves, defaultdict(dict, shares)


def iterate(names, rewards, shares, discount, combine):
    values = dict.fromkeys(names, 0)
    for _ in range(200):
        ahead = {a: combine([0, *(p * values[b] for b, p in shares[a].items())]) for a in names}
        values = {name: rewards[name] + discount * ahead[name] for name in names}
    return values


@pytest.mark.parametrize(("seed", "discount"), [(0, 0.0), (1, 0.5), (2, 0.9)])
def test_values_follow_the_papers_equations(seed, discount, open_engine):
    log = random_log(Random(seed))
    engine = open_engine(discount=discount, method="next-frequent")
    engine.apply(log)
    trainings, names = engine.state.vocabulary.trainings, sorted(naive.catalogue(log))
    solved = Values.of(engine.model.parts["mdp"], trainings)
    # Stopping at a change of ε leaves at most this error. With no discount, values are the rewards.
    error = solving.EPSILON * discount / (1 - discount) + 1e-3
    takers = Counter(one["training_id"] for one in log if one["type"] == "training.completed")
    onward = []
    for place, factor in enumerate(FACTORS):
        rewards, moves, shares = reference(log, factor)
        expected = iterate(names, rewards, shares, discount, sum)
        found = solved.values[place, trainings.find(names)]
        assert found.tolist() == pytest.approx(list(expected.values()), abs=error), factor
        arrivals = sum(moves.values(), Counter())
        mean = {b: rewards[b] / arrivals[b] if arrivals[b] else 1 for b in names}
        supported = {
            a: {b: n / takers[a] for b, n in moves[a].items() if n >= MIN_CROWD} for a in names
        }
        onward.append(list(iterate(names, mean, supported, discount, max).values()))
    found = solved.onward[trainings.find(names)]
    assert found.tolist() == pytest.approx(np.max(onward, axis=0), abs=error)


def test_a_path_prefers_the_step_that_leads_further(open_engine):
    engine = open_engine(method="next-frequent")
    others = crowd("b", 16, "AB") + crowd("c", 15, "ACDEF")
    engine.apply([*others, *history("L", "A")])
    assert ids(engine.recommend("L"))[0] == "B"
    assert ids(engine.path("L"))[:4] == ["C", "D", "E", "F"]


def test_the_model_is_the_same_whatever_order_the_events_came_in(open_engine):
    log, versions = random_log(Random(5)), []
    for events in (log, log[::-1], log[:-20]):
        engine = open_engine()
        engine.apply(events)
        versions.append(engine.model.version)
    assert versions[0] == versions[1] != versions[2]
