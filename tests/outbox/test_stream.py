"""Whatever happens next, each learner's last messages stay within the rules."""

from random import Random

import pytest

from tests.rules.naive_breaches import entries, list_breaches, path_breaches
from tests.rules.naive_rules import NaiveRules
from tests.sample_events import (
    answered,
    completed,
    dismissed,
    erased,
    event,
    joined,
    project,
    retracted,
    training,
)

NAMES = [f"T{number}" for number in range(10)]
LEARNERS, PROJECTS, SKILLS = ["K", "L", "M", "N"], ["P", "Q"], ["SQL", "Java"]


def record(random, name, at):
    earlier = NAMES[: NAMES.index(name)]
    return training(
        name,
        at,
        skills=[random.choice(SKILLS)],
        prerequisites=random.sample(earlier, min(len(earlier), random.choice([0, 0, 1, 2]))),
        valid_for_days=random.choice([None, None, 10]),
        retired=random.random() < 0.1,
    )


def happening(random, today):
    learner, name, skill = random.choice(LEARNERS), random.choice(NAMES), random.choice(SKILLS)
    at = today - random.choice([0, 0, 0, 5.5])
    weighted = [
        (10, completed(learner, name, at, id=f"e{today}")),
        (2, joined(learner, random.choice([*PROJECTS, None]), at)),
        (1, dismissed(learner, name, at, id=f"e{today}")),
        (
            2,
            answered(learner, f"{skill}{random.randrange(3)}", random.random(), at, skills=[skill]),
        ),
        (1, event("goal.set", at, learner_id=learner, skills=random.choice([[skill], []]))),
        (2, retracted(at, event_id=f"e{today - random.randint(-2, 8)}")),
        (1, retracted(at, learner_id=learner, training_id=name)),
        (1, erased(learner, at)),
        (3, record(random, name, today)),
        (2, project(random.choice(PROJECTS), today, mandatory=random.sample(NAMES, 2))),
    ]
    weights, events = zip(*weighted, strict=True)
    return random.choices(events, weights)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_last_messages_obey_the_rules_after_every_batch(seed, open_engine):
    random = Random(seed)
    engine = open_engine(list_length=4, path_length=5)
    log = [*(record(random, name, 0) for name in NAMES), completed("K", "T0", 0)]
    batch, last, message_ids = list(log), {}, []
    for today in range(1, 150):
        log.append(happening(random, today))
        batch.append(log[-1])
        if random.random() < 0.4:
            continue
        for sent in engine.apply(batch):
            before, message = last.get(sent[:2]), sent.message
            last[sent[:2]] = message
            if message:
                assert message.sequence == (before.sequence + 1 if before else 1)
                message_ids.append(message.id)
        batch, naive_rules = [], NaiveRules(log)
        for learner in LEARNERS:
            listed, path = (last.get((t, learner)) for t in ("next-trainings", "learning-paths"))
            if engine.state.learner(learner) is None:
                assert listed is path is None
            elif learner in naive_rules.people:
                standing = naive_rules.of(learner)
                assert list_breaches(standing, entries(listed), 4, is_fresh=False) == []
                assert path_breaches(standing, entries(path), 5) == []
    assert len(set(message_ids)) == len(message_ids) > 50
