"""Answers to a learning team's questions. Nothing here changes the state."""

from collections.abc import Mapping

from trainrec_state.facts.catalog import Catalog
from trainrec_state.reports import (
    audiences,
    learners,
    obligations,
    organisation,
    people,
    projects,
    prospects,
    rules,
    searching,
    trainings,
)
from trainrec_state.reports import impact as effects
from trainrec_state.reports.slices import finish
from trainrec_state.reports.sources import Sources


class Reports(Sources):
    """`slices.finish` runs a `Sliced`."""

    learner = learners.profile
    history = learners.history
    what_if = learners.what_if
    training = trainings.training_report
    project = projects.project_report
    team_skills = projects.team_skills
    compliance = obligations.compliance
    impact = effects.impact
    experiments = effects.experiment_results
    responses = effects.response_counts
    unmet = obligations.unmet
    compliance_totals = obligations.totals
    problems = rules.problems
    rules = rules.all_rules
    overview = organisation.overview
    flows = organisation.flows
    search = searching.search
    find_learners = people.find_learners
    find_trainings = searching.find_trainings
    find_projects = searching.find_projects
    prospects = prospects.prospects
    reach = audiences.reach
    find_traits = audiences.find_traits

    @property
    def catalog(self) -> Catalog:
        return self.state.catalog

    def catalog_problems(self) -> list[str]:
        return finish(self.problems())

    def is_catalogued(self, training_id: str) -> bool:
        return training_id in self.state.catalog.versions

    def latest_time(self, learner_id: str) -> int:
        learner = self.state.learner(learner_id)
        return learner.latest.at if learner and learner.latest else 0

    def changes(self) -> int:
        return self.state.changes

    def erasures(self) -> Mapping[bytes, int]:
        return self.state.erased_until
