"""The sentences that the terminal and the HTML report share."""

from streams.evaluation.next.results import Comparison, Independence, Offering, Report, Returning
from streams.evaluation.next.returns import COMPLETIONS_AHEAD, IMPORTED_SHARE

NO_RETURNS = (
    "the returning-learner test needs real dates, with learners who come back on a later day "
    f"after the first {IMPORTED_SHARE:.0%} of the completions"
)
RETURNING_KEY = (
    "List and path are the answers to a query, and sent is the last message. Ahead is the share "
    f"of the learner's next {COMPLETIONS_AHEAD} completions that were offered. Trending offers "
    "what was completed most in recent weeks."
)
_FEW_QUESTIONS = 100
_NAMED = 4


def summary(report: Report) -> str:
    return (
        f"{report.learners:,} learners, {report.completions:,} completions and "
        f"{report.trainings:,} trainings. A hit is a list of {report.list_length} that holds a "
        "training which the learner then took."
    )


def returns(test: Returning) -> str:
    return (
        f"{test.offerings[0].overall.tested:,} returns in the {test.days:,} days from {test.cut}. "
        "A return is a learner's first completion of a day, after one on an earlier day. The log "
        "was applied a day at a time, and each return was predicted at the midnight before it."
    )


def source(offering: Offering) -> str:
    is_peer = offering.method == "trending"
    return (
        offering.method if is_peer else f"{offering.method}: {offering.channel.replace('_', ' ')}"
    )


def returning_verdict(test: Returning) -> str:
    served, trending = test.offerings[0], test.offerings[-1].overall.hit_rate.value
    scores = served.overall
    text = (
        f"The list of {served.method} has a hit rate of {scores.hit_rate.value:.1%}, and "
        f"trending {trending:.1%}."
    )
    if scores.tested < _FEW_QUESTIONS:
        return f"{text} So few returns cannot tell them apart with any confidence."
    if scores.over_trending.low > 0:
        times = f", {scores.hit_rate.value / trending:.1f} times as high" if trending else ""
        return f"{text} It is clearly ahead{times}."
    is_behind = scores.over_trending.high < 0
    return f"{text} It is {'clearly behind' if is_behind else 'too close to call'}."


def held_out(report: Report) -> tuple[str, Comparison]:
    """The comparison to show in full, and how it was made."""
    horizon, comparison = min(report.horizons.items())
    hidden = "training" if horizon == 1 else f"{horizon} trainings"
    return f"{comparison.tested:,} test learners, each with their last {hidden} hidden.", comparison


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
