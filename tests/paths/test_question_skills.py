"""An answer that names only its question counts on that question's known skills."""

from random import Random

import pytest

from tests.sample_events import answered, day, erased, paths, retracted, training

CATALOGUE = [training(f"{skill}-{n}", skills=[skill]) for skill in ("sql", "css") for n in (1, 2)]
BARE = answered("L", "q", 0, 5)


def named(learner, skill, at=1, question="q"):
    return answered(learner, question, 1, at, skills=[skill], id=f"{learner}-{question}")


def answers_by_skill(engine):
    return {skill.skill: skill.answers for skill in engine.skills("L").skills}


@pytest.fixture
def engine(open_engine):
    engine = open_engine("state", method="next-frequent")
    engine.apply(CATALOGUE)
    engine.adopt(engine.model, 10**6)  # No refresh is due after this.
    return engine


def test_one_earlier_answer_is_enough_and_no_refresh_is_needed(engine, open_engine):
    engine.apply([named("A", "sql")])
    first = paths(engine.apply([BARE]))["L"].steps[0]
    assert first.reason == "Goes back to sql, after a failed question"
    assert answers_by_skill(open_engine("state", read_only=True)) == {"sql": 1}


def test_a_check_that_is_failed_by_its_id_alone_keeps_the_remedial_steps(engine):
    engine.apply(
        answered(f"A{n}", f"q{k}", (n + k) % 2, 1, skills=["sql"])
        for n in range(6)
        for k in range(6)
    )
    engine.refresh()
    path = paths(engine.apply([answered("L", "q0", 0, 2, skills=["sql"])]))["L"]
    check = next(step for step in path.steps if step.kind == "question")
    path = paths(engine.apply([answered("L", check.id, 0, 3)]))["L"]
    assert check.skills == ["sql"] and path.steps[0].id.startswith("sql")
    assert answers_by_skill(engine) == {"sql": 2}


def test_most_answers_decide_and_withdrawn_ones_have_no_say(engine):
    for events, expected in [
        ([BARE], {}),
        ([named("A", "sql", 9)], {"sql": 1}),
        ([named("B", "css"), named("C", "css")], {"css": 1}),
        ([retracted(10, event_id="B-q"), erased("C", 10)], {"sql": 1}),
        ([retracted(11, event_id="A-q", learner_id="A")], {}),
    ]:
        engine.apply(events)
        assert answers_by_skill(engine) == expected and not engine.verify()
    assert not list(engine.database.scan(b"q"))


def test_the_order_of_events_makes_no_difference(open_engine):
    random, found = Random(0), []
    log = [named(f"A{n}", random.choice(["sql", "css"]), n, f"q{n % 3}") for n in range(12)]
    log += [answered("L", f"q{n}", n % 2, 2 + n) for n in range(3)]
    log += [*log[:3], retracted(20, event_id="A0-q0"), erased("A1", 20)]
    for _ in range(4):
        engine = open_engine(method="next-frequent")
        engine.adopt(engine.model, 10**6)
        for happening in random.sample(log, len(log)):
            engine.apply([happening])
        assert not engine.verify() and sum(answers_by_skill(engine).values()) == 3
        found.append(engine.skills("L", day(30)))
    assert found == found[:1] * 4


def test_verify_notices_a_lost_count(engine, open_engine):
    engine.apply([named("A", "sql")])
    with engine.database.batch() as batch:
        batch.delete(next(engine.database.scan(b"q"))[0])
    assert [one.where for one in open_engine("state", read_only=True).verify()] == ["question q"]
