"""Whether recommendations work: what experiments prove, and what people did with what they saw."""

from datetime import datetime

from trainrec_state.reports.impact.experiments import ExperimentResults, experiment_results
from trainrec_state.reports.impact.responses import Responses, response_counts
from trainrec_state.reports.slices import Sliced
from trainrec_state.reports.sources import Sources

__all__ = ["Impact", "experiment_results", "impact", "response_counts"]


class Impact(Responses, ExperimentResults):
    pass


def impact(sources: Sources, now: datetime | None = None) -> Sliced[Impact]:
    results = yield from experiment_results(sources, now)
    return Impact(**vars(results), **vars((yield from response_counts(sources))))
