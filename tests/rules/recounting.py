"""Drives an engine, remembers what it sent, and sets all that it says against the recount."""

from tests.rules.naive_breaches import compliance_breaches, entries, list_breaches, path_breaches
from tests.rules.naive_rules import NaiveRules
from trainrec_state.messages import LISTS, PATHS
from trainrec_state.reports.slices import finish


class Recount:
    def __init__(self, engine):
        self.engine, self.log, self.last = engine, [], {}

    def apply(self, events, now=None):
        """Returns who was sent something."""
        self.log += events
        self.now, self.rules = now, NaiveRules(self.log, now)
        sent = self.engine.apply(events, now)
        self.last |= {(one.topic, one.learner_id): one.message for one in sent}
        self._told = {one.learner_id for one in sent if one.message}
        return self._told

    def breaches(self):
        """Each as (what, learner, wording)."""
        rows = finish(self.engine.reports.unmet(now=self.now)).unmet
        return [
            *(("message", who, "has left") for who in self._told - self.rules.active),
            *self.in_last_sent(self.rules),
            *self._in_queries(),
            *(("compliance", None, one) for one in compliance_breaches(self.rules, rows)),
        ]

    def in_last_sent(self, rules):
        for who in sorted(rules.active):
            listed, path = self.last.get((LISTS, who)), self.last.get((PATHS, who))
            yield from self._in_messages(rules, who, listed, path, "sent")

    def _in_queries(self):
        for who in sorted(self.rules.active):
            listed, path = self.engine.recommend(who, now=self.now), self.engine.path(who, self.now)
            yield from self._in_messages(self.rules, who, listed, path, "asked")

    def _in_messages(self, rules, who, listed, path, how):
        standing, settings = rules.of(who), self.engine.settings
        listed, path = entries(listed), entries(path)
        for one in list_breaches(standing, listed, settings.list_length, is_fresh=how == "asked"):
            yield f"list {how}", who, f"{one}, in {[entry.name for entry in listed]}"
        for one in path_breaches(standing, path, settings.path_length):
            yield f"path {how}", who, f"{one}, in {[step.name for step in path]}"
