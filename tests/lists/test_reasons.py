import pytest

from tests.sample_events import crowd, history, ids, joined, profile, training


def reasons(engine, learner):
    return {entry.training_id: entry.reason for entry in engine.recommend(learner).trainings}


def test_a_reason_gives_the_share_who_took_it_next(open_engine):
    engine = open_engine(method="next-frequent")
    others = crowd("b", 4, "AB") + crowd("c", 3, "AC") + crowd("d", 2, "AD")
    engine.apply([training("A", title="Core Java"), *others, *history("L", "A")])
    assert reasons(engine, "L") == {
        "B": "40% of those who finished Core Java took this next",
        "C": "30% of those who finished Core Java took this next",
        "D": "Also open to you",
    }


@pytest.mark.parametrize("size", [1, 2])
def test_what_only_one_or_two_teammates_did_is_not_put_down_to_the_team(size, open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply([*crowd("t", size, "A", "P"), joined("L", "P", 1)])
    assert reasons(engine, "L") == {"A": "Also open to you"}


def test_a_figure_never_covers_every_other_member_of_a_team(open_engine):
    engine = open_engine(method="next-frequent")
    engine.apply([*crowd("t", 3, "AB", "P"), *crowd("u", 2, "A", "P"), joined("L", "P", 1)])
    assert reasons(engine, "L") == {
        "A": "Popular on your project",
        "B": "3 people on your project have finished this",
    }


@pytest.mark.parametrize("method", ["ranker", "next-frequent", "vtrain", "mdp-project"])
def test_a_new_hires_list_and_path_are_the_same_whatever_their_one_teammate_took(
    method, open_engine
):
    catalog = [training(name) for name in ("Leave", "Mourning", *"ABCDEFGH")]
    found = []
    for private in ("Leave", "Mourning"):
        engine = open_engine(private, method=method)
        team = [joined(who, "P", -1, role="clerk") for who in ("colleague", "L")]
        team += [profile(who, -1, attributes={"site": "Lyon"}) for who in ("colleague", "L")]
        engine.apply([*catalog, *crowd("o", 4, "ABC"), *team, *history("colleague", [private], 3)])
        found.append((ids(engine.recommend("L")), ids(engine.path("L"))))
    assert found[0] == found[1]


def test_a_course_that_everyone_takes_is_not_quoted_for_a_few_who_took_another(open_engine):
    engine = open_engine()
    others = [*crowd("all", 90, ["Ethics"]), *crowd("few", 4, ["Ethics", "X", "Y", "Rare"])]
    engine.apply([*others, *history("L", ["Ethics"])])
    assert reasons(engine, "L")["Rare"] == "4 colleagues finished this in the last few weeks"


def test_neighbouring_ids_and_unlisted_ids_make_no_claim_about_the_catalogue(open_engine):
    engine = open_engine()
    engine.apply([training("c2", group="Excel"), *history("L", ["c1"]), *history("M", ["c3"])])
    assert reasons(engine, "L") == {"c2": "A training on Excel", "c3": "Also open to you"}


def test_entries_with_one_title_are_told_apart(open_engine):
    engine = open_engine()
    groups = {"w": "Word", "p": "PowerPoint", "a": "Excel", "b": "Excel"}
    titles = {"w": "Save a file", "p": "Save a file", "a": "Charts", "b": "charts"}
    catalog = [training(name, title=titles[name], group=groups[name]) for name in groups]
    engine.apply([*catalog, training("o", title="Outlook"), joined("L", "P", 0)])
    expected = {
        "Save a file (Word)",
        "Save a file (PowerPoint)",
        "Charts (a)",
        "charts (b)",
        "Outlook",
    }
    assert {entry.title for entry in engine.recommend("L").trainings} == expected
    assert {step.title for step in engine.path("L").steps} <= expected
