"""Rules and reasons on a whole simulated company, checked against its raw events."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

import pytest
from click.testing import CliRunner

from streams.cli import main
from tests.counts import naive_recount as naive
from tests.rules.naive_breaches import compliance_breaches, entries, list_breaches
from tests.rules.naive_rules import NaiveRules
from tests.rules.recounting import Recount
from tests.rules.sample_log import sample_log
from tests.sample_events import day, dismissed, ids, joined, lists, paths, training
from trainrec_state import Engine
from trainrec_state.counts.definitions import MIN_CROWD, WEEK
from trainrec_state.messages import NextTrainings
from trainrec_state.methods import METHODS
from trainrec_state.reports.obligations import Obligation

LATER = 731  # The day after the sample's last.


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    log = sample_log(tmp_path_factory.mktemp("sample"), 150, seed=3)
    completions = naive.of_type(log, "training.completed")
    popular = [name for name, _ in Counter(e["training_id"] for e in completions).most_common(12)]
    log += [training(name, LATER, fields=["retired"], retired=True) for name in popular[2:5]]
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
    found = engine.lists(None, engine.now(), 8, method)
    return [NextTrainings.model_validate_json(one) for one in found]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_full_lists_that_obey_the_rules(method, company, naive_rules):
    found = lists_by(company[0], method)
    assert {one.learner_id for one in found} == naive_rules.active < set(naive_rules.people)
    for one in found:
        assert len(one.trainings) == 8
        assert list_breaches(naive_rules.of(one.learner_id), entries(one), 8) == [], one.learner_id
    assert sum(one.trainings[0].mandatory for one in found) > 5


def test_lists_paths_and_compliance_obey_the_rules_as_a_year_passes(log, open_engine):
    recount, statuses = Recount(open_engine()), set()
    assert recount.apply(log, day(LATER)) == recount.rules.active
    for days in (0, 3, 45, 200, 400):
        recount.apply([], day(LATER + days))
        assert recount.breaches() == [], days
        statuses |= {one.status for one in recount.rules.compliance().values()}
    assert statuses == {"missing", "due_soon", "expired"}


def test_the_compliance_command_names_exactly_those_who_lack_something(company, log):
    options = ["--state", str(company[0].folder), "--as-of", day(LATER + 60).isoformat(), "--json"]
    printed = CliRunner().invoke(main, ["compliance", *options], catch_exceptions=False).stdout
    rows = [Obligation.model_validate_json(line) for line in printed.splitlines()]
    assert len(rows) > 20
    assert compliance_breaches(NaiveRules(log, day(LATER + 60)), rows) == []


def test_every_figure_in_a_reason_is_true_and_covers_a_crowd(company, log, naive_rules):
    engine, sent = company
    people, courses = naive.people(log), naive_rules.courses
    taken = {
        learner: [courses.of(s.training) for s in one.steps] for learner, one in people.items()
    }
    by_title = {record["title"]: courses.of(name) for name, record in courses.records.items()}
    assert len(by_title) == len(courses.records)
    claims = {
        (one.learner_id, entry.training_id, entry.reason)
        for method in METHODS
        for one in lists_by(engine, method)
        for entry in one.trainings
    }
    claims |= {(who, s.id, s.reason) for who, path in paths(sent).items() for s in path.steps}
    checked = Counter()
    for learner, offered, reason in claims:
        name = courses.of(offered)
        if not (figure := re.match(r"(At least )?([\d,]+)(%?) (.*)", reason)):
            continue
        at_least, stated, percent, claim = figure.groups()
        finishers = [who for who in taken if name in taken[who]]
        claim = re.sub(
            r"people took this right after (.*)", r"who finished \1 took this next", claim
        )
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
        elif trait := re.match(r"people who share your (.*) have finished this", claim):
            kind, circles = "circle", {who: engine.learner(who) for who in (learner, *finishers)}
            key = {"manager": "manager_id"}.get(trait[1], trait[1].replace(" ", "_"))
            own = {one for one in circles[learner].traits if one.startswith(f"{key}=")}
            backers = [
                who for who in finishers if circles[who].active and own & {*circles[who].traits}
            ]
        elif claim == "colleagues finished this in the last few weeks":
            kind, since = "trending", (engine.now() // WEEK - 3) * WEEK / 1e6
            backers = [
                who for who in finishers if people[who].steps[taken[who].index(name)].at >= since
            ]
        else:
            assert claim == "colleagues have finished this", f"no check for the reason {reason!r}"
            kind, backers = "popular", finishers
        actual, stated = share if percent else len(backers), int(stated.replace(",", ""))
        assert stated <= actual if at_least else abs(stated - actual) <= 0.5, reason
        assert len(set(backers) - {learner}) >= MIN_CROWD - 1 >= 2, reason
        checked[kind] += 1
    assert {"took this next", "also took this", "project", "popular"} <= set(checked)


def test_a_retirement_reaches_exactly_those_whose_list_or_path_held_it(log, open_engine):
    engine, active = open_engine(), NaiveRules(log).active
    sent = engine.apply(log[::2]) + engine.apply(log[1::2])
    sent = [one for one in sent if one.learner_id in active]
    engine.refresh()  # Now most lists would come out differently, were they made again.
    holders = defaultdict(set)
    for learner, message in [*lists(sent).items(), *paths(sent).items()]:
        for name in ids(message):
            holders[name].add(learner)
    name = max(holders, key=lambda name: (len(holders[name]) < 60, len(holders[name]), name))
    record = training(name, LATER + 1, fields=["retired"], retired=True)

    news = engine.apply([record])
    assert {one.learner_id for one in news} == holders[name] != set()
    assert {one.message.cause for one in news} == {"retirement"}
    last = [*lists(sent + news).values(), *paths(sent + news).values()]
    assert not any(name in ids(message) for message in last)
    assert engine.apply([record]) == []
