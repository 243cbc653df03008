"""What a new path is made of, for a learner with no answers and no goal."""

from itertools import pairwise
from random import Random

import pytest

from tests.sample_events import crowd, history, ids, joined, project, rule, training

LEVELS = "basic", "intermediate", "advanced"


@pytest.fixture
def path_of(open_engine):
    def path(events, trainings="A", **settings):
        engine = open_engine(**{"method": "next-frequent"} | settings)
        engine.apply([*events, *history("L", trainings)])
        return engine.path("L")

    return path


def test_a_path_starts_from_the_list_and_says_what_each_step_follows(path_of):
    path = path_of(crowd("c", 4, "ABCD") + crowd("d", 2, "AB") + crowd("e", 1, "A"), path_length=3)
    assert [(step.id, step.reason) for step in path.steps] == [
        ("B", "75% of those who finished A took this next"),
        ("C", "67% of those who finished B took this next"),
        ("D", "Most who finished C took this next"),
    ]


@pytest.mark.parametrize(("people", "second"), [(2, "P"), (3, "Z")])
def test_a_step_that_fewer_than_three_have_made_is_not_followed(people, second, path_of):
    events = crowd("c", 9, "AB") + crowd("z", people, "BZ") + crowd("p", 5, "P")
    assert ids(path_of(events, path_length=2)) == ["B", second]


def test_nor_does_a_path_start_with_one(path_of):
    assert ids(path_of(crowd("z", 1, "AZ") + crowd("p", 5, "P"), path_length=1)) == ["P"]


def test_steps_that_people_make_after_a_refresh_count_at_once(open_engine):
    engine = open_engine(method="next-frequent", path_length=2)
    engine.apply(crowd("c", 30, "AB") + crowd("d", 3, "BC") + history("L", "A"))
    version = engine.model.version
    engine.apply(crowd("e", 4, "BD") + history("M", "A"))
    assert (ids(engine.path("M")), engine.model.version) == (["B", "D"], version)


def test_a_path_keeps_to_a_subject(path_of):
    events = [training(name, group="Excel") for name in "ABC"] + [training("O", group="OneDrive")]
    events += crowd("c", 4, "ABC") + crowd("o", 5, "ABO")
    assert ids(path_of(events)) == ["B", "C", "O"]


def test_the_steps_of_one_subject_stay_together(path_of):
    events = [training(name, group="Excel") for name in "BC"] + [training("O", group="OneDrive")]
    events += crowd("b", 12, "AB") + crowd("o", 10, "AO") + crowd("c", 3, "AC")
    assert ids(path_of(events)) == ["B", "C", "O"]


def test_a_projects_group_is_on_its_peoples_paths_though_nobody_has_taken_it(path_of):
    events = [training(f"Java {n}", group="Java") for n in range(4)] + crowd("c", 9, "ABCDEFGH")
    events += [project("P", groups=["Java"]), joined("L", "P", -1)]
    assert ids(path_of(events)) == [*"BCDE", "Java 0", "Java 1"]


def test_a_promotion_is_no_reason_for_a_step(path_of):
    path = path_of([*crowd("c", 3, "AB"), training("P"), rule("r", "promote", ["P"])])
    assert "promotion" not in {step.basis.kind for step in path.steps}


@pytest.mark.parametrize("subject", ["group", "skills"])
@pytest.mark.parametrize("method", ["ranker", "next-frequent"])
def test_no_path_runs_down_the_levels_of_a_subject(subject, method, open_engine):
    random = Random(0)
    catalogue = {f"T{n}": (random.choice(["sql", "css"]), random.randrange(3)) for n in range(16)}
    events = [
        training(name, level=LEVELS[level], **{subject: [own] if subject == "skills" else own})
        for name, (own, level) in catalogue.items()
    ]
    histories = {f"L{n}": random.sample(list(catalogue), random.randint(1, 4)) for n in range(150)}
    engine = open_engine(method=method)
    engine.apply(events + [one for own in histories.items() for one in history(*own)])
    paths = {learner_id: ids(engine.path(learner_id)) for learner_id in histories}
    assert sum(map(len, paths.values())) > 3 * len(paths)
    for learner_id, path in paths.items():
        for name in ("sql", "css"):
            done, planned = (
                [catalogue[one][1] for one in own if catalogue[one][0] == name]
                for own in (histories[learner_id], path)
            )
            assert all(a <= b for a, b in pairwise([max(done, default=0), *planned]))


def test_one_skill_is_no_bar_to_the_basics_of_another_in_its_group(path_of):
    events = [
        training("A", group="Data", skills=["sql"], level="advanced"),
        training("B", group="Data", skills=["stats"], level="basic"),
        training("C", group="Data", skills=["SQL"], level="basic"),
    ]
    assert ids(path_of(events)) == ["B"]
