"""What the rules and the calendar ask of one learner at one time."""

from collections.abc import Sequence

import msgspec

from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.showings import resting
from trainrec_state.rules.entries import RuleBasis
from trainrec_state.rules.terms import Requirement

# After this long with no sign of work, a started course is no longer something to carry on with.
STALE_AFTER = 60 * DAY


class Duty(msgspec.Struct, order=True, gc=False):
    """A required course that the learner lacks, or is about to lose. `NEVER` is no due date."""

    due_at: int
    place: int
    course: int
    basis: RuleBasis

    def as_entry(self) -> tuple[int, ...]:
        return self.course, self.basis, self.due_at // DAY, 1, 0, self.due_at % NEVER


class Obligations(msgspec.Struct, gc=False):
    duties: Sequence[Duty] = ()
    promoted: Sequence[int] = ()
    # The courses to carry on with and the training that was started, the latest first.
    under_way: dict[int, str] = {}
    # When each completion that is no longer valid ran out.
    lapsed: dict[int, int] = {}
    # The times, past and to come, at which a completion runs out or is to be renewed.
    expiries: Sequence[int] = ()
    next_change: int = NEVER
    # What was shown too often to be offered for renewal in a list.
    resting: Sequence[int] = ()


NONE = Obligations()


def obligations_of(
    learner: Learner,
    required: list[Requirement],
    promoted: list[int],
    runs_out_at: dict[int, int],
    now: int,
) -> Obligations:
    if not (required or promoted or runs_out_at or learner.started or learner.moved_at > now):
        return NONE
    duties, expiries = [], list(runs_out_at.values())
    completed = set(learner.trainings()) if required else ()
    for place, one in enumerate(required):
        if one.course not in completed:
            due_at = one.first_due(learner) if one.allowances else one.due_at
            undated = RuleBasis.MANDATORY if one.is_projects else RuleBasis.REQUIRED
            basis = undated if due_at == NEVER else RuleBasis.REQUIRED_BY
            duties.append(Duty(due_at, place, one.course, basis))
        elif due_at := runs_out_at.get(one.course, 0):
            expiries.append(due_at - one.renew_before)
            if expiries[-1] <= now:
                basis = RuleBasis.RENEW_BY if now < due_at else RuleBasis.RENEWAL
                duties.append(Duty(due_at, place, one.course, basis))
    duties.sort()
    changes, under_way = [*expiries, learner.moved_at], {}
    if learner.started:
        for at, name, course in sorted(
            ((*one, course) for course, one in learner.started.items()), reverse=True
        ):
            if at + STALE_AFTER > now:
                under_way[course] = name
                changes.append(at + STALE_AFTER)
    lapsed = {course: at for course, at in runs_out_at.items() if at <= now}
    next_change = min([at for at in changes if at > now], default=NEVER)
    tired_of = resting(learner.shown, now) if lapsed and learner.shown else ()
    return Obligations(duties, promoted, under_way, lapsed, expiries, next_change, tired_of)
