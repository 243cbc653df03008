"""Small companies, written as the paper writes its examples."""

from datetime import UTC, datetime, timedelta
from random import Random

from trainrec_state.events import EVENT
from trainrec_state.facts.fact import to_fact
from trainrec_state.facts.histories import Histories

START = datetime(2024, 1, 1, tzinfo=UTC)


def history(learner_id, text):
    """The events of `a b ;P c`: two trainings, a move to project P, and a third training."""
    events = []
    for day, word in enumerate(text.split()):
        event = {"at": START + timedelta(days=day), "learner_id": learner_id}
        if word.startswith(";"):
            events.append(event | {"type": "project.changed", "project_id": word[1:]})
        else:
            events.append(event | {"type": "training.completed", "training_id": word})
    return events


def training(training_id, *, day=0, **fields):
    at = START + timedelta(days=day)
    return {"type": "training.upserted", "at": at, "training_id": training_id, **fields}


def project(project_id, **fields):
    return {"type": "project.upserted", "at": START, "project_id": project_id, **fields}


def company(histories, groups=None):
    """Learner n is `Ln`. `groups` gives each group's trainings."""
    events = [
        training(training_id, group=group)
        for group, trainings in (groups or {}).items()
        for training_id in trainings.split()
    ]
    for number, text in enumerate(histories):
        events += history(f"L{number}", text)
    return events


def feed(engine, events):
    engine.ingest([to_fact(EVENT.validate_python(event)) for event in events])
    return engine


def ranked(engine, method, learner_ids, limit=5):
    """Each learner's trainings and scores from the method alone, with no rules or fallback."""
    learners = Histories.of([engine.learner(learner_id) for learner_id in learner_ids])
    method = engine.recommender.method(method) if isinstance(method, str) else method
    ranking = method.rank(learners, limit)
    ids = engine.state.vocabulary.trainings.ids
    return [
        {ids[number]: score for number, score in zip(numbers, scores, strict=True) if number}
        for numbers, scores in zip(ranking.trainings.tolist(), ranking.scores.tolist(), strict=True)
    ]


RANDOM_GROUPS = {"Java": "a b c d e", "Web": "f g h i", "Data": "j k l"}
RANDOM_PROJECTS = {"P": ["Web", "Data"], "Q": ["Java"], "R": ["Java", "Web"]}


def random_histories(seed, learners=80):
    """Over the random groups, and the trainings m and n, which have none."""
    random = Random(seed)
    histories = []
    for _ in range(learners):
        words = random.sample("abcdefghijklmn", random.randint(0, 8))
        for name in random.sample("PQR", random.randint(0 if words else 1, 2)):
            words.insert(random.choice([len(words), random.randint(0, len(words))]), f";{name}")
        histories.append(" ".join(words))
    return histories


def random_company(histories):
    projects = [project(name, groups=groups) for name, groups in RANDOM_PROJECTS.items()]
    return projects + company(histories, RANDOM_GROUPS)
