"""Every operation, once. The router and the OpenAPI description are both made from this table."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from streams.readers.sync.report import SyncReport
from streams.web.api import (
    access,
    attention,
    events,
    health,
    impact,
    learners,
    listings,
    organisation,
    overview,
    statements,
    sync,
)
from streams.web.guards import Right
from streams.web.inputs import JSON, Input
from streams.web.uploads import FORM
from streams.web.views import Views
from trainrec_state.events import Event
from trainrec_state.messages import LearningPath, NextTrainings
from trainrec_state.reports.audiences import FoundTraits, Reach
from trainrec_state.reports.impact import Impact
from trainrec_state.reports.impact.experiments import ExperimentResults
from trainrec_state.reports.impact.responses import Responses
from trainrec_state.reports.learners import History, LearnerReport, WhatIf
from trainrec_state.reports.obligations import ComplianceTotals, Unmet
from trainrec_state.reports.organisation import FoundFlows, Overview
from trainrec_state.reports.people import FoundLearners
from trainrec_state.reports.projects import ProjectReport, TeamSkills
from trainrec_state.reports.prospects import Prospects
from trainrec_state.reports.rules import RuleReports
from trainrec_state.reports.searching import Found, FoundProjects, FoundTrainings
from trainrec_state.reports.skills import Skills
from trainrec_state.reports.trainings import TrainingReport


@dataclass(frozen=True)
class Operation:
    """`returns` is the type of the JSON reply; `str` for plain text; None for no content."""

    method: str
    path: str
    handler: Callable[[Views, web.Request], Awaitable[web.Response]]
    returns: object = None
    query: type[Input] | None = None
    body: Mapping[str, object] = field(default_factory=dict)
    needs_token: bool = True
    takes_events: bool = False

    @property
    def right(self) -> Right:
        return "send" if self.takes_events else "read" if self.method == "GET" else "manage"


_LEARNER = "/api/learners/{learner_id}"
_PROJECT = "/api/projects/{project_id}"
_LETTERS = "/api/dead-letters"
_LETTER = _LETTERS + "/{letter_id}"
_STATEMENT = dict[str, Any]

OPERATIONS = (
    Operation(
        "POST",
        "/api/events",
        events.post_events,
        events.Receipt,
        body={JSON: Event | list[Event]} | dict.fromkeys(events.LINE_TYPES, str),
        takes_events=True,
    ),
    Operation("GET", _LEARNER, learners.get_learner, LearnerReport),
    # No form on another site can send a PUT.
    Operation("PUT", "/api/sync", sync.put_sync, SyncReport, sync.SyncQuery, {FORM: sync.SyncForm}),
    Operation(
        "PUT",
        "/api/sync/changes",
        sync.put_changes,
        SyncReport,
        sync.SourceQuery,
        {FORM: sync.SyncForm},
    ),
    Operation("GET", "/api/sync", sync.get_sync, sync.SyncState),
    Operation("DELETE", _LEARNER, events.erase_learner),
    Operation(
        "GET",
        f"{_LEARNER}/next-trainings",
        learners.get_next_trainings,
        NextTrainings,
        learners.ShownListQuery,
    ),
    Operation("GET", f"{_LEARNER}/path", learners.get_path, LearningPath, learners.ShowingQuery),
    Operation("GET", f"{_LEARNER}/skills", learners.get_skills, Skills),
    Operation(
        "GET", f"{_LEARNER}/skills/history", learners.get_skill_history, learners.SkillsOverTime
    ),
    Operation("GET", f"{_LEARNER}/history", learners.get_history, History, learners.HistoryQuery),
    Operation("GET", f"{_LEARNER}/what-if", learners.get_what_if, WhatIf, learners.MoveQuery),
    Operation(
        "POST", f"{_LEARNER}/dismissals", events.dismiss_training, body={JSON: events.Dismissal}
    ),
    Operation("PUT", f"{_LEARNER}/goal", events.set_goal, body={JSON: events.NewGoal}),
    Operation("GET", _PROJECT, organisation.get_project, ProjectReport),
    Operation("GET", f"{_PROJECT}/skills", organisation.get_team_skills, TeamSkills),
    Operation("GET", "/api/trainings/{training_id}", organisation.get_training, TrainingReport),
    Operation(
        "GET",
        "/api/trainings/{training_id}/audience",
        listings.list_prospects,
        Prospects,
        listings.ProspectsQuery,
    ),
    Operation("GET", "/api/learners", listings.list_learners, FoundLearners, listings.PeopleQuery),
    Operation("GET", "/api/trainings", listings.list_trainings, FoundTrainings, listings.FindQuery),
    Operation("GET", "/api/projects", listings.list_projects, FoundProjects, listings.FindQuery),
    Operation("GET", "/api/compliance", listings.get_compliance, Unmet, listings.UnmetQuery),
    Operation(
        "GET",
        "/api/compliance/totals",
        listings.get_compliance_totals,
        ComplianceTotals,
        listings.TotalsQuery,
    ),
    Operation("GET", "/api/impact", impact.get_impact, Impact),
    Operation("GET", "/api/impact/experiments", impact.get_experiments, ExperimentResults),
    Operation("GET", "/api/impact/responses", impact.get_responses, Responses),
    Operation("GET", "/api/rules", listings.list_rules, RuleReports, listings.TrainingQuery),
    Operation("GET", "/api/reach", listings.get_reach, Reach, listings.ReachQuery),
    Operation("GET", "/api/traits", listings.list_traits, FoundTraits, listings.FindQuery),
    Operation("GET", "/api/flows", listings.list_flows, FoundFlows, listings.PageQuery),
    Operation("GET", "/api/search", listings.search, Found, listings.SearchQuery),
    Operation("GET", "/api/status", health.get_status, health.Status),
    Operation("GET", "/api/overview", organisation.get_overview, Overview),
    Operation("GET", "/api/access", access.get_access, access.Access),
    Operation("GET", "/api/attention", attention.get_attention, attention.Attention),
    Operation(
        "GET", _LETTERS, attention.list_dead_letters, attention.HeldLetters, attention.LettersQuery
    ),
    Operation("DELETE", _LETTERS, attention.drop_dead_letters),
    Operation(
        "POST", _LETTER, attention.resend_dead_letter, events.Receipt, body={JSON: attention.Mended}
    ),
    Operation("DELETE", _LETTER, attention.drop_dead_letter),
    Operation("GET", "/api/activity", overview.get_activity, overview.LiveActivity),
    Operation(
        "POST",
        "/xapi/statements",
        statements.post_statements,
        list[str],
        body={JSON: _STATEMENT | list[_STATEMENT], statements.WITH_ATTACHMENTS: str},
        takes_events=True,
    ),
    Operation(
        "PUT",
        "/xapi/statements",
        statements.put_statement,
        query=statements.StatementQuery,
        body={JSON: _STATEMENT, statements.WITH_ATTACHMENTS: str},
        takes_events=True,
    ),
    Operation("GET", "/xapi/about", statements.get_about, statements.About, needs_token=False),
    Operation("GET", "/healthz", health.get_liveness, health.Health, needs_token=False),
    Operation("GET", "/readyz", health.get_readiness, health.Readiness, needs_token=False),
    Operation("GET", "/metrics", health.get_metrics, str),
)
