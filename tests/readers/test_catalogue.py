import pytest

from trainrec_state.audience import format_audience, parse_audience
from trainrec_state.errors import TrainrecError

RULES = "rule_id,effect,training_ids,audience,due_at\n"


def test_a_vendors_catalogue_is_read(read):
    one, two = read(
        "Asset ID,Vendor,Title,Duration,Language,State,Skills\n"
        "A,V,One,45,en,Active,x; y\nB,V,Two,1h 30m,fr,Archived,z\n"
    )
    assert (one.skills, one.duration_minutes, one.retired) == (["x", "y"], 45, False)
    assert (two.language, two.duration_minutes, two.retired) == ("fr", 90, True)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Duration (hours)", "1.5"),
        ("Duration (s)", "5400"),
        ("Duration", "1:30"),
        ("Duration", "PT1H30M"),
    ],
)
def test_a_duration_is_read_in_its_unit(read, header, cell):
    assert read(f"training_id,{header}\nT,{cell}\n")[0].duration_minutes == pytest.approx(90)


def test_sessions_belong_to_their_course_and_end(read):
    [session] = read("Session ID,Course ID,Title,End Date\nS1,C,Safety,2999-03-02\n")
    assert (session.training_id, session.course_id) == ("S1", "C")
    assert session.available_until.year == 2999


def test_a_table_changes_only_its_own_columns(read):
    assert read("training_id,group\nT,\n")[0].fields == ["group"]
    [project] = read("project_id,mandatory\nP,A|B\n")
    assert (project.mandatory, project.fields) == (["A", "B"], ["mandatory"])


def test_a_report_whose_learner_is_not_recognised_is_no_catalogue(read):
    with pytest.raises(TrainrecError, match="--column learner_id"):
        read("Wer,Course ID,Course Name,Duration\na,T,One,5\nb,T,One,5\n")


def test_a_rule_is_read_and_may_take_several_rows(read):
    terms = "Country=FR|BE; role=Driver,2999-01-01"
    _, rule, ended = read(f"{RULES}R,Mandatory,A|B,{terms}\nR,require,C,{terms}\nS,hide,,,\n")
    assert (rule.effect, rule.training_ids, rule.due_at.year) == ("require", ["A", "B", "C"], 2999)
    assert format_audience(rule.audience) == "country=FR|BE; role=Driver"
    assert ended.training_ids == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("S,require,A,France,", "KEY=VALUE"),
        ("S,force,A,,", "effect"),
        ("R,hide,B,,", "other terms"),
    ],
)
def test_a_bad_rule_costs_only_its_row(read, row, cause):
    rule, letter = read(f"{RULES}R,require,A,,\n{row}\n")
    assert rule.training_ids == ["A"]
    assert cause in letter.error


@pytest.mark.parametrize("text", ["role=", "=x", "role!=x", "a=1, b=2", "a=1; A=2"])
def test_an_audience_that_could_be_misread_is_an_error(text):
    with pytest.raises(TrainrecError, match="as in country="):
        parse_audience(text)
