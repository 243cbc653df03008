"""Short ways to write events. A time is a number of days after `START`."""

from datetime import UTC, datetime, timedelta

START = datetime(2024, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def event(kind, at, **fields):
    return {"type": kind, "at": day(at).isoformat(), **fields}


def completed(learner, training, at, **fields):
    return event("training.completed", at, learner_id=learner, training_id=training, **fields)


def history(learner, trainings, start=0):
    """One completion an hour."""
    return [completed(learner, name, start + hour / 24) for hour, name in enumerate(trainings)]


def crowd(name, size, trainings, project=None):
    """Learners `name`0, `name`1 and so on, who all have one history."""
    learners = [f"{name}{number}" for number in range(size)]
    joins = [joined(learner, project, -1) for learner in learners] if project else []
    return joins + [step for learner in learners for step in history(learner, trainings)]


def joined(learner, project, at, **fields):
    return event("project.changed", at, learner_id=learner, project_id=project, **fields)


def answered(learner, question, score, at, **fields):
    fields |= {"question_id": question, "score": score}
    return event("assessment.result", at, learner_id=learner, **fields)


def dismissed(learner, training, at, **fields):
    return event("training.dismissed", at, learner_id=learner, training_id=training, **fields)


def shown(learner, trainings, at, **fields):
    return event("recommendation.shown", at, learner_id=learner, training_ids=trainings, **fields)


def experiment(experiment_id, shares, starts, ends=None, at=None):
    """`shares` maps each arm's method to its share."""
    return event(
        "experiment.upserted",
        starts if at is None else at,
        experiment_id=experiment_id,
        arms=[{"method": method, "share": share} for method, share in shares.items()],
        starts_at=day(starts).isoformat(),
        ends_at=ends and day(ends).isoformat(),
    )


def retracted(at, **target):
    return event("event.retracted", at, **target)


def deactivated(learner, at):
    return event("learner.deactivated", at, learner_id=learner)


def erased(learner, at):
    return event("learner.erased", at, learner_id=learner)


def training(training_id, at=0, **fields):
    return event("training.upserted", at, training_id=training_id, **fields)


def project(project_id, at=0, **fields):
    return event("project.upserted", at, project_id=project_id, **fields)


def profile(learner, at=0, **fields):
    return event("learner.upserted", at, learner_id=learner, **fields)


def rule(rule_id, effect, trainings, at=0, **fields):
    fields |= {"effect": effect, "training_ids": trainings}
    return event("rule.upserted", at, rule_id=rule_id, **fields)


def ids(message):
    """The ids in a list or a path."""
    if hasattr(message, "trainings"):
        return [getattr(entry, "training_id", None) or entry.id for entry in message.trainings]
    return [step.id for step in message.steps]


def lists(outgoing):
    return {sent.learner_id: sent.message for sent in outgoing if sent.topic == "next-trainings"}


def paths(outgoing):
    return {sent.learner_id: sent.message for sent in outgoing if sent.topic == "learning-paths"}
