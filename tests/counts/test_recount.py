"""However a log arrives, the counts are those of a naive recount and the digest is the same."""

from random import Random

import numpy as np
import pytest

from tests.counts import naive_recount as naive
from tests.sample_events import (
    answered,
    completed,
    deactivated,
    dismissed,
    erased,
    event,
    history,
    joined,
    project,
    retracted,
    training,
)
from trainrec_state.counts.definitions import (
    PAIRS,
    PROJECT_PAIRS,
    STORED,
    TOGETHER,
    TRIGRAMS,
    WINDOW,
)
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact
from trainrec_state.store import count_log

PROJECTS, ROLES, GROUPS = ["P1", "P2", "P3"], ["developer", "tester"], ["Data", "Java", None]


def messy_log(random, learners=6, trainings=9, size=150):
    """Few names and few days, so that ties, repeats and overlaps are common."""
    names = [f"T{number}" for number in range(trainings)]
    log, joins = [], set()
    for serial in range(size):
        learner, name = f"L{random.randrange(learners)}", random.choice(names)
        at, kind = random.randrange(40), random.random()
        # One id in five is shared with other events, of other learners and objects too.
        ids = random.choice([{}, {}, {"id": f"e{serial}"}, {"id": f"e{serial}"}, {"id": "shared"}])
        if kind < 0.04:
            attributes = {
                key: random.choice("xy") for key in random.sample(["site", "unit"], 1 + at % 2)
            }
            at += (serial + 1) / 10_000
            log.append(event("learner.upserted", at, learner_id=learner, attributes=attributes))
        elif kind < 0.6:
            log.append(completed(learner, name, at, **ids))
        elif kind < 0.72:
            target = random.choice(PROJECTS)
            if (learner, target, at) not in joins:
                joins.add((learner, target, at))
                ended = random.choice([None, *PROJECTS])
                fields = {"role": random.choice(ROLES), "ended_project_id": ended}
                if random.random() < 0.3:
                    # With no role it inherits one, which is defined only at an instant of its own.
                    at, fields["role"] = at + (serial + 1) / 10_000, None
                log.append(joined(learner, target, at, **fields, **{"id": f"j{serial}"}))
        elif kind < 0.78:
            log.append(joined(learner, None, at, ended_project_id=random.choice([None, *PROJECTS])))
        elif kind < 0.86:
            log.append(training(name, at + serial / 10_000, group=random.choice(GROUPS)))
        elif kind < 0.87:
            log.append(retracted(at, event_id="shared", learner_id=learner))
        elif kind < 0.89:
            log.append(retracted(at, event_id=f"{random.choice('eej')}{random.randrange(size)}"))
        elif kind < 0.92:
            log.append(retracted(at, learner_id=learner, training_id=name, **ids))
        elif kind < 0.93:
            log.append(erased(learner, at * random.choice([0.3, 2])))
        else:
            others = answered(learner, "Q", 1, at, **ids), dismissed(learner, name, at, **ids)
            log.append(random.choice([*others, deactivated(learner, at)]))
    with_ids = [original for original in log if "id" in original]
    for original in random.sample(with_ids, len(with_ids) // 4):
        resent_at = random.randrange(40) + random.random()
        log.append(original | {"at": event("", resent_at)["at"]})
        if random.random() < 0.2:
            log.append(retracted(random.randrange(40), event_id=original["id"]))
    return log + random.sample(log, len(log) // 5)


def fold(engine, events):
    return engine.ingest([to_fact(EVENT.validate_python(one)) for one in events])


UNSTORED = TOGETHER, TRIGRAMS, PROJECT_PAIRS


def batches(random, log):
    start, largest = 0, random.choice([3, 20, 100])
    while start < len(log):
        size = random.randint(1, largest)
        yield log[start : start + size]
        start += size


def named_cells(engine, definition):
    names = engine.state.vocabulary.by_kind
    found = {}
    for cell in engine.state.counts[definition].cells().tolist():
        parts = zip(definition.keys, cell[:3], strict=True)
        key = [names[kind].ids[number] if kind else number for kind, number in parts]
        found |= {(*key, counter): count for counter, count in enumerate(cell[3:]) if count}
    return found


def assert_recounts(engine, log, definitions=STORED):
    everyone = naive.people(log)
    for definition in definitions:
        expected = naive.recount(definition.name, everyone)
        assert named_cells(engine, definition) == expected, definition.name


def test_every_stored_table_has_a_reference_that_the_logs_exercise():
    everyone = naive.people(messy_log(Random(0)))
    for definition in STORED:
        counters = {cell[3] for cell in naive.recount(definition.name, everyone)}
        assert counters == set(range(definition.width)), definition.name


@pytest.mark.parametrize("seed", range(20))
def test_any_order_batching_and_reopening_gives_the_state_of_a_clean_log(seed, open_engine):
    random = Random(seed)
    log = messy_log(random)
    clean = open_engine()
    in_effect = naive.in_effect([{"id": None} | one for one in log])
    fold(clean, [*naive.catalogue(log).values(), *in_effect])
    assert_recounts(clean, log)

    # Half arrive nearly in order, which takes the path for appends; half are shuffled.
    lateness = 86_400 * (1 if seed % 2 else 1000)
    log.sort(key=lambda one: naive.seconds(one) + lateness * random.random() ** 4)
    engine = open_engine("messy")
    for batch in batches(random, log):
        fold(engine, batch)
        if random.random() < len(batch) / 150:
            engine.close(tidy=random.random() < 0.5)
            engine = open_engine("messy")
    assert_recounts(engine, log)
    assert engine.digest() == clean.digest()
    assert open_engine("messy", read_only=True).digest() == clean.digest()


@pytest.mark.parametrize("seed", range(3))
def test_the_counts_are_right_after_every_batch(seed, open_engine):
    random = Random(100 + seed)
    log = messy_log(random, learners=3, size=80)
    random.shuffle(log)
    engine = open_engine()
    # A table that is not stored is counted on first use, and must then follow the changes too.
    for end in range(2, len(log) + 2, 2):
        fold(engine, log[end - 2 : end])
        assert_recounts(engine, log[:end], [*STORED, *UNSTORED] if end > 20 else STORED)


@pytest.mark.parametrize("seed", range(3))
def test_histories_longer_than_the_window_recount(seed, open_engine, monkeypatch):
    monkeypatch.setattr(count_log, "_SMALL_LOG_CELLS", 0)  # So the logs are shortened on the way.
    random = Random(200 + seed)
    log = messy_log(random, learners=2, trainings=4 * WINDOW, size=15 * WINDOW)
    log = [one for one in log if one["type"] != "learner.erased"]
    assert max(len(person.steps) for person in naive.people(log).values()) > WINDOW + 5
    random.shuffle(log)
    engine = open_engine("long")
    for batch in batches(random, log):
        fold(engine, batch)
    engine.close()
    assert_recounts(open_engine("long"), log, [*STORED, *UNSTORED])


def test_a_row_is_read_without_the_rest_of_its_table(open_engine, monkeypatch):
    monkeypatch.setattr(count_log, "_SMALL_LOG_CELLS", 0)
    names = [f"T{number}" for number in range(40)]
    engine = open_engine("state")
    fold(engine, history("L", names))
    engine.close()
    monkeypatch.undo()
    engine = open_engine("state")
    fold(engine, history("M", names))  # These stay in the log, after the snapshot.
    fold(engine, history("N", names[:2]))
    first, second = engine.state.vocabulary.trainings.find(names[:2])
    for state in (engine.state, open_engine("state", read_only=True).state):
        pairs = state.counts[PAIRS]
        assert pairs.get(np.array([second]), first)[0, 0] == 3 and pairs.is_partial
        assert pairs.cells()[:, 3].sum() == 2 * 39 + 1 and not pairs.is_partial


def test_a_log_applied_again_changes_nothing(open_engine):
    log = messy_log(Random(7))
    engine = open_engine()
    fold(engine, log)
    before = engine.digest()
    assert fold(engine, log) == 0
    assert engine.digest() == before


@pytest.mark.parametrize(
    "rivals",
    [
        [training("A", 5, group="Data"), training("A", 5, group="Java")],
        [answered("L", "Q", 0.2, 1, id="e"), answered("L", "Q", 0.9, 1, id="e")],
        [answered("L", "Q", 0.0, 1), answered("L", "Q", -0.0, 1)],
        [joined("L", "P", 0, role="developer"), joined("L", "P", 0, role="tester")],
    ],
)
def test_a_tie_is_settled_alike_in_either_order(rivals, open_engine):
    digests = set()
    for order in (rivals, rivals[::-1]):
        engine = open_engine()
        for one in [*history("L", "AB"), *order]:
            fold(engine, [one])
        digests.add(engine.digest())
    assert len(digests) == 1


def test_logs_that_differ_have_different_digests(open_engine):
    changes = [
        completed("L", "C", 3),
        completed("M", "C", 3),
        completed("L", "A", 3),
        completed("L", "A", -3),
        joined("L", "P", 3),
        joined("L", "P", 3, role="tester"),
        answered("L", "Q", 0.6, 3),
        answered("L", "Q", 0.7, 3),
        event("resource.viewed", 3, learner_id="L", training_id="C", fraction=0.5),
        event("goal.set", 3, learner_id="L", skills=["SQL"]),
        dismissed("L", "C", 3),
        deactivated("L", 3),
        retracted(3, learner_id="L", training_id="A"),
        erased("L", 3),
        training("A", title="Joins"),
        project("P", mandatory=["A"]),
        event("question.upserted", 3, question_id="Q", skills=["SQL"]),
    ]
    digests = []
    for extra in [[], *([change] for change in changes)]:
        engine = open_engine()
        fold(engine, history("L", "AB") + extra)
        digests.append(engine.digest())
    assert len(set(digests)) == len(digests)
