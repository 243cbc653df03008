"""A change to a course or a rule reaches exactly those whose last messages it makes wrong."""

from collections import Counter
from random import Random

import pytest

from tests.counts.naive_recount import of_type
from tests.rules.naive_breaches import entries, falsely_promoted
from tests.rules.naive_rules import NaiveRules
from tests.rules.recounting import Recount
from tests.rules.sample_log import sample_log
from tests.sample_events import day, rule, training
from trainrec_state.messages import LISTS

NOW = 731  # The day after the sample's last.


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return sample_log(tmp_path_factory.mktemp("sample"), 100, seed=2)


def changes(log):
    """Named, and in order. Each touches some learners and not others."""
    courses = NaiveRules(log).courses
    taken = Counter(e["training_id"] for e in of_type(log, "training.completed"))
    plain = [
        name
        for name, _ in taken.most_common()
        if courses.trainings(courses.of(name)) == [name] and not courses.prerequisites(name)
    ]
    a, b, c, d, e = plain[:5]
    french, indian = {"audience": {"country": ["FR"]}}, {"audience": {"country": ["IN"]}}
    merged = {"fields": ["course_id"], "course_id": a}
    return {
        "translate": training(f"{a}-fr", course_id=a, language="fr"),
        "merge two courses": training(b, **merged),
        "part them": training(b, fields=["course_id"]),
        "require": rule("new", "require", [c], **french),
        "set a due date": rule("new", "require", [c], **french, due_days=10),
        "change the audience": rule("new", "require", [c], **indian, due_days=10),
        "merge what is required": training(c, **merged),
        "end the rule": rule("new", "require", []),
        "promote": rule("new", "promote", [plain[-1]], **french),
        "hide": rule("new", "hide", [d], **indian),
        "restrict": rule("other", "restrict", [e], **french),
        "retire": training(d, fields=["retired"], retired=True),
    }


def test_each_change_reaches_exactly_those_it_touches_and_any_order_gives_one_state(
    log, open_engine
):
    recount = Recount(open_engine())
    recount.apply(log, day(NOW))
    for minute, (name, change) in enumerate(changes(log).items(), 1):
        now = day(NOW + minute / 1440)
        change["at"] = now.isoformat()
        recount.engine.refresh()  # A list that is needlessly made again may now come out changed.
        after = NaiveRules([*recount.log, change], now)
        touched = {who for _, who, _ in recount.in_last_sent(after)}
        touched |= {
            who
            for who in after.active
            if falsely_promoted(after.of(who), entries(recount.last[LISTS, who]))
        }
        assert recount.apply([change], now) == touched, name
        assert 0 < len(touched) < len(after.active), name
        assert list(recount.in_last_sent(after)) == [], name
        assert recount.apply([change], now) == set(), name
    assert recount.breaches() == []

    shuffled, other = Random(0).sample(recount.log, len(recount.log)), open_engine()
    for start in range(0, len(shuffled), 400):
        other.apply(shuffled[start : start + 400])
    assert other.digest() == recount.engine.digest()
    assert other.verify() == recount.engine.verify() == []
