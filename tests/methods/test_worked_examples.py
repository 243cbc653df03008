"""The examples in the prose of the next-training paper."""

import numpy as np
import pytest

from tests.methods.company import company, feed, project, ranked
from trainrec_state.methods import make_method
from trainrec_state.methods.feasible import VeryStrictlyFeasible, as_parameters
from trainrec_state.methods.project_change import LENIENT_BIGRAMS, LENIENT_TRIGRAMS, ProjectChange
from trainrec_state.methods.vtrain import COUNTS
from trainrec_state.models.model import Model

# Fifteen histories that have every count which §4 and §6 quote from Table 4. L0 is the query.
TABLE_4 = [
    *("a B c", "a B c d", "B c d f", "G B c d", "a c d", "f c d", "H c d", "B c e d"),
    *("c f d", "d c", "B c e", "a c e", "G H", "f G", "H a"),
]


@pytest.fixture
def table_4(open_engine):
    return feed(open_engine(), company(TABLE_4))


def test_next_frequent_gives_d_for_its_six_bigrams(table_4):
    assert ranked(table_4, "next-frequent", ["L0"], 1) == [{"d": 6}]


def test_lookback_gives_d_and_its_union_gives_d_and_e(table_4):
    assert list(ranked(table_4, "nf-lookback", ["L0"], 1)[0]) == ["d"]
    assert list(ranked(table_4, "nf-lookback-u", ["L0"], 2)[0]) == ["d", "e"]


@pytest.mark.parametrize(
    ("count", "expected"), [("bigram", 6), ("skipped", 2), ("co-occurrence", 9), ("inverse", 1)]
)
def test_vtrain_has_the_papers_counts_of_c_d(table_4, count, expected):
    model = Model({"vtrain": {"weights": np.eye(len(COUNTS))[COUNTS.index(count)]}})
    method = make_method("vtrain", table_4.state, model)
    assert ranked(table_4, method, ["L0"])[0]["d"] == expected


def test_vtrain_learns_that_the_project_decides(open_engine):
    # Everyone else takes five trainings more often after `s` than a project takes its own.
    crowd = [f"s common{number % 5}" for number in range(300)]
    teams = [f";P{number % 10} s own{number % 10}" for number in range(150)]
    engine = feed(open_engine(), company([";P3 s", *crowd, *teams]))
    unfitted = make_method("vtrain", engine.state, Model())
    assert "own3" not in ranked(engine, unfitted, ["L0"])[0]
    assert next(iter(ranked(engine, "vtrain", ["L0"])[0])) == "own3"


def from_sequences(open_engine, name, supports):
    engine = feed(open_engine(), company(["a b c d e f g", "h i j p q r s t w x y z"]))
    parameters = as_parameters({tuple(text.split()): count for text, count in supports.items()})
    method = make_method(name, engine.state, Model({name: parameters}))
    return " ".join(ranked(engine, method, ["L0"])[0])


@pytest.mark.parametrize("name", ["vs-feasible", "s-feasible"])
def test_first_elements_of_residues_come_before_second_ones(open_engine, name):
    supports = {"a b g h i": 9, "b d g j w": 8, "b c g r s t": 7}
    assert from_sequences(open_engine, name, supports) == "h j r i w"


@pytest.mark.parametrize(
    ("sequence", "very_strictly", "strictly"),
    [
        ("b g p q", "p q", "p q"),
        ("b d g h", "h", "h"),
        ("b d g", "", ""),
        ("d a g h", "", ""),
        ("a x d g h", "", "h"),
        ("x a y d z g h", "", "h"),
        ("x d y a z g h", "", ""),
        ("x b y g p q", "", "p q"),
        ("a unheard-of g h", "", "h"),
    ],
)
def test_feasible_sequences_are_those_of_section_5(open_engine, sequence, very_strictly, strictly):
    assert from_sequences(open_engine, "vs-feasible", {sequence: 3}) == very_strictly
    assert from_sequences(open_engine, "s-feasible", {sequence: 3}) == strictly


def count(engine, definition, text):
    *context, last = engine.state.vocabulary.trainings.find(text.split())
    return engine.state.counts[definition].get(np.array([last]), *map(int, context))[0, 0]


def test_a_lenient_bigram_passes_over_its_first_trainings_group_only(open_engine):
    groups = {"Java": "a i j", "Web": "b", "Data": "x"}
    engine = feed(open_engine(), company(["a i j b", "a b", "a x b"], groups))
    assert count(engine, LENIENT_BIGRAMS, "a b") == 2
    assert count(engine, LENIENT_BIGRAMS, "a j") == 0


def test_a_lenient_trigram_passes_over_its_first_two_trainings_groups_only(open_engine):
    groups = {"Java": "p i", "Web": "q j", "Data": "r", "Cloud": "x"}
    engine = feed(open_engine(), company(["p q i j r", "p q r", "p q x r"], groups))
    assert count(engine, LENIENT_TRIGRAMS, "p q r") == 2
    assert count(engine, LENIENT_TRIGRAMS, "p j r") == 1
    assert count(engine, LENIENT_TRIGRAMS, "p i r") == 0


GROUPS = {"JAVA": "g j1 j2 j3", "ASSURANCE": "x", "WEB": "y", "ORACLE": "o"}
AFTER_G = ["g o"] * 9 + ["g j1"] * 6 + ["g j2"] * 3 + ["g j3 x", "g j3 y"]


@pytest.mark.parametrize(
    ("used", "expected"),
    [
        (["ASSURANCE", "WEB"], "x o y j1"),
        (["JAVA", "ASSURANCE"], "j1 o x j2"),
        (["WEB"], "y o j1 j2"),
    ],
)
def test_a_project_change_gives_half_the_list_to_the_new_groups(open_engine, used, expected):
    events = [project("P", groups=used), *company(["g ;P", ";P g", *AFTER_G], GROUPS)]
    moved, stayed = ranked(feed(open_engine(), events), "next-frequent-pc", ["L0", "L1"], 4)
    assert list(moved) == expected.split()
    assert list(stayed) == ["o", "j1", "j2", "j3"]


def test_a_project_with_no_listed_groups_has_those_studied_in_it(open_engine):
    engine = feed(open_engine(), company(["g ;P", ";P y", *AFTER_G], GROUPS))
    assert list(ranked(engine, "next-frequent-pc", ["L0"], 2)[0]) == ["y", "o"]


def test_the_project_change_wrapper_takes_any_method(open_engine):
    class FeasibleAfterChange(ProjectChange):
        base = VeryStrictlyFeasible

    events = [project("P", groups=["WEB"]), *company(["g ;P", *AFTER_G], GROUPS)]
    engine = feed(open_engine(), events)
    fitted = FeasibleAfterChange("own", engine.state, Model()).fit()
    method = FeasibleAfterChange("own", engine.state, Model({"own": fitted}))
    assert list(ranked(engine, method, ["L0"], 3)[0]) == ["y", "o", "j1"]
