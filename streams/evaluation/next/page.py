"""The report as one HTML file, with no scripts and nothing to fetch."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from streams.evaluation.next import wording
from streams.evaluation.next.baselines import BASELINES
from streams.evaluation.next.results import RETURN_SLICES, SLICES, Report


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: f"{100 * share:.1f}"
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template("report.html").render(
        report=report,
        wording=wording,
        slices=SLICES,
        return_slices=RETURN_SLICES,
        baselines=BASELINES,
        axis_end=_axis_end,
    )


def _axis_end(highest: float) -> float:
    """A round end for an axis from 0 that has five equal steps."""
    return min(end for end in (0.05, 0.1, 0.25, 0.5, 0.75, 1.0) if end >= highest)
