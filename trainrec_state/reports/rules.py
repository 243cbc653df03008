"""The department's rules, whom each reaches, and what keeps them from working."""

from datetime import datetime
from functools import partial
from typing import Literal

from pydantic import Field

from trainrec_state.audience import Audience
from trainrec_state.facts.fact import NEVER, Kind, to_datetime
from trainrec_state.messages import Message
from trainrec_state.reports.people import manager_names
from trainrec_state.reports.slices import Sliced, each
from trainrec_state.reports.sources import Sources
from trainrec_state.reports.trainings import given_time
from trainrec_state.rules.problems import catalog_problems, is_unknown
from trainrec_state.rules.terms import as_mask


class RuleTraining(Message):
    training_id: str
    title: str
    retired: bool
    unknown: bool = Field(description="Not in the catalogue and taken by nobody: likely mistyped.")


class RuleReport(Message):
    rule_id: str
    effect: str
    trainings: list[RuleTraining]
    audience: Audience
    managers: dict[str, str] = Field(description="The name for each of its `manager_id` values.")
    starts_at: datetime | None
    ends_at: datetime | None
    due_at: datetime | None
    due_days: float | None
    renew_days: float | None
    source: str | None = Field(description="The export that a sync took it from.")
    changed_at: datetime = Field(description="An event must be later than this to replace it.")
    status: Literal["planned", "in_force", "over"]
    people: int = Field(description="The active learners who are in its audience now.")


class RuleReports(Message):
    rules: list[RuleReport] = Field(description="By id. One sent with no trainings is gone.")


def all_rules(
    sources: Sources, training_id: str | None = None, now: datetime | None = None
) -> Sliced[RuleReports]:
    """With a training, those that name its course."""
    time, course = sources.time(now), training_id and sources.training_number(training_id)
    yield from sources.updated_roster(to_datetime(time))
    terms = sources.recommender.rules.terms
    ids = [one for one, own in zip(terms.ids, terms.courses, strict=True) if course in (None, *own)]
    return RuleReports(rules=(yield from each(partial(_report, sources, time), ids)))


def problems(sources: Sources) -> Sliced[list[str]]:
    if sources.roster.is_started:
        yield from sources.updated_roster()
    state, rules, roster = sources.state, sources.recommender.rules, sources.roster
    ongoing = {
        place: one
        for place, one in enumerate(rules.terms.rules)
        if not one.ends_at or one.ends_at > state.clock
    }
    unmatched = as_mask(place for place, one in ongoing.items() if not roster.reach(one.audience))
    if roster.behind:  # Whom a rule matches may be yet to be read.
        unmatched = 0
    # A few people usually match every rule, which is not worth building a roster for.
    for learner in () if roster.is_started else state.active_learners(state.clock):
        if not unmatched:
            break
        unmatched &= ~rules.terms.audiences.of(learner)
        yield None
    return catalog_problems(state, rules, unmatched)


def _report(sources: Sources, now: int, rule_id: str) -> RuleReport:
    state, catalog = sources.state, sources.state.catalog
    rule = catalog.rules[rule_id]
    audience = {key: list(values) for key, values in rule.audience.items()}
    is_over = (rule.ends_at or NEVER) <= now
    return RuleReport(
        rule_id=rule_id,
        effect=rule.effect,
        trainings=[
            RuleTraining(
                training_id=one,
                title=catalog.title(one),
                retired=catalog.training(one).retired,
                unknown=is_unknown(state, catalog.course_of(one)),
            )
            for one in rule.training_ids
        ],
        audience=audience,
        managers=manager_names(sources, audience),
        starts_at=given_time(rule.starts_at),
        ends_at=given_time(rule.ends_at),
        due_at=given_time(rule.due_at),
        due_days=rule.due_days,
        renew_days=rule.renew_days,
        source=rule.source or None,
        changed_at=to_datetime(catalog.facts_of(Kind.RULE, rule_id)[0].at),
        status="over" if is_over else "planned" if now < rule.starts_at else "in_force",
        people=sources.roster.reach(audience),
    )
