"""Rules and reasons on a whole simulated company, checked against its raw events."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from streams.readers import ReadOptions, read_events
from streams.simulation.organisation import write_organisation
from tests.counts import naive_recount as naive
from tests.rules.naive_rules import NaiveRules
from tests.sample_events import dismissed, ids, joined, lists, paths, training
from trainrec_state import Engine
from trainrec_state.lists.reasons import MIN_CROWD
from trainrec_state.methods import METHODS

LATER = 731  # The day after the sample's last.


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    files = write_organisation(tmp_path_factory.mktemp("sample"), 150, seed=3)
    read = [event for file in files for event in read_events(file, ReadOptions())]
    log = [event.model_dump(mode="json") for event in read if "deactivated" not in event.type]
    log = [e | {"at": "2023-01-01T00:00:00Z"} if "upserted" in e["type"] else e for e in log]
    completions = naive.of_type(log, "training.completed")
    popular = [name for name, _ in Counter(e["training_id"] for e in completions).most_common(12)]
    log += [training(name, LATER, title=name, retired=True) for name in popular[2:5]]
    learners = sorted({e["learner_id"] for e in completions})
    log += [dismissed(learner, name, LATER) for learner in learners[::3] for name in popular[5:]]
    projects = [e["project_id"] for e in naive.of_type(log, "project.upserted")]
    return log + [joined(f"new-{name}", name, LATER) for name in [*projects, "unlisted"]]


@pytest.fixture(scope="module")
def company(log, tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("state")) as engine:
        yield engine, engine.apply(log)


@pytest.fixture(scope="module")
def naive_rules(log):
    return NaiveRules(log)


def lists_by(engine, method):
    learners = [learner for _, learner in engine.state.learners.scan()]
    return engine.recommender.lists(learners, engine.now(), 8, method)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_full_lists_that_obey_the_rules(method, company, naive_rules):
    owed = 0
    found = lists_by(company[0], method)
    assert {one.learner_id for one in found} == set(naive_rules.people)
    for one in found:
        assert len(one.trainings) == 8
        leading = naive_rules.check(one.learner_id, ids(one), in_order=False)
        assert one.trainings[0].mandatory == bool(leading)
        assert not any(entry.mandatory for entry in one.trainings[leading:])
        owed += leading
    assert owed > 5


def test_every_learner_is_sent_a_list_and_a_path_that_obey_the_rules(company, naive_rules):
    _, sent = company
    assert set(lists(sent)) == set(paths(sent)) == set(naive_rules.people)
    for learner, message in lists(sent).items():
        naive_rules.check(learner, ids(message), in_order=False)
    for learner, path in paths(sent).items():
        steps = [step for step in path.steps if step.kind == "training"]
        assert steps
        naive_rules.check(learner, [step.id for step in steps], in_order=True)


def test_every_figure_in_a_reason_is_true_and_covers_a_crowd(company, naive_rules):
    engine, sent = company
    people = naive_rules.people
    taken = {learner: [step.training for step in one.steps] for learner, one in people.items()}
    by_title = {record["title"]: name for name, record in naive_rules.records.items()}
    assert len(by_title) == len(naive_rules.records)
    claims = {
        (one.learner_id, entry.training_id, entry.reason)
        for method in METHODS
        for one in lists_by(engine, method)
        for entry in one.trainings
    }
    claims |= {(who, s.id, s.reason) for who, path in paths(sent).items() for s in path.steps}
    checked = Counter()
    for learner, name, reason in claims:
        if not (figure := re.match(r"(At least )?([\d,]+)(%?) (.*)", reason)):
            continue
        at_least, stated, percent, claim = figure.groups()
        finishers = [who for who in taken if name in taken[who]]
        if pair := re.search(r"who finished (.*) (took this next|also took this)", claim):
            source, kind = by_title[pair[1]], pair[2]
            backers = [who for who in finishers if source in taken[who]]
            if kind == "took this next":
                backers = [who for who in backers if (source, name) in pairwise(taken[who])]
            share = 100 * len(backers) / sum(source in own for own in taken.values())
        elif circle := re.match(r"people (?:on|in) your (project|role) have finished this", claim):
            kind = circle[1]
            own = getattr(people[learner], kind)
            backers = [who for who in finishers if getattr(people[who], kind) == own]
        else:
            assert claim == "colleagues have finished this", f"no check for the reason {reason!r}"
            kind, backers = "popular", finishers
        actual, stated = share if percent else len(backers), int(stated.replace(",", ""))
        assert stated <= actual if at_least else abs(stated - actual) <= 0.5, reason
        assert len(set(backers) - {learner}) >= MIN_CROWD - 1 >= 2, reason
        checked[kind] += 1
    assert {"took this next", "also took this", "project", "popular"} <= set(checked)


def test_a_retirement_reaches_exactly_those_whose_list_or_path_held_it(
    log, naive_rules, open_engine
):
    engine = open_engine()
    sent = engine.apply(log[::2]) + engine.apply(log[1::2])
    engine.refresh()  # Now most lists would come out differently, were they made again.
    holders = defaultdict(set)
    for learner, message in [*lists(sent).items(), *paths(sent).items()]:
        for name in ids(message):
            holders[name].add(learner)
    name = max(holders, key=lambda name: (len(holders[name]) < 60, len(holders[name]), name))
    record = naive_rules.records[name] | training(name, LATER + 1, retired=True)

    news = engine.apply([record])
    assert {one.learner_id for one in news} == holders[name] != set()
    assert {one.message.cause for one in news} == {"retirement"}
    last = [*lists(sent + news).values(), *paths(sent + news).values()]
    assert not any(name in ids(message) for message in last)
    assert engine.apply([record]) == []
