import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from streams.cli import main
from streams.evaluation.next.returning import returning_test
from streams.evaluation.next.returns import Completion, arrivals, cut_day
from streams.evaluation.next.trending import Trending
from tests.evaluation.test_next import evaluate, log_of
from tests.methods.company import START, project, training
from trainrec_state import Engine, Settings
from trainrec_state.facts.fact import NEVER

MIDNIGHT = START.replace(hour=0, minute=0, second=0)


def visit(learner_id, day, trainings):
    return [
        {
            "type": "training.completed",
            "at": MIDNIGHT + timedelta(days=day, hours=9, minutes=place),
            "learner_id": learner_id,
            "training_id": training_id,
        }
        for place, training_id in enumerate(trainings.split())
    ]


def crowd():
    """Enough on the first day to put the cut at the next day that has a completion."""
    return [event for n in range(8) for event in visit(f"C{n}", 0, "a b c")]


def hit_rates(events, length=1):
    log = log_of(events).until(NEVER)
    test = returning_test(log, Settings(method="next-frequent", list_length=length))
    return {
        one.method if one.method == "trending" else one.channel: one.overall.hit_rate.value
        for one in test.offerings
    }


def returners(trainings, days=(1, 2, 3)):
    return [
        event
        for n, day in enumerate(days)
        for event in visit(f"R{n}", 0, "a") + visit(f"R{n}", day, trainings)
    ]


def test_a_return_is_the_first_completion_of_a_later_day():
    times = {"a": 0.5, "b": 0.6, "c": 70.1, "d": 70.2, "e": 71.0}
    log = [Completion(at, "L", key) for key, at in times.items()]
    log = sorted([*log, Completion(1.5, "M", "c"), Completion(70.5, "N", "a")])
    assert cut_day(log) == 70
    found = {
        (day, one.learner_id): (one.ahead, set(one.slices))
        for day, own in arrivals(log, 70).items()
        for one in own
    }
    assert found == {
        (70, "L"): (["c", "d", "e"], {"all", "away"}),
        (70, "N"): (["a"], {"first_time"}),
        (71, "L"): (["e"], {"all", "young"}),
    }


def test_trending_halves_in_a_week_and_knows_nothing_of_the_day_itself():
    log = [Completion(0.5, key, "old") for key in "ABC"] + [Completion(7.5, "A", "less")]
    log += [Completion(7.5, key, "new") for key in "DE"] + [Completion(8.0, "F", "today")]
    assert Trending(log).lists(["Z", "A"], 8, 4) == [["new", "old", "less"], ["new"]]


def test_every_channel_offers_what_the_crowd_took_next():
    rates = hit_rates(crowd() + returners("b c", days=range(1, 8)))
    assert rates == dict.fromkeys(("list", "sent", "path", "sent_path", "trending"), 1)


def test_nobody_learns_from_the_day_that_is_asked_about():
    events = crowd() + returners("x", days=[1] * 20)
    assert set(hit_rates(events).values()) == {0}


def test_a_query_knows_what_others_took_since_the_last_message():
    events = crowd() + returners("x", days=[1] * 20 + [2] * 5)
    rates = hit_rates(events)
    assert rates["sent"] < rates["list"] == 5 / 25


def test_a_catalogue_that_was_exported_later_counts_from_the_start():
    exported = {"at": START + timedelta(days=900)}
    events = [*crowd(), *returners("c", days=[1] * 20), training("b", retired=True) | exported]
    assert hit_rates(events)["list"] == 1


def test_a_rule_counts_only_from_its_own_date():
    joined = {"type": "project.changed", "at": MIDNIGHT, "project_id": "P"}
    events = crowd() + returners("m", days=[1] * 20 + [3] * 20)
    events += [joined | {"learner_id": f"R{n}"} for n in range(40)]
    events.append(project("P", mandatory=["m"]) | {"at": MIDNIGHT + timedelta(days=2)})
    events += [event for n in range(8, 30) for event in visit(f"C{n}", 0, "a")]
    events += [event for n in range(30, 31) for event in visit(f"C{n}", 0, "a b c")]
    assert hit_rates(events)["sent"] == 0.5


def test_the_command_reports_it_first_and_can_leave_out_the_tested_days(tmp_path):
    events = [
        event for n in range(40) for event in visit(f"L{n}", n, "a") + visit(f"L{n}", n + 2, "b c")
    ]
    page, chosen = tmp_path / "page.html", ("--method", "vtrain", "--method", "next-frequent")
    result = evaluate(tmp_path, events, *chosen, "--horizon", 1, "--html", page)
    for text in (result.stdout, page.read_text("utf-8")):
        assert text.index("Returning learners") < text.index("trending") < text.index("Held-out")

    def returning(*options):
        arguments = *chosen, "--test", "returning", "--json", *options
        return json.loads(evaluate(tmp_path, events, *arguments).stdout)["returning"]

    whole, before = returning(), returning("--validation")
    assert [(one["method"], one["channel"]) for one in whole["offerings"]] == [
        *(("vtrain", channel) for channel in ("list", "sent", "path", "sent_path")),
        ("next-frequent", "list"),
        ("trending", "list"),
    ]
    assert before == returning("--until", whole["cut"])
    assert before["cut"] < whole["cut"]


@pytest.mark.parametrize(("as_of", "is_due"), [((), True), (("--as-of", "own-last-event"), False)])
def test_a_list_can_be_asked_for_as_of_the_learners_own_last_event(tmp_path, as_of, is_due):
    with Engine(tmp_path, Settings(method="next-frequent")) as engine:
        engine.apply(
            [training("a", valid_for_days=100), *visit("L", 0, "a"), *visit("M", 200, "b")]
        )
    result = CliRunner().invoke(
        main, ["recommend", "L", "--state", str(tmp_path), "--json", *as_of]
    )
    assert ("a" in [one["training_id"] for one in json.loads(result.stdout)["trainings"]]) == is_due
