"""The business rules, read straight from a log. It must have no cycle of prerequisites."""

from collections import defaultdict

from tests.counts import naive_recount as naive


class NaiveRules:
    def __init__(self, log):
        self.records, self.people = naive.catalogue(log), naive.people(log)
        upserts = sorted(naive.of_type(log, "project.upserted"), key=naive.seconds)
        self.projects = {e["project_id"]: e for e in upserts}
        now = max(naive.seconds(e) for e in log if "upserted" not in e["type"])
        events = naive.in_effect([{"id": None} | e for e in log])
        self.valid, self.dismissed = defaultdict(set), defaultdict(set)
        for e in naive.of_type(events, "training.completed"):
            days = self.records[e["training_id"]].get("valid_for_days")
            if not days or naive.seconds(e) + days * 86_400 > now:
                self.valid[e["learner_id"]].add(e["training_id"])
        for e in naive.of_type(events, "training.dismissed"):
            self.dismissed[e["learner_id"]].add(e["training_id"])
        self.retired = {name for name, record in self.records.items() if record.get("retired")}

    def missing(self, learner, name):
        return set(self.records[name].get("prerequisites") or ()) - self.valid[learner]

    def is_open(self, learner, name):
        closed = name in self.valid[learner] | self.dismissed[learner] | self.retired
        return not closed and all(self.is_open(learner, p) for p in self.missing(learner, name))

    def with_prerequisites(self, learner, names):
        needed = (self.with_prerequisites(learner, self.missing(learner, name)) for name in names)
        return set(names).union(*needed)

    def check(self, learner, names, in_order):
        """Returns how many of the leading entries are mandatory. `in_order` is for a path."""
        assert len(set(names)) == len(names)
        for place, name in enumerate(names):
            assert self.is_open(learner, name), (learner, name)
            assert self.missing(learner, name) <= set(names[:place] if in_order else ())
        mandatory = self.projects.get(self.people[learner].project, {}).get("mandatory") or ()
        owed = [name for name in mandatory if self.is_open(learner, name)]
        required = self.with_prerequisites(learner, owed)
        leading = next((n for n, name in enumerate(names) if name not in required), len(names))
        assert bool(leading) == bool(owed), (learner, names)
        if leading < len(names):
            due = required if in_order else {n for n in owed if not self.missing(learner, n)}
            assert due <= set(names[:leading]), (learner, names)
        return leading
