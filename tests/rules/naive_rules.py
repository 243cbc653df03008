"""What each learner may, must and should be offered, with none of the engine's code."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from tests.counts.naive_recount import of_type, seconds
from tests.rules import naive_facts
from tests.rules.naive_facts import DAY, NEVER, languages, time_of

RENEW_DAYS, CARRY_ON_DAYS = 30, 60


class Obligation(NamedTuple):
    status: str
    due: float


class NaiveRules:
    """`now` is by default the time of the latest event of a learner."""

    def __init__(self, log, now=None):
        of_learners = (e for e in log if "learner_id" in e or "event_id" in e)
        self.now = now.timestamp() if now else max(map(seconds, of_learners))
        self.courses, self.people = naive_facts.Courses(log), naive_facts.people(log)
        self._rule_history = of_type(log, "rule.upserted")
        mandatory = [
            {"effect": "require", "training_ids": one["mandatory"], "audience": {"project": [name]}}
            for name, one in naive_facts.latest_records(log, "project").items()
            if one.get("mandatory")
        ]
        self.in_force = mandatory + [
            rule
            for rule in naive_facts.latest_records(log, "rule").values()
            if time_of(rule, "starts_at", 0) <= self.now < time_of(rule, "ends_at", NEVER)
        ]
        self.restrictions = defaultdict(list)
        for rule in self.in_force:
            for name in rule["training_ids"] if rule["effect"] == "restrict" else ():
                self.restrictions[self.courses.of(name)].append((name, rule))
        self.active = {learner for learner, person in self.people.items() if person.active}
        self._standings = {}

    def of(self, learner):
        if learner not in self._standings:
            self._standings[learner] = Standing(self, self.people[learner])
        return self._standings[learner]

    def compliance(self):
        return {
            (learner, course): obligation
            for learner in self.active
            for course, obligation in self.of(learner).obligations.items()
        }

    def upserts_requiring(self, rule, course):
        return [
            one
            for one in self._rule_history
            if (one["rule_id"], one["effect"]) == (rule["rule_id"], "require")
            and course in self.courses.named(one["training_ids"])
        ]


class Standing:
    """One learner under the rules. It speaks of courses, except where it says `name`."""

    def __init__(self, rules, person):
        self._rules, self._person = rules, person
        self.courses, self._now = rules.courses, rules.now
        self._completed = {
            self.courses.of(e["training_id"]): seconds(e)
            for e in of_type(person.events, "training.completed")
        }
        dismissals = of_type(person.events, "training.dismissed")
        self._dismissed = self.courses.named(e["training_id"] for e in dismissals)
        self._applying = defaultdict(lambda: defaultdict(list))
        for rule in rules.in_force:
            if self._since(rule) is not None:
                for course in self.courses.named(rule["training_ids"]):
                    self._applying[rule["effect"]][course].append(rule)

    def holds(self, course):
        return course in self._completed and self._now < self._runs_out(course)

    def missing(self, course):
        return {one for one in self.courses.prerequisites(course) if not self.holds(one)}

    def with_missing(self, course):
        return {course}.union(*map(self.with_missing, self.missing(course)))

    def first_steps(self, course):
        """What can be taken at once, on the way to it."""
        return {one for one in self.with_missing(course) if not self.missing(one)}

    @cached_property
    def obligations(self):
        found = {}
        for course, rules in self._applying["require"].items():
            if not self.courses.unretired(course):
                continue
            if course not in self._completed:
                found[course] = Obligation("missing", min(self._due(r, course) for r in rules))
            elif not self.holds(course):
                found[course] = Obligation("expired", self._runs_out(course))
            elif any(self._now >= self._renews(rule, course) for rule in rules):
                found[course] = Obligation("due_soon", self._runs_out(course))
        return found

    @cached_property
    def required(self):
        """The due date of each obligation that can be met now."""
        return {
            course: obligation.due
            for course, obligation in self.obligations.items()
            if all(self.best(one, required=True) for one in self.with_missing(course))
        }

    @cached_property
    def needed(self):
        """What is required or leads to it, with the due dates of all that it serves."""
        dues = defaultdict(set)
        for course, due in self.required.items():
            for one in self.with_missing(course):
                dues[one].add(due)
        return dict(dues)

    @cached_property
    def promoted(self):
        return set(filter(self.is_open, self._applying["promote"]))

    @cached_property
    def under_way(self):
        return set(filter(self.is_open, self.courses.named(self._started_names)))

    @cached_property
    def lapsed(self):
        return set(filter(self.is_open, self._completed)) - self.obligations.keys()

    def is_open(self, course):
        """Whether it could be suggested if nothing required it, after its prerequisites."""
        return not any(map(self.barred, self.with_missing(course)))

    def barred(self, course):
        """Why it may not be suggested, if so."""
        reasons = {
            "completed": self.holds(course),
            "dismissed": course in self._dismissed,
            "hidden": course in self._applying["hide"],
            "not to be had": not self.best(course, required=False),
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def best(self, course, required):
        """The one training by which to offer it."""
        names = self.courses.trainings(course)
        usable = [name for name in names if not self.unusable(name, required)]
        return min(usable, key=self._preference, default=None)

    def unusable(self, name, required):
        """Why a training cannot stand for its course, if so."""
        record, spoken = self.courses.record(name), self._person.languages
        taught_in = languages(record.get("language"))
        on_course = self._rules.restrictions.get(self.courses.of(name), [])
        limits = [rule for named, rule in on_course if named == name] or [r for _, r in on_course]
        reasons = {
            "retired": record.get("retired"),
            "not yet available": self._now < time_of(record, "available_from", 0),
            "no longer available": self._now >= time_of(record, "available_until", NEVER),
            "restricted": limits and all(self._since(rule) is None for rule in limits),
            "in another language": not required and spoken and taught_in and not spoken & taught_in,
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def _preference(self, name):
        record = self.courses.record(name)
        taught_in = languages(record.get("language"))
        return (
            name not in self._started_names,
            not taught_in & self._person.languages,
            bool(taught_in),
            time_of(record, "available_until", NEVER),
            -time_of(record, "available_from", 0),
            name,
        )

    @cached_property
    def _started_names(self):
        """Of each course, the training that they last worked on."""
        latest = {
            self.courses.of(e["training_id"]): e["training_id"]
            for e in self._person.events
            if e["type"] == "training.started" or 0 < e.get("fraction", 0) < 1
            if self._now - seconds(e) < CARRY_ON_DAYS * DAY
            if seconds(e) > self._completed.get(self.courses.of(e["training_id"]), 0)
        }
        return set(latest.values())

    def _since(self, rule):
        return self._person.in_audience_since(rule.get("audience"))

    def _runs_out(self, course):
        return self._completed[course] + self.courses.validity(course)

    def _renews(self, rule, course):
        days, validity = rule.get("renew_days"), self.courses.validity(course)
        early = (RENEW_DAYS if days is None else days) * DAY
        return self._runs_out(course) - (early if early < validity else validity / 2)

    def _due(self, rule, course):
        fixed = time_of(rule, "due_at", NEVER)
        if rule.get("due_days") is None:
            return fixed
        # The rule first applied to them under any of its audiences that they are still in.
        applied = min(
            max(time_of(rule, "starts_at", seconds(upsert)), self._since(upsert))
            for upsert in self._rules.upserts_requiring(rule, course)
            if self._since(upsert) is not None
        )
        return min(fixed, applied + rule["due_days"] * DAY)
