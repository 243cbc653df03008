"""Answers to a learning team's questions. Nothing here changes the state."""

from collections.abc import Mapping

from trainrec_state.facts.catalog import Catalog
from trainrec_state.reports import impact as effects
from trainrec_state.reports import (
    learners,
    obligations,
    organisation,
    projects,
    searching,
    trainings,
)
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
    problems = obligations.problems
    impact = effects.impact
    experiments = effects.experiment_results
    responses = effects.response_counts
    overview = organisation.overview
    search = searching.search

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
