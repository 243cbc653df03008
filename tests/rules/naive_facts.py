"""What a log says of courses and people, read slowly and with none of the engine's code."""

import re
from collections import defaultdict
from datetime import datetime
from itertools import groupby

from tests.counts.naive_recount import in_effect, of_type, seconds

DAY = 86_400
NEVER = float("inf")
_LANGUAGE_NAMES = {"english": "en", "french": "fr", "german": "de"}


def time_of(record, field, default):
    return datetime.fromisoformat(record[field]).timestamp() if record.get(field) else default


def languages(text):
    tags = (re.split("[-_]", one.strip())[0] for one in re.split("[,;|]", (text or "").lower()))
    return {_LANGUAGE_NAMES.get(tag, tag) for tag in tags if tag}


def upserted(record, event):
    if event.get("fields") is None:
        return event
    return record | {field: event.get(field) for field in event["fields"]}


def latest_records(log, kind):
    """Of two upserts at one time, the later in the log is taken, where the engine takes a hash."""
    records = {}
    for event in sorted(of_type(log, f"{kind}.upserted"), key=seconds):
        name = event[f"{kind}_id"]
        records[name] = upserted(records.get(name, {}), event)
    return records


class Courses:
    def __init__(self, log):
        self.records = latest_records(log, "training")
        self._members = defaultdict(list)
        for name in self.records:
            self._members[self.of(name)].append(name)

    def __iter__(self):
        return iter(self._members)

    def record(self, name):
        return self.records.get(name, {})

    def of(self, name):
        return self.record(name).get("course_id") or name

    def named(self, names):
        return {self.of(name) for name in names or ()}

    def trainings(self, course):
        return self._members.get(course, [course])

    def unretired(self, course):
        return [name for name in self.trainings(course) if not self.record(name).get("retired")]

    def validity(self, course):
        for names in (self.unretired(course), self.trainings(course)):
            if given := [days for one in names if (days := self.record(one).get("valid_for_days"))]:
                return min(given) * DAY
        return NEVER

    def prerequisites(self, course):
        """Those that form a cycle are ignored among its members."""
        return {one for one in self._stated(course) if course not in self._behind(one, {one})}

    def _stated(self, course):
        stated = (self.record(name).get("prerequisites") for name in self.unretired(course))
        return set().union(*map(self.named, stated))

    def _behind(self, course, seen):
        for one in self._stated(course) - seen:
            seen.add(one)
            self._behind(one, seen)
        return seen


class Person:
    """`states` holds, for each time at which something happened, their value for each key."""

    def __init__(self, events):
        self.events, self.active, self.states = events, True, []
        self._profile, self._role, self._allocations, self._primary = {}, None, {}, None
        for at, group in groupby(events, seconds):
            simultaneous, was_active = list(group), self.active
            self._live_through(simultaneous)
            if self.active and (not was_active or of_type(simultaneous, "learner.deactivated")):
                self.states.clear()  # A rehire starts anew.
            self.states.append((at, self._values()))
        self.languages = languages(self._profile.get("language"))

    def in_audience_since(self, audience):
        """None for someone who is not in it now."""
        since = None
        for at, values in reversed(self.states):
            if not all(
                values.get(key.lower(), set()) & _spelt(key.lower(), allowed)
                for key, allowed in (audience or {}).items()
            ):
                break
            since = at
        return since and max(since, self._hired_at())

    def _hired_at(self):
        """A dated start on a project, if they had made no move and finished nothing before it."""
        kinds = "project.changed", "learner.deactivated", "training.completed"
        known = [event for event in self.events if event["type"] in kinds]
        first = [event for event in known if seconds(event) == seconds(known[0])]
        moves = [event for event in first if event["type"] != "training.completed"]
        is_hire = moves and all(one.get("project_id") and not one.get("undated") for one in moves)
        return seconds(first[0]) if is_hire else 0

    def _live_through(self, events):
        for event in of_type(events, "learner.upserted"):
            self._profile = upserted(self._profile, event)
            self.active |= bool(event.get("active"))
        if of_type(events, "learner.deactivated"):
            self.active, self._allocations = False, {}
        changes = of_type(events, "project.changed")
        for change in changes:
            if change.get("ended_project_id"):
                self._allocations.pop(change["ended_project_id"], None)
            elif not change.get("project_id"):
                self._allocations.clear()
        self._role = next(reversed(self._allocations.values()), self._role)
        for start in (change for change in changes if change.get("project_id")):
            if start.get("primary"):
                self._allocations.pop(self._primary, None)
                self._primary = start["project_id"]
            self.active, self._role = True, start.get("role") or self._role
            self._allocations.pop(start["project_id"], None)
            self._allocations[start["project_id"]] = self._role

    def _values(self):
        attributes = self._profile.get("attributes") or {}
        values = {key.lower(): [value] for key, value in attributes.items()}
        own_role = self._role if self.active else None  # A leaver keeps a profile, but no job.
        values["role"] = [*values.get("role", ()), own_role, *self._allocations.values()]
        values["project"] = self._allocations
        values |= {key: [self._profile.get(key)] for key in ("language", "manager_id")}
        return {key: _spelt(key, own) for key, own in values.items()}


def _spelt(key, values):
    if key == "language":
        return set().union(*map(languages, values))
    return {value.lower() for value in values if value}


def people(log):
    by_learner = defaultdict(list)
    for event in in_effect([{"id": None} | event for event in log]):
        by_learner[event["learner_id"]].append(event)
    return {learner: Person(events) for learner, events in by_learner.items()}
