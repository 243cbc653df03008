"""The counts of a log, worked out slowly from its events with none of the engine's code."""

import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations, groupby
from typing import NamedTuple

from trainrec_state.counts.definitions import WINDOW

LEARNING = {"training.completed", "assessment.result"}


class Step(NamedTuple):
    training: str
    at: float
    project: str | None
    role: str | None
    group: str | None


@dataclass
class Person:
    steps: list = field(default_factory=list)
    project: str | None = None
    role: str | None = None
    projects: tuple = ()
    circles: tuple = ()


def seconds(event):
    return datetime.fromisoformat(event["at"]).timestamp()


def of_type(log, kind):
    return [event for event in log if event["type"] == kind]


def in_effect(log):
    """The learners' events that are not erased, resent or retracted, in order of time."""
    erasures = of_type(log, "learner.erased")
    by_id = [e for e in of_type(log, "event.retracted") if "event_id" in e]
    once = {}
    for event in sorted(log, key=seconds):
        if "learner_id" in event:
            names = ("training_id", "question_id", "project_id", "ended_project_id")
            subject = next(filter(None, map(event.get, names)), None)
            identity = event["id"], event["learner_id"], event["type"], subject
            once.setdefault(identity if event["id"] else repr(sorted(event.items())), event)

    def is_erased(event):
        own = (e for e in erasures if e["learner_id"] == event.get("learner_id"))
        return any(seconds(event) <= seconds(e) for e in own)

    def is_retracted(event):
        return any(
            e["event_id"] == event["id"]
            and e.get("learner_id") in (None, event["learner_id"])
            and not is_erased(e)
            for e in by_id
        )

    returns = [
        e
        for e in once.values()
        if not is_erased(e) and (e["type"] in LEARNING or e.get("project_id"))
    ]

    def is_while_gone(event):
        """A profile that comes between an erasure and a return is dropped."""
        if event["learner_id"] not in {e["learner_id"] for e in erasures}:
            return False
        back_at = [seconds(e) for e in returns if e["learner_id"] == event["learner_id"]]
        return not back_at or (
            event["type"] == "learner.upserted" and seconds(event) < min(back_at)
        )

    once = {
        identity: event
        for identity, event in once.items()
        if "event_id" not in event
        and not (is_erased(event) or is_retracted(event) or is_while_gone(event))
    }
    undone = of_type(once.values(), "event.retracted")
    return [
        event
        for event in once.values()
        if event["type"] != "event.retracted"
        and not (
            event["type"] == "training.completed"
            and any(
                (e["learner_id"], e["training_id"]) == (event["learner_id"], event["training_id"])
                and seconds(event) <= seconds(e)
                for e in undone
            )
        )
    ]


def catalogue(log):
    """The latest record of each training. Ties are not handled."""
    return {e["training_id"]: e for e in sorted(of_type(log, "training.upserted"), key=seconds)}


def people(log):
    log = [{"id": None} | event for event in log]
    groups = {name: record.get("group") for name, record in catalogue(log).items()}
    by_learner = defaultdict(list)
    for event in in_effect(log):
        by_learner[event["learner_id"]].append(event)
    return {learner: _person(events, groups) for learner, events in by_learner.items()}


def _person(events, groups):
    person = Person()
    attributes, has_left = {}, False
    allocations = {}  # Each open project with its role, the latest last.
    for at, simultaneous in groupby(events, seconds):
        simultaneous = list(simultaneous)
        changes = of_type(simultaneous, "project.changed")
        for change in changes:
            if change.get("ended_project_id"):
                allocations.pop(change["ended_project_id"], None)
            elif change["project_id"] is None:
                allocations.clear()
        person.role = next(reversed(allocations.values()), person.role)
        if of_type(simultaneous, "learner.deactivated"):
            allocations.clear()
            has_left = True
        for upsert in of_type(simultaneous, "learner.upserted"):
            attributes = upsert["attributes"]
        for start in sorted((c for c in changes if c["project_id"]), key=lambda c: c["project_id"]):
            person.role = start.get("role") or person.role
            allocations.pop(start["project_id"], None)
            allocations[start["project_id"]], has_left = person.role, False
        person.project, person.projects = next(reversed(allocations), None), tuple(allocations)
        completed = {e["training_id"] for e in of_type(simultaneous, "training.completed")}
        for name in sorted(completed - {step.training for step in person.steps}):
            person.steps.append(Step(name, at, person.project, person.role, groups.get(name)))
    traits = [] if has_left else [f"{key}={value}" for key, value in attributes.items()]
    person.circles = [zlib.crc32(trait.encode()) >> 1 for trait in traits]
    return person


def _earlier_with_same(label, steps, place):
    wanted = getattr(steps[place], label)
    alike = [step for step in steps[:place] if wanted and getattr(step, label) == wanted]
    return alike[-1].training if alike and _in_order(alike[-1], steps[place]) else None


def _in_order(earlier, later):
    """Rows that share a date and have no time say nothing of their order."""
    return earlier.at != later.at or later.at % 900 != 0


def _pairs(person):
    steps = person.steps
    for place, step in enumerate(steps):
        if place >= 1 and _in_order(steps[place - 1], step):
            previous = steps[place - 1]
            yield previous.training, 0, step.training, 0
            yield step.training, 0, previous.training, 2
            if step.project and previous.project == step.project:
                yield previous.training, 0, step.training, 4
        if place >= 2 and _in_order(steps[place - 2], step):
            yield steps[place - 2].training, 0, step.training, 1
        if earlier := _earlier_with_same("group", steps, place):
            yield earlier, 0, step.training, 3


def _together(person):
    for i, a in enumerate(person.steps):
        for b in person.steps[i + 1 : i + 1 + WINDOW]:
            first, second = (a, b) if _in_order(a, b) or a.at // 86_400 % 2 == 0 else (b, a)
            yield first.training, 0, second.training, 0
            yield second.training, 0, first.training, 1


def _trigrams(person):
    runs = zip(person.steps, person.steps[1:], person.steps[2:], strict=False)
    return [(a.training, b.training, c.training, 0) for a, b, c in runs if _in_order(b, c)]


def _couples(person):
    for place, step in enumerate(person.steps):
        for first, second in combinations(person.steps[max(place - 3, 0) : place], 2):
            if _in_order(second, step):
                yield first.training, second.training, step.training, 0


def _ends(person):
    opened = [(0, 0, step.training, 0) for step in person.steps[:1]]
    return opened + [(0, 0, step.training, 1) for step in person.steps[:-1]]


def _project_pairs(person):
    for place, step in enumerate(person.steps):
        if earlier := _earlier_with_same("project", person.steps, place):
            yield step.project, earlier, step.training, 0


def _daily(person):
    for place, step in enumerate(person.steps):
        yield 1 + int(step.at // 86_400), 0, step.training, 0
        if not place or step.at - person.steps[place - 1].at >= 3600:
            yield 1 + int(step.at // 86_400), 0, step.training, 1


def _period(step):
    return int(step.at // (28 * 86_400))


def _pairs_lately(person):
    for i, a in enumerate(person.steps):
        for distance, b in enumerate(person.steps[i + 1 : i + 4]):
            if _in_order(a, b):
                yield a.training, _period(b), b.training, min(distance, 1)


# For each table, what one person adds 1 to: (first, second, item, counter).
TABLES = {
    "popularity": lambda p: [(0, 0, s.training, 0) for s in p.steps],
    "pairs": _pairs,
    "together": _together,
    "trigrams": _trigrams,
    "couples": _couples,
    "ends": _ends,
    "project_pairs": _project_pairs,
    "in_project": lambda p: [(s.project, 0, s.training, 0) for s in p.steps if s.project],
    "weekly": lambda p: [(int(s.at // (7 * 86_400)), 0, s.training, 0) for s in p.steps],
    "team": lambda p: [(team, 0, s.training, 0) for s in p.steps for team in p.projects],
    "daily": _daily,
    "pairs_lately": _pairs_lately,
    "circle": lambda p: [(c, 0, s.training, 0) for s in p.steps for c in p.circles],
    "circle_size": lambda p: [(0, 0, circle, 0) for circle in p.circles],
    "team_size": lambda p: [(0, 0, team, 0) for team in p.projects],
    "role": lambda p: [(p.role, 0, s.training, 0) for s in p.steps if p.role],
    "role_size": lambda p: [(0, 0, p.role, 0)] if p.role else [],
}


def recount(name, everyone):
    assert name in TABLES, f"the table {name!r} has no reference: add one to TABLES in {__file__}"
    return dict(Counter(cell for person in everyone.values() for cell in TABLES[name](person)))
