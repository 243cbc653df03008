"""Allocations: a project's rows correct its dates, and one with no row ends as of the sync."""

from collections.abc import Iterable, Sequence

from streams.readers.sync.claims import RowClaim, Scope, move
from streams.readers.sync.ledger import Ledger
from streams.readers.sync.marks import is_adopted
from streams.readers.sync.people import own_employment
from streams.readers.sync.report import Action
from trainrec_state.facts.details import Move
from trainrec_state.facts.fact import Fact, Kind

TABLE = "allocations"
_JOINED, _LEFT = Kind.JOINED, Kind.LEFT


def is_allocation(fact: Fact) -> bool:
    return fact.kind is _LEFT or (fact.kind is _JOINED and not fact.read(Move).primary)


def reconcile_allocations(ledger: Ledger, rows: Sequence[RowClaim], scope: Scope) -> None:
    wanted = sorted({fact for row in rows for fact in row.facts if is_allocation(fact)})
    own = list(filter(is_allocation, ledger.own[TABLE]))
    ledger.held[TABLE] = sum(fact.kind is _JOINED and not fact.undated for fact in own)
    doubted = {row.subject_id for row in rows if row.is_doubtful}
    for project_id in sorted({fact.object_id for fact in (*wanted, *own)}):
        listed = [fact for fact in wanted if fact.object_id == project_id]
        sent, was_open = len(ledger.events), _is_open(ledger, _own(ledger, project_id))
        added = _add_missing(ledger, listed, project_id)
        if doubted & {project_id, ""} or any(one in (project_id, "") for one, _ in scope.doubts):
            ledger.is_provisional, undone = True, 0
        else:
            undone = _retract_unlisted(ledger, listed, project_id)
            if project_id:
                _settle(ledger, listed, project_id)
        if len(ledger.events) == sent:
            continue
        action: Action = "corrected"
        if not listed:
            action = "removed"
        elif added and not undone and any(fact.kind is _JOINED for fact in added):
            action = "added"
        elif all(map(is_adopted, ledger.events[sent:])):
            action = "adopted"
        elif not (was_open or undone) and _is_open(ledger, listed):
            action = "added"
        ledger.note(TABLE, action, project_id)


def _own(ledger: Ledger, project_id: str) -> list[Fact]:
    own = ledger.own[TABLE]
    return sorted(fact for fact in own if fact.object_id == project_id and is_allocation(fact))


def _add_missing(ledger: Ledger, listed: list[Fact], project_id: str) -> list[Fact]:
    held = set(map(move, _own(ledger, project_id)))
    imported = {move(fact) for fact in ledger.unmarked if not fact.event_id}
    missing = [fact for fact in listed if move(fact) not in held]
    for fact in missing:
        ledger.add(TABLE, fact, is_adopted=move(fact) in imported)
    return [fact for fact in missing if move(fact) not in imported]


def _retract_unlisted(ledger: Ledger, listed: list[Fact], project_id: str) -> int:
    """Many exports have only current allocations, so one that is over before these stays."""
    own, wanted = _own(ledger, project_id), set(map(move, listed))
    first_start = listed[0].at if listed else ledger.now
    ends = [fact for fact in own if fact.kind is _LEFT and fact.at <= first_start]
    wrong = [
        fact
        for fact in own
        if move(fact) not in wanted
        and not (fact.undated or is_adopted(fact))
        and (
            not project_id
            or ledger.is_planned(fact)
            or (listed and not (ends and fact <= ends[-1]))
        )
    ]
    for fact in wrong:
        ledger.retract(TABLE, fact)
    return len(wrong)


def _settle(ledger: Ledger, listed: list[Fact], project_id: str) -> None:
    """Open or close it as of now where dates alone do not, as for a leaver who is back."""
    should_be_open = _is_open(ledger, listed) and own_employment(ledger).is_active
    leavings = [fact for fact in ledger.own["people"] if fact.kind is Kind.DEACTIVATED]
    own = _own(ledger, project_id)
    if _is_open(ledger, [*own, *leavings]) == should_be_open:
        return
    dated = [fact for fact in own if not fact.undated]
    if _is_open(ledger, [*dated, *leavings]) == should_be_open:
        for fact in own:
            if fact.undated:
                ledger.retract(TABLE, fact)
    elif should_be_open:
        ledger.add_as_of_now(TABLE, _JOINED, project_id, ledger.so_far(listed)[-1].details)
    else:
        ledger.add_as_of_now(TABLE, _LEFT, project_id)


def _is_open(ledger: Ledger, moves: Iterable[Fact]) -> bool:
    past = ledger.so_far(list(moves))
    return bool(past) and past[-1].kind is _JOINED
