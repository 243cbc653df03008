from collections import Counter
from itertools import combinations
from random import Random

import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import chi2_contingency

from tests.methods.company import company, feed, training
from trainrec_state.counts.definitions import WINDOW
from trainrec_state.methods import replaceable
from trainrec_state.methods.replaceable import Replacements
from trainrec_state.models.model import Model

EITHER = ["start a end"] * 25 + ["start b end"] * 25
BYSTANDERS = ["x y"] * 200


def replacements(open_engine, events):
    engine = feed(open_engine(), events)
    engine.refresh()
    return Replacements(Model.from_bytes(engine.model.to_bytes()))


def test_trainings_taken_in_place_of_each_other_replace_each_other(open_engine):
    found = replacements(open_engine, company(EITHER, {"Java": "a b"}))
    assert (len(found), found.of("a"), found.of("b")) == (1, {"b": 0}, {"a": 0})
    assert found.of("start") == found.of("unheard-of") == {}


def test_a_model_with_no_pairs_answers_too():
    assert Replacements(Model()).of("a") == {}


@pytest.mark.parametrize(
    "events",
    [
        company(EITHER, {"Java": "a", "Web": "b"}),
        company(EITHER, {"Java": "a"}),
        company(EITHER[10:], {"Java": "a b"}),
        company(["start a end"] * 25 + ["other b last"] * 25, {"Java": "a b"}),
        company([*EITHER, *["start a b end"] * 9, *BYSTANDERS * 3], {"Java": "a b"}),
    ],
    ids=["two groups", "one with no group", "too rare", "other contexts", "taken together"],
)
def test_other_pairs_are_not_replaceable(open_engine, events):
    assert replacements(open_engine, events).of("a") == {}


def test_taking_both_counts_however_far_apart(open_engine):
    between = " ".join(f"t{number}" for number in range(WINDOW + 1))
    histories = [f"a {between} b", f"b {between} a"] * 20 + BYSTANDERS
    assert replacements(open_engine, company(histories, {"Java": "a b"})).of("a") == {}


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Giving feedback (classroom)", ["b"]), ("Blockchain", []), (None, ["b"])],
)
def test_with_no_group_unlike_titles_keep_a_pair_apart(open_engine, title, expected):
    titles = [training("a", title="Giving feedback"), training("b", title=title)]
    assert list(replacements(open_engine, titles + company(EITHER)).of("a")) == expected


def test_the_pairs_are_those_of_a_search_over_all_pairs(open_engine):
    random = Random(0)
    slots = [f"{slot}0 {slot}1 {slot}1 {slot}2".split() for slot in "abcde"]
    histories = [
        [random.choice(slot) for slot in slots if random.random() < 0.6] for _ in range(400)
    ]
    histories = [own for own in histories if own]
    for own in histories[::2]:
        random.shuffle(own)
    names = sorted({name for own in histories for name in own})

    def context(name, side):
        taken = Counter(
            other
            for own in histories
            if name in own
            for other in own[::side][own[::side].index(name) + 1 :]
        )
        return [taken[other] for other in names]

    expected = {}
    for a, b in combinations(names, 2):
        divergence = sum(jensenshannon(context(a, s), context(b, s), 2) ** 2 for s in (1, -1)) / 2
        took = Counter((a in own, b in own) for own in histories)
        table = [[took[first, second] for second in (True, False)] for first in (True, False)]
        test = chi2_contingency(table, correction=False)
        attract = test.pvalue < 0.05 and table[0][0] > test.expected_freq[0, 0]
        if divergence < replaceable.MAX_DIVERGENCE and not attract:
            expected[a, b] = divergence

    found = replacements(open_engine, company(map(" ".join, histories), {"All": " ".join(names)}))
    assert 15 <= len(expected) < len(names) * (len(names) - 1) / 2
    pairs = {(a, b): value for a in names for b, value in found.of(a).items() if a < b}
    assert pairs == pytest.approx(expected, abs=1e-5)
