"""Seeded logs of a small department, dense in everything that the rules speak of."""

from random import Random

from tests.sample_events import (
    answered,
    completed,
    day,
    deactivated,
    dismissed,
    event,
    joined,
    profile,
    project,
    retracted,
    rule,
    training,
)

NAMES = [f"T{number:02}" for number in range(16)]
LEARNERS, PROJECTS, SKILLS = ["K", "L", "M", "N", "O"], ["P", "Q", "R"], ["SQL", "Java"]
RULES = [f"rule-{number}" for number in range(9)]
VALUES = {
    "project": [*PROJECTS, "p"],
    "role": ["Driver", "driver", "Clerk"],
    "language": ["en", "en-GB", "English", "fr", "de"],
    "manager_id": ["K", "L"],
    "Country": ["FR", "fr", "BE"],
}
DAYS = 160


def started(learner, name, at):
    return event("training.started", at, learner_id=learner, training_id=name)


class RandomLog:
    def __init__(self, seed):
        self.random = Random(seed)
        self._rules = {}

    def batches(self):
        """Each with its `now`. Events are shuffled, some repeat, and some come weeks late."""
        random = self.random
        due = [(0, self._record(name, 0)) for name in NAMES]
        due += [(0, self._rule(name, 0)) for name in RULES[:5]]
        due += [(0, self._profile(learner, 0)) for learner in LEARNERS[1:]]
        for today in range(1, DAYS):
            happened = self._happening(today)
            for _ in range(random.choice([1, 1, 1, 2])):
                due.append((today + random.choice([0, 0, 0, 3, 25]), happened))
        today = 0
        while due:
            batch = [one for arrival, one in due if arrival <= today]
            due = [(arrival, one) for arrival, one in due if arrival > today]
            yield random.sample(batch, len(batch)), day(today + random.choice([0, 0.5]))
            today += random.choice([1, 2, 5, 12])
        for later in (10, 30, 70):
            yield [], day(today + later)

    def _happening(self, at):
        random = self.random
        learner, name, skill = map(random.choice, (LEARNERS, NAMES, SKILLS))
        who = {"learner_id": learner}
        role = self._maybe(0.6, random.choice(VALUES["role"]))
        weighted = [
            (12, lambda: completed(learner, name, at, id=f"e{at}")),
            (3, lambda: started(learner, name, at)),
            (2, lambda: event("resource.viewed", at, **who, training_id=name, fraction=0.9)),
            (1, lambda: event("resource.viewed", at, **who, training_id=name, fraction=0)),
            (4, lambda: joined(learner, random.choice([*PROJECTS, None]), at, role=role)),
            (1, lambda: joined(learner, None, at, ended_project_id=random.choice(PROJECTS))),
            (3, lambda: self._profile(learner, at)),
            (0.5, lambda: deactivated(learner, at)),
            (2, lambda: dismissed(learner, name, at, id=f"e{at}")),
            (1, lambda: answered(learner, f"{skill}{at % 3}", random.random(), at, skills=[skill])),
            (1, lambda: event("goal.set", at, **who, skills=random.choice([[skill], []]))),
            (1, lambda: retracted(at, event_id=f"e{at - random.randint(-2, 8)}")),
            (1, lambda: retracted(at, **who, training_id=name)),
            (5, lambda: self._record(name, at)),
            (6, lambda: self._rule(random.choice(RULES), at)),
            (1, lambda: project(random.choice(PROJECTS), at, mandatory=random.sample(NAMES, 1))),
        ]
        weights, makers = zip(*weighted, strict=True)
        return random.choices(makers, weights)[0]()

    def _record(self, name, at):
        random = self.random
        earlier = NAMES[: NAMES.index(name)]
        return training(
            name,
            at,
            skills=[random.choice(SKILLS)],
            course_id=self._maybe(0.45, random.choice("ABC")),
            language=self._maybe(0.35, random.choice(VALUES["language"])),
            prerequisites=random.sample(earlier, min(len(earlier), random.choice([0, 0, 0, 1, 2]))),
            valid_for_days=self._maybe(0.4, random.choice([10, 30, 50])),
            available_from=self._date(0.15, at - 20, at + 30),
            available_until=self._date(0.2, at, at + 120),
            retired=random.random() < 0.08,
        )

    def _rule(self, name, at):
        random = self.random
        keys = random.sample(list(VALUES), random.choice([0, 1, 1, 1, 2]))
        fresh = rule(
            name,
            random.choice(["require"] * 3 + ["promote"] * 2 + ["restrict", "hide"]),
            random.sample(NAMES, random.choice([0, 1, 1, 1, 2, 3])),
            at,
            audience={key: random.sample(VALUES[key], random.choice([1, 2])) for key in keys},
            starts_at=self._date(0.2, at - 20, at + 20),
            ends_at=self._date(0.2, at + 20, at + 80),
            due_at=self._date(0.3, at - 5, at + 60),
            due_days=self._maybe(0.5, random.choice([0, 14, 40])),
            renew_days=self._maybe(0.4, random.choice([0, 5, 45])),
        )
        # Most changes to a rule are edits, and some of those must leave its start alone.
        if name in self._rules and random.random() < 0.6:
            edited = random.choice(["audience", "training_ids", "due_days", "effect"])
            fresh = self._rules[name] | {key: fresh[key] for key in ("at", edited)}
        self._rules[name] = fresh
        return fresh

    def _profile(self, learner, at):
        choice = self.random.choice
        attributes = {"country": choice(VALUES["Country"])}
        return profile(
            learner,
            at,
            language=choice([*VALUES["language"], "fr, de", None]),
            manager_id=choice([*VALUES["manager_id"], None]),
            attributes=attributes | (self._maybe(0.2, {"role": "Clerk"}) or {}),
            active=self._maybe(0.3, True),
        )

    def _maybe(self, chance, value):
        return value if self.random.random() < chance else None

    def _date(self, chance, first, last):
        return self._maybe(chance, day(self.random.randint(first, last)).isoformat())
