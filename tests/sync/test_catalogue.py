from tests.sync.department import counts

TRAININGS = "training_id,title,valid_for_days"
RULES = "rule_id,effect,training_ids,audience"


def test_a_training_that_is_gone_is_retired_until_it_returns(department):
    versions = department.engine.reports.catalog.versions
    department.sync(trainings=[TRAININGS, "a,A,", "b,B,365"])
    assert counts(department.sync(trainings=[TRAININGS, "a,A2,"])) == (0, 1, 1)
    assert (versions["a"].title, versions["b"].retired, versions["b"].title) == ("A2", True, "B")
    assert counts(department.sync(trainings=[TRAININGS, "a,A2,", "b,B,365"])) == (1, 0, 0)
    assert not versions["b"].retired


def test_an_archived_training_is_retired_and_other_fields_are_kept(department):
    department.sync(trainings=[TRAININGS, "a,A,365"])
    assert counts(department.sync(trainings=["training_id,status", "a,Archived"])) == (0, 0, 1)
    held = department.engine.reports.catalog.versions["a"]
    assert (held.retired, held.title, held.valid_for_days) == (True, "A", 365)


def test_others_trainings_and_unreadable_rows_are_not_retired(department):
    department.post("training.upserted", training_id="api", title="From the API")
    department.sync(source="moodle", trainings=[TRAININGS, "m,M,", "both,Both,"])
    department.sync(trainings=[TRAININGS, "a,A,", "b,B,", "c,C,", "both,Both,"])
    said = department.sync(trainings=[TRAININGS, "a,A,", "b,B,yearly", 'c,"C,'])
    assert (said.rejected, said.events) == (2, 0)


def test_rules_and_projects_follow_their_tables(department):
    def sync(rules, projects):
        department.sync(
            people=["learner_id,department", "ana,Sales", "ben,Audit"],
            rules=[RULES, *rules],
            projects=["project_id,mandatory", *projects],
        )
        return department.obligations()

    both = ["r,require,a,project=Sales", "r,require,b,project=Sales"]
    assert sync(both, ["Audit,c"]) == {("ana", "a"), ("ana", "b"), ("ben", "c")}
    assert sync(["r,require,a,project=Audit"], ["Sales,c"]) == {("ben", "a"), ("ana", "c")}
    assert sync([], []) == set()
    assert sync(both[:1], ["Audit,c"]) == {("ana", "a"), ("ben", "c")}
