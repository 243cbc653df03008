"""The sentences that the terminal and the HTML report share."""

from streams.evaluation.next.results import Comparison, Independence, Replay, Report

_FEW_QUESTIONS = 100
_NAMED = 4


def summary(report: Report) -> str:
    return (
        f"{report.learners:,} learners, {report.completions:,} completions and "
        f"{report.trainings:,} trainings. A hit is a list of {report.list_length} that holds a "
        "training which the learner then took."
    )


def sections(report: Report) -> list[tuple[str, str, Comparison]]:
    """The comparisons to show in full, each with a heading and how it was made."""
    shown: list[tuple[str, str, Comparison]] = []
    if report.horizons:
        horizon, comparison = min(report.horizons.items())
        hidden = "training" if horizon == 1 else f"{horizon} trainings"
        method = f"{comparison.tested:,} test learners, each with their last {hidden} hidden."
        shown.append(("Held-out learners", method, comparison))
    if report.replay:
        shown.append(("Replay in time order", _replay(report.replay), report.replay))
    return shown


def verdict(comparison: Comparison) -> str:
    best, *others = comparison.methods
    text = f"Best: {best.method}, with a hit rate of {best.overall.hit_rate.value:.1%}."
    close = [other.method for other in others if other.overall.behind_best.low <= 0]
    if comparison.tested < _FEW_QUESTIONS:
        return f"{text} So few tests cannot tell methods apart with any confidence."
    if close:
        more = f" and {len(close) - _NAMED} more" if len(close) > _NAMED else ""
        return f"{text} Not clearly behind it: {', '.join(close[:_NAMED])}{more}."
    return f"{text} Every other method is clearly behind it." if others else text


def independence(test: Independence) -> str:
    if test.chi_squared is None or test.p_value is None:
        return "No χ² test: it needs project changes, and trainings in two or more groups."
    stayed, moved = (changed / (same + changed) for same, changed in test.table)
    chance = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    text = (
        f"The next training is in another group {moved:.0%} of the time after a project change, "
        f"and {stayed:.0%} otherwise: χ² = {test.chi_squared:,.1f}, {chance}"
    )
    if odds := test.odds_ratio:
        text += f", odds ratio {odds.value:.2f} ({odds.low:.2f} to {odds.high:.2f})"
    if min(map(sum, test.table)) < _FEW_QUESTIONS // 5:
        text += ". That rests on very few cases"
    return f"{text}."


def _replay(replay: Replay) -> str:
    which = "All" if replay.tested == replay.completions else f"A sample of {replay.tested:,} of"
    return (
        f"{which} {replay.completions:,} completions, each predicted before it was learned. "
        f"Other learners' events arrived in {replay.batches} batches."
    )
