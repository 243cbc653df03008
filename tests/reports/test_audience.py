"""Who should take a training."""

import csv
import json

import pytest
from click.testing import CliRunner

from streams.cli import main
from tests.sample_events import (
    crowd,
    day,
    deactivated,
    dismissed,
    history,
    joined,
    profile,
    rule,
    training,
)
from trainrec_state.errors import NotFound
from trainrec_state.reports import prospects

COMPANY = [
    training("A", title="Pivot tables"),
    training("B", title="Dashboards"),
    training("X", title="Forklift safety"),
    *crowd("done", 10, "AB"),
    *crowd("other", 6, "XY"),
    *history("keen", "A"),
    profile("keen", name="=Keen", attributes={"country": "FR"}),
    *history("driver", "X"),
    joined("hire", "P", 0),
]


def ranked(engine, training_id, **options):
    return {one.learner_id: one for one in engine.audience(training_id, **options).learners}


def test_the_likeliest_come_first_and_only_the_eligible_come_at_all(open_engine):
    engine = open_engine()
    barred = [
        dismissed("other0", "B", 1),
        deactivated("other1", 1),
        profile("other2", attributes={"site": "sea"}),
    ]
    engine.apply([*COMPANY, *barred, rule("r", "hide", ["B"], audience={"site": ["sea"]})])
    found = ranked(engine, "B")
    assert next(iter(found)) == "keen"
    assert found["keen"].reason == "Most who finished Pivot tables took this next"
    assert found["keen"].score == engine.recommend("keen").trainings[0].score
    assert set(found) == {"keen", "driver", "hire", "other3", "other4", "other5"}
    assert list(ranked(engine, "B", audience={"country": ["fr"]})) == ["keen"]


def test_those_who_must_take_it_lead_and_those_who_lack_a_prerequisite_wait(open_engine):
    engine = open_engine()
    required = rule("r", "require", ["B"], audience={"project": ["P"]}, due_at=day(9).isoformat())
    engine.apply([*COMPANY, required, training("Z", prerequisites=["X"])])
    first = engine.audience("B", 1).learners[0]
    assert (first.learner_id, first.score) == ("hire", 1)
    assert first.reason == "This is required of you by 2024-01-10"
    assert set(ranked(engine, "Z")) == {"driver", *(f"other{number}" for number in range(6))}


def test_a_training_that_is_yet_to_open_is_ranked_by_its_text_and_language(open_engine):
    engine = open_engine()
    soon = {"course_id": "C", "available_from": day(90).isoformat()}
    new = [training("en", 1, title="Forklift repair", language="en", **soon)]
    new += [
        training("fr", 1, title="Chariots", language="fr", **soon),
        profile("other0", language="fr"),
    ]
    engine.apply([*COMPANY, *new, profile("driver", language="en")])
    found = ranked(engine, "en")
    assert next(iter(found)) == "driver" and "other0" not in found
    assert found["driver"].reason == "Related to Forklift safety"
    assert list(ranked(engine, "fr")) == ["other0"]


def test_in_a_large_company_the_best_are_found_without_scoring_everyone(open_engine, monkeypatch):
    engine = open_engine()
    engine.apply([*COMPANY, *crowd("many", 80, "X"), *crowd("zed", 4, "A")])
    best = engine.audience("B").learners[:5]
    monkeypatch.setattr(prospects, "_LEAST_SCORED", 10)
    monkeypatch.setattr(prospects, "_AT_ONCE", 5)
    found = engine.audience("B", 5)
    assert (found.learners, found.is_whole, found.total) == (best, False, 25)
    engine.apply([training("Z", prerequisites=["A", "B"])])
    assert set(ranked(engine, "Z", k=12)) == {f"done{number}" for number in range(10)}


@pytest.mark.parametrize(
    "barrier",
    [
        rule("r", "restrict", ["N"], audience={"country": ["FR"]}),
        rule("r", "hide", ["N"], audience={"language": ["de"]}),
        training("N", 1, language="fi"),
        training("N", 1, available_until=day(-1).isoformat()),
    ],
)
def test_those_who_are_barred_from_a_training_are_not_read(open_engine, monkeypatch, barrier):
    engine, read, score = open_engine(), [], prospects._scored
    many = [*crowd("many", 40, "X"), *(profile(f"many{n}", language="de") for n in range(40))]
    engine.apply([*COMPANY, *many, training("N"), barrier])
    everyone = engine.audience("N").learners
    monkeypatch.setattr(prospects, "_LEAST_SCORED", 10)
    monkeypatch.setattr(prospects, "_scored", lambda *own: read.extend(own[1]) or score(*own))
    assert engine.audience("N", 5).learners == everyone[:5]
    assert not any(one.id.startswith("many") for one in read)


def test_an_audience_leaves_the_ranker_to_be_fitted_for_a_list(open_engine, monkeypatch):
    engine, fits = open_engine(method="next-frequent"), []
    engine.apply(COMPANY)
    monkeypatch.setattr(prospects.Ranker, "fit", lambda ranker: fits.append(ranker))
    engine.audience("B")
    assert not fits
    engine.recommend("keen", method="ranker")
    assert len(fits) == 1


def test_the_command_prints_json_and_safe_csv_and_names_an_unknown_training(open_engine):
    engine = open_engine()
    engine.apply(COMPANY)

    def run(*arguments):
        return CliRunner().invoke(main, ["audience", *arguments, "--state", str(engine.folder)])

    lines = [json.loads(line) for line in run("B", "-k", "2", "--json").stdout.splitlines()]
    assert (
        len(lines) == 2
        and lines[0]["learner_id"] == "keen"
        and lines[0]["score"] > lines[1]["score"]
    )
    (row,) = csv.DictReader(run("B", "--csv", "--audience", "country=FR").stdout.splitlines())
    assert row["name"] == "'=Keen"
    assert "there is no training 'Q'" in run("Q").stderr
    with pytest.raises(NotFound):
        engine.audience("Q")
