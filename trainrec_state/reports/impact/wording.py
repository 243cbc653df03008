"""An arm's result in one plain sentence."""

from trainrec_state.events import NO_METHOD
from trainrec_state.reports.impact.results import ArmResult

# A lift below this share of the control's completions is not worth telling from none.
SMALL_LIFT = 0.1


def sentence(arm: ArmResult, control: ArmResult, sought: float, assigned: int) -> str:
    """`sought` is the relative lift that `learners_needed` and `weeks_needed` would show."""
    own, other = _name(arm.method), _name(control.method)
    opening = "Too early to tell" if arm.verdict == "too_early" else "It ended too early to tell"
    if arm.lift is None or arm.low is None or arm.high is None:
        return f"{opening}: the arm with {other if arm.learners else own} has no learners."
    if arm.verdict in ("more", "fewer"):
        least, most = sorted((abs(arm.low), abs(arm.high)))
        base = control.completions_per_learner
        share = f" ({abs(arm.lift) / base:.0%})" if base else ""
        return (
            f"Learners with {own} completed {_figure(abs(arm.lift))} {arm.verdict} courses each"
            f"{share} than those with {other}; the 95% interval is {_figure(least)} to "
            f"{_figure(most)}."
        )
    between = f"between {_figure(arm.low, '+')} and {_figure(arm.high, '+')} courses a learner"
    if arm.verdict == "alike":
        return f"No difference of {SMALL_LIFT:.0%} or more: {own} against {other} is {between}."
    if arm.learners_needed is None:
        return f"{opening}: too few learners have completed anything to say how many it would take."
    return (
        f"{opening}: {own} against {other} is {between}, and showing a difference of "
        f"{sought:.0%} would take {_needs(arm.learners_needed, arm.weeks_needed, assigned)}."
    )


def _needs(learners: int, weeks: int | None, assigned: int) -> str:
    people = f"about {int(float(f'{learners:.2g}')):,} learners"
    if weeks is None:
        return f"{people}, since more weeks alone will not do"
    longer = f"about {weeks} more week{'s' * (weeks > 1)}"
    return f"{longer}, or {people}" if learners > assigned else longer


def _name(method: str) -> str:
    return "only required training" if method == NO_METHOD else method


def _figure(value: float, sign: str = "") -> str:
    return f"{value:{sign}.2f}" if abs(value) >= 0.1 else f"{value:{sign}.3f}"
