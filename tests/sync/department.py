"""A state that is synced in the test's own process, and what can be seen of it."""

import csv
import io
from datetime import UTC, datetime, timedelta

from streams.readers import ReadOptions, read_events
from streams.readers.outcomes import is_event
from streams.readers.sync.plan import SyncPlan
from streams.readers.sync.report import SyncRequest
from trainrec_state.events import EVENT
from trainrec_state.facts.fact import Kind, to_datetime, to_fact
from trainrec_state.reports.slices import finish

REPORT = "User ID,Course ID,Status,Completion Date"
PEOPLE = "Employee ID,Full Name,Department,Hire Date,Termination Date"
ALLOCATIONS = "learner_id,project_id,started_at,ended_at"


def day(days_from_now):
    return (datetime.now(UTC) + timedelta(days=days_from_now)).date().isoformat()


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *rows])
    return text.getvalue()


def write_tables(folder, tables):
    """Each table is a text, or a list of lines."""
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        text = table if isinstance(table, str) else "\n".join(table) + "\n"
        (folder / f"{name}.csv").write_text(text, "utf-8")
    return [folder / f"{name}.csv" for name in tables]


def counts(report):
    return report.added, report.corrected, report.removed


class Department:
    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder

    def plan(self, source="default", force=False, reading=None, files=(), **tables):
        files = [*files, *write_tables(self.folder, tables)]
        request = SyncRequest(source, force=force)
        return SyncPlan(self.engine, files, reading or ReadOptions(), request)

    def sync(self, **given):
        """Every sync in these tests also shows that doing it again would send nothing."""
        plan = self.plan(**given)
        if plan.goes_ahead:
            self.engine.ingest(list(plan.facts()))
            plan.remember(self.engine)
            assert list(self.plan(**given).facts()) == []
            assert list(self.plan_without_cache(**given).facts()) == []
        return plan.report

    def plan_without_cache(self, **given):
        cache = self.engine.folder / "sync"
        cache.mkdir(exist_ok=True)
        aside = cache.rename(cache.with_name("aside"))
        try:
            return self.plan(**given)
        finally:
            aside.rename(cache)

    def run(self, reading=None, **tables):
        for path in write_tables(self.folder, tables):
            events = filter(is_event, read_events(path, reading or ReadOptions()))
            self.engine.ingest(list(map(to_fact, events)))

    def post(self, kind, at=None, **fields):
        at = f"{at}T00:00:00Z" if at else datetime.now(UTC)
        self.engine.ingest([to_fact(EVENT.validate_python({"type": kind, "at": at, **fields}))])

    def facts(self, learner_id, kind):
        learner = self.engine.state.learner(learner_id)
        return (
            [one for one in self.engine.state.facts(learner) if one.kind is kind] if learner else []
        )

    def completions(self, learner_id):
        found = self.facts(learner_id, Kind.COMPLETED)
        return {(one.object_id, to_datetime(one.at).date().isoformat()) for one in found}

    def started(self, learner_id):
        return {one.object_id for one in self.facts(learner_id, Kind.STARTED)}

    def projects(self, learner_id):
        learner, ids = (
            self.engine.state.learner(learner_id),
            self.engine.state.vocabulary.projects.ids,
        )
        return {ids[one.project] for one in learner.allocations} if learner else set()

    def is_active(self, learner_id):
        return self.engine.learner(learner_id).active

    def obligations(self):
        found = finish(self.engine.reports.compliance(datetime.now(UTC)))
        return {(one.learner_id, one.training_id) for one in found if one.status != "due_soon"}
