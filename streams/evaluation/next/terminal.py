"""The report as tables in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from streams.evaluation.next import wording
from streams.evaluation.next.results import SHORT_HISTORY, Comparison, Estimate, Report, Returning
from streams.evaluation.next.returns import AWAY_DAYS, YOUNG_DAYS

_KEY = (
    "Figures are percentages; ± is half the 95% interval. Cover: the share of trainings on any "
    "list."
)
_HELD_OUT_KEY = (
    "Relaxed: a replaceable training counts as a hit. Short, Moved: the hit rate with at most "
    f"{SHORT_HISTORY} trainings so far, and just after a project change. Times are CPU time."
)
_RETURNING_KEY = (
    f"Away, Young, First: the hit rate after {AWAY_DAYS} days or more, for a training first "
    f"completed under {YOUNG_DAYS} days ago, and for a learner's first completion ever."
)
_RETURN_SLICES = {"away": "Away", "young": "Young", "first_time": "First"}
# A heading, a comparison and one of its slices.
_Column = tuple[str, Comparison, str]


def show(report: Report, console: Console) -> None:
    console.print(wording.summary(report))
    if report.returning:
        console.print("\nReturning learners", style="bold")
        console.print(wording.returns(report.returning), _returns(report.returning))
        console.print(wording.returning_verdict(report.returning), style="bold")
        console.print(wording.RETURNING_KEY, _RETURNING_KEY, style="dim")
    if report.horizons:
        _show_held_out(report, console)
    console.print("\nProject change and group change", style="bold")
    console.print(wording.independence(report.project_change))
    console.print(f"\n{_KEY}", style="dim")


def _returns(test: Returning) -> Table:
    slices = {key: own for key, own in test.offerings[0].slices.items() if key in _RETURN_SLICES}
    headings = (f"{_RETURN_SLICES[key]}\nn={own.tested:,}" for key, own in slices.items())
    table = _table("Hit rate", "Ahead", "Cover", *headings)
    for offering in test.offerings:
        scores, own = offering.overall, offering.slices
        table.add_row(
            wording.source(offering),
            _percent(scores.hit_rate),
            _percent(scores.ahead),
            f"{100 * scores.coverage.value:.0f}",
            *(_percent(own[key].hit_rate) if key in own else "" for key in slices),
        )
    return table


def _show_held_out(report: Report, console: Console) -> None:
    method, comparison = wording.held_out(report)
    console.print("\nHeld-out learners", style="bold")
    console.print(method, _scores(comparison))
    console.print(wording.verdict(comparison), style="bold")
    if slices := _slices(comparison):
        console.print("\nHit rate with a short history and after a project change", style="bold")
        console.print(_hit_rates(slices))
    if len(report.horizons) > 1:
        console.print("\nHit rate by the number of trainings hidden", style="bold")
        columns = [(str(horizon), own, "all") for horizon, own in report.horizons.items()]
        console.print(_hit_rates(columns))
    console.print(_HELD_OUT_KEY, style="dim")


def _scores(comparison: Comparison) -> Table:
    table = _table("Hit rate", "Relaxed", "NDCG", "Cover", "Fit s", "µs/list")
    for result in comparison.methods:
        scores = result.overall
        table.add_row(
            result.method,
            _percent(scores.hit_rate),
            f"{100 * scores.relaxed_hit_rate.value:.1f}",
            _percent(scores.ndcg),
            _percent(scores.coverage),
            f"{result.fit_seconds:.1f}",
            f"{result.microseconds_per_list:.0f}",
        )
    return table


def _slices(comparison: Comparison) -> list[_Column]:
    return [
        (name, comparison, key)
        for key, name in (("short_history", "Short"), ("after_project_change", "Moved"))
        if key in comparison.methods[0].slices
    ]


def _hit_rates(columns: list[_Column]) -> Table:
    table = _table(
        *(f"{name}\nn={own.methods[0].slices[key].tested:,}" for name, own, key in columns)
    )
    rows: dict[str, list[str]] = {}
    for _, comparison, key in columns:
        for result in comparison.methods:
            rows.setdefault(result.method, []).append(_percent(result.slices[key].hit_rate))
    for method, cells in rows.items():
        table.add_row(method, *cells)
    return table


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("Method", no_wrap=True)
    for heading in headings:
        table.add_column(heading, justify="right")
    return table


def _percent(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.1f}±{50 * (estimate.high - estimate.low):.1f}"
