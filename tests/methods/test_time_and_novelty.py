"""The ranker scores for now, and speaks for learners and trainings that have no history."""

from random import Random

import numpy as np
import pytest

from tests.counts.test_recount import named_cells
from tests.methods.company import feed
from tests.sample_events import (
    completed,
    crowd,
    day,
    history,
    ids,
    joined,
    lists,
    profile,
    project,
    training,
)
from trainrec_state.counts.definitions import STORED
from trainrec_state.counts.rewinding import Past
from trainrec_state.facts.fact import to_micros
from trainrec_state.methods.ranker.trends import Trend, Trends


def seasons(seed, learners=450):
    """A visit goes on along the numbers. A return goes to what is in fashion that month."""
    random, events = Random(seed), []
    for number in range(learners):
        at, start = random.uniform(0, 300), random.randrange(60)
        events += [
            completed(f"L{number}", f"T{start + step}", at + step / 100) for step in range(3)
        ]
        at += random.uniform(20, 60)
        events.append(completed(f"L{number}", f"Month{at // 30:.0f}", at))
    return events


def test_one_model_goes_on_within_a_visit_and_offers_what_is_current_after_it(open_engine):
    past = [one for one in seasons(0) if one["at"] < day(290).isoformat()]
    engine = feed(open_engine(), [*past, completed("L", "T20", 250)])
    engine.refresh()
    assert "ranker" in engine.model.parts
    assert ids(engine.recommend("L", now=day(250.001)))[0] == "T21"
    assert ids(engine.recommend("L", now=day(290)))[0] == "Month9"


def test_going_back_gives_the_counts_of_a_state_that_never_saw_the_rest(open_engine):
    joins = [joined(f"L{number}", f"P{number % 3}", -1) for number in range(60)]
    people = [profile(f"L{n}", -1, attributes={"site": f"S{n % 4}"}) for n in range(60)]
    events = seasons(1, learners=60)
    engine = feed(open_engine(), [*joins, *people, *events])
    counted = [one for one in STORED if one.keys[2] == "training"]
    past, digest = Past(engine.state.counts, counted, engine.state.histories()), engine.digest()
    with past.visited():
        for time in (100, 200):
            past.go_to(to_micros(day(time)))
            earlier = [one for one in events if one["at"] < day(time).isoformat()]
            then = feed(open_engine(str(time)), [*joins, *people, *earlier])
            for table in counted:
                assert named_cells(engine, table) == named_cells(then, table), table.name
    assert engine.digest() == digest


def test_trends_fade_by_their_half_lives_and_follow_a_late_event(open_engine):
    engine = feed(open_engine(), [completed("a", "A", 5.5), completed("b", "A", 10.5)])
    trends, today = Trends(engine.state), to_micros(day(10)) // 86_400_000_000
    assert trends.on(today)[[Trend.DAY, Trend.DAYS, Trend.AGE], 1] == pytest.approx(
        [1 / 16, 0.5, 5]
    )
    feed(engine, [completed("c", "A", 9.5)])
    assert trends.on(today)[Trend.DAYS, 1] == pytest.approx(1.5)
    assert not np.any(trends.on(today - 5))


def test_trends_are_plain_sums_on_every_day(open_engine):
    days = [1, 2, 2, 9, 17, 18, 30]
    engine = feed(open_engine(), [completed(f"L{n}", "A", at + 0.5) for n, at in enumerate(days)])
    trends, start = Trends(engine.state), to_micros(day(0)) // 86_400_000_000
    for today in range(2, 40):
        ages = np.array([today - 1 - at for at in days if at < today])
        expected = (0.5 ** (ages / 14)).sum(), len(ages), today - 1
        found = trends.on(start + today)[[Trend.WEEKS, Trend.EVER, Trend.AGE], 1]
        assert found == pytest.approx(expected)


def test_a_newcomer_with_only_a_profile_gets_what_their_department_takes(open_engine):
    events = [*crowd("s", 6, ["Pitching"]), *crowd("o", 12, ["Driving"])]
    sales = [
        profile(who, attributes={"department": "Sales"})
        for who in ("new", *(f"s{n}" for n in range(8)))
    ]
    first = feed(open_engine(), [*events, *sales]).recommend("new").trainings[0]
    assert first.training_id == "Pitching"
    assert first.reason == "6 people who share your department have finished this"


SUBJECTS = {
    "latin": (
        ["Kubernetes basics", "Advanced Excel formulas"],
        "Advanced networking in Kubernetes",
    ),
    "chinese": (["数据结构基础", "中国古代文学"], "高级数据结构"),
    "cyrillic": (["Охрана труда", "Основы бухгалтерии"], "ОХРАНА ТРУДА на складе"),
}


def two_subjects(titles, **new):
    """Both kinds of learner have plenty of well-trodden next steps."""
    catalog = [training(name, title=title) for name, title in zip("KE", titles, strict=True)]
    catalog += [training(f"{name}{n}", title=f"{n}{n}{name}{n}") for name in "KE" for n in range(8)]
    events = [*catalog, training("new", 60, **new), *history("k", "K", 55), *history("e", "E", 55)]
    for name in "KE":
        events += crowd(name, 12, [name, *(f"{name}{n}" for n in range(8))])
    return events


@pytest.mark.parametrize("script", SUBJECTS)
@pytest.mark.parametrize("field", ["title", "description", "skills"])
def test_a_new_course_reaches_those_who_took_its_like_on_its_first_day(script, field, open_engine):
    titles, text = SUBJECTS[script]
    new = {"title": "Zzz"} | {field: [text] if field == "skills" else text}
    engine = feed(open_engine(), two_subjects(titles, **new))
    entry = engine.recommend("k", now=day(60.5)).trainings[2]
    assert (entry.training_id, entry.reason) == ("new", f"New, and related to {titles[0]}")
    assert "new" not in ids(engine.recommend("e", now=day(60.5)))


def test_a_new_course_reaches_sent_lists_at_once_and_notifies_nobody(open_engine):
    titles, text = SUBJECTS["latin"]
    events, engine = two_subjects(titles, title=text), open_engine()
    (launch,) = [one for one in events if one.get("training_id") == "new"]
    engine.apply([one for one in events if one is not launch], day(60))
    sent = lists(engine.apply([launch], day(60)))
    assert "new" in ids(sent["k"]) and "e" not in sent
    assert {message.cause for message in sent.values()} == {"backfill"}


def test_a_course_stops_being_new_though_every_night_lists_it_again(open_engine):
    titles, text = SUBJECTS["latin"]
    engine = feed(
        open_engine("kept"), [*two_subjects(titles, title=text), training("new", 99, title=text)]
    )
    engine.close()
    assert "new" not in ids(open_engine("kept").recommend("k", now=day(100)))


def test_a_new_course_reaches_the_projects_that_work_with_its_group(open_engine):
    events = two_subjects(SUBJECTS["latin"][0], title="Zzz", group="Cloud")
    engine = feed(open_engine(), [*events, project("P", groups=["Cloud"]), joined("e", "P", 1)])
    entry = engine.recommend("e", now=day(60.5)).trainings[2]
    assert entry.reason == "New on Cloud, which your project works with"
    assert "new" not in ids(engine.recommend("k", now=day(60.5)))


@pytest.mark.parametrize("by", ["project", "profile"])
def test_a_course_that_catches_on_in_one_department_reaches_the_rest_of_it(by, open_engine):
    names, events = [f"T{number}" for number in range(12)], []
    for unit in ("Sales", "Support", "Legal"):
        for number in range(40):
            who = f"{unit}{number}"
            place = (
                joined(who, unit, -1)
                if by == "project"
                else profile(who, attributes={"unit": unit})
            )
            events += [place, *history(who, names[: 1 + number % 12], 58 * (number % 2))]
    events += [completed(f"Sales{number}", "Pricing", 60) for number in range(10)]
    engine = feed(open_engine(), events)
    listed = {
        unit: sum("Pricing" in ids(engine.recommend(f"{unit}{n}"))[:3] for n in range(12, 18))
        for unit in ("Sales", "Support")
    }
    assert listed == {"Sales": 6, "Support": 0}
