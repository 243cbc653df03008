"""Each experiment's result, now and over time."""

from datetime import datetime
from math import ceil

from pydantic import Field

from trainrec_state.events import ARM_METHODS
from trainrec_state.facts.fact import DAY, NEVER, to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.impact.cohort import People, cohort_of, everyone
from trainrec_state.reports.impact.results import (
    ArmResult,
    ExperimentResult,
    Point,
    Status,
    Verdict,
)
from trainrec_state.reports.impact.wording import SMALL_LIFT, sentence
from trainrec_state.reports.slices import Sliced, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.experiments import Run

_MOST_POINTS = 16
# Fewer completions than this say too little of the spread to plan by.
_LEAST_COMPLETIONS = 10
# Until then, and in its first week, what an experiment needs is judged by the weeks before it.
_REHEARSED_WEEKS = 4
_WEEK = 7 * DAY


class ExperimentResults(Message):
    experiments: list[ExperimentResult] = Field(description="The latest start first.")
    methods: list[str] = Field(description="What an arm can have, the one in service first.")


def experiment_results(sources: Sources, now: datetime | None = None) -> Sliced[ExperimentResults]:
    results, runs = [], sources.recommender.rules.experiments.runs
    if runs:
        people = yield from reusable(everyone, sources.state)
        for run in reversed(runs):
            results.append((yield from result_of(run, people, sources.time(now))))
    methods = dict.fromkeys((sources.recommender.settings.method, *ARM_METHODS))
    return ExperimentResults(experiments=results, methods=list(methods))


def result_of(run: Run, people: People, now: int) -> Sliced[ExperimentResult]:
    status: Status = "planned" if now < run.start else "running" if now < run.end else "ended"
    if run.end <= run.start:
        status = "cancelled"
    if status in ("planned", "cancelled"):
        nothing = Point(
            at=to_datetime(now),
            learners=0,
            completions_per_learner=0,
            lift=None,
            low=None,
            high=None,
        )
        arms = [_arm(run, place, [nothing], status) for place in range(len(run.arms))]
        said = (
            "It never ran." if status == "cancelled" else "Too early to tell: it has not started."
        )
    else:
        arms = yield from _measure(run, people, min(now + 1, run.end), status)
        said = " ".join(arm.sentence for arm in arms[1:]) or "One arm has nothing to compare with."
    return ExperimentResult(
        experiment_id=run.id,
        status=status,
        starts_at=to_datetime(run.start),
        ends_at=None if run.end == NEVER else to_datetime(run.end),
        sentence=said,
        notes=_notes(run),
        arms=arms,
    )


def _measure(run: Run, people: People, until: int, status: Status) -> Sliced[list[ArmResult]]:
    from trainrec_state.reports.impact.measuring import Measurement  # SciPy is slow to load.

    cohort = yield from cohort_of(people, run)
    span = until - run.start
    step = DAY if span <= _MOST_POINTS * DAY else _WEEK * ceil(span / _WEEK / _MOST_POINTS)
    times = range(run.start + step, until - step // 8, step)
    for time in times:
        if time not in cohort.past:
            cohort.past[time] = Measurement(run, cohort, time).points(time)
            yield None
    measurement = Measurement(run, cohort, until)
    last = measurement.points(until - (until != run.end))
    series = list(map(list, zip(*(cohort.past[time] for time in times), last, strict=True)))
    control = _arm(run, 0, series[0], status)
    small = SMALL_LIFT * control.completions_per_learner
    arms = [control, *(_arm(run, n, series[n], status, small) for n in range(1, len(series)))]
    assigned = sum(arm.learners for arm in arms)
    rehearsal = None
    if measurement.completions < _LEAST_COMPLETIONS or span < _WEEK:
        earlier = run.moved(-_REHEARSED_WEEKS * _WEEK)
        rehearsal = Measurement(earlier, (yield from cohort_of(people, earlier)), run.start)
    for place, arm in enumerate(arms[1:], 1):
        base, sought = control.completions_per_learner, SMALL_LIFT
        if arm.verdict in ("too_early", "unsettled") and arm.lift is not None:
            if rehearsal and rehearsal.completions >= _LEAST_COMPLETIONS:
                arm.learners_needed, weeks = rehearsal.needs(place, SMALL_LIFT) or (None, None)
                arm.weeks_needed = weeks and max(weeks + _REHEARSED_WEEKS - span // _WEEK, 1)
            elif base and measurement.completions >= _LEAST_COMPLETIONS:
                sought = max(SMALL_LIFT, abs(arm.lift) / base)
                needs = measurement.needs(place, sought)
                arm.learners_needed, arm.weeks_needed = needs or (None, None)
        arm.sentence = sentence(arm, control, sought, assigned)
    return arms


def _arm(run: Run, place: int, series: list[Point], status: Status, small: float = 0) -> ArmResult:
    last = series[-1]
    verdict: Verdict = "too_early" if status in ("planned", "running") else "unsettled"
    if not place:
        verdict = "control"
    elif last.low is not None and last.high is not None:
        if last.low > 0 or last.high < 0:
            verdict = "more" if last.low > 0 else "fewer"
        elif -small < last.low and last.high < small:
            verdict = "alike"
    return ArmResult(
        **vars(last),
        experiment_id=run.id,
        method=run.arms[place].method,
        share=run.shares[place],
        verdict=verdict,
        series=series if status in ("running", "ended") else [],
    )


def _notes(run: Run) -> list[str]:
    notes = []
    if run.first_start != run.start:
        notes.append("Its arms or its start were changed as it ran, so it counts from that change.")
    if run.declared_at > run.start + DAY:
        notes.append(
            f"It was set up on {to_datetime(run.declared_at):%Y-%m-%d}, after its start. Until "
            "then the arms were served alike, so the lift is understated."
        )
    if run.ended_by:
        notes.append(f"The start of {run.ended_by} ends it, since one experiment runs at a time.")
    return notes
