"""People: a row is compared with what its source last said, so others' changes are left alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from streams.readers.sync.claims import RowClaim, Scope, move
from streams.readers.sync.ledger import Ledger
from streams.readers.sync.report import Action
from trainrec_state.facts.details import Move, ProfileUpsert
from trainrec_state.facts.fact import Fact, Kind, as_details
from trainrec_state.facts.profile import upserted

TABLE = "people"
_PROFILE, _JOINED, _DEACTIVATED = Kind.PROFILE, Kind.JOINED, Kind.DEACTIVATED


@dataclass
class Employment:
    """What some of a learner's facts say of them."""

    is_listed: bool = False
    is_active: bool = True
    project_id: str = ""
    role: str = ""
    profile: dict[str, str] = field(default_factory=dict)


def employment(facts: Iterable[Fact]) -> Employment:
    said = Employment()
    for fact in facts:
        if fact.kind is _PROFILE and not (upsert := fact.read(ProfileUpsert)).fallback:
            said.is_listed, said.profile = True, upserted(said.profile, upsert)
            said.is_active |= upsert.active
        elif fact.kind is _JOINED:
            said.is_active = True
            if (joining := fact.read(Move)).primary:
                said.project_id, said.role = fact.object_id, joining.role
        elif fact.kind is _DEACTIVATED:
            said.is_active, said.project_id, said.role = False, "", ""
        elif fact.kind is Kind.LEFT and fact.object_id in (said.project_id, ""):
            said.project_id = said.role = ""
    return said


def own_employment(ledger: Ledger) -> Employment:
    # An allocation's start brings a leaver back too.
    starts = [fact for fact in ledger.own["allocations"] if fact.kind is _JOINED]
    return employment(ledger.so_far([*ledger.own[TABLE], *starts]))


def adopt_person(ledger: Ledger) -> None:
    ledger.add(TABLE, Fact(0, _PROFILE, "", details=as_details({"fields": []})))


def reconcile_person(ledger: Ledger, rows: Sequence[RowClaim], scope: Scope) -> None:
    before = own_employment(ledger)
    ledger.held[TABLE] = int(before.is_listed and before.is_active)
    if any(row.is_doubtful for row in rows):
        return
    sent, action = len(ledger.events), None
    if rows:
        _follow_dates(ledger, rows[-1])
        _follow_row(ledger, rows[-1], scope)
        action = _action(ledger, before)
    elif before.is_listed:
        known_by = (before.profile.get(name, "") for name in ("email", "name"))
        if any(map(scope.doubts_about, known_by)):
            ledger.is_provisional = True
            return
        _let_go(ledger, before)
        action = "removed" if before.is_active else "corrected"
    if action and len(ledger.events) > sent:
        ledger.note(TABLE, action)


def reconcile_mentions(ledger: Ledger, table: str, rows: Sequence[RowClaim]) -> None:
    """The name and address that a report gives in passing."""

    def mentioned(facts: Iterable[Fact], held: dict[str, str]) -> dict[str, str]:
        for fact in facts:
            if fact.kind is _PROFILE and (upsert := fact.read(ProfileUpsert)).fallback:
                held = upserted(held, upsert)
        return held

    if given := [fact for row in rows for fact in row.facts if fact.kind is _PROFILE]:
        held = mentioned(ledger.own[table], {}) or mentioned(ledger.unmarked, {})
        for fact in given if mentioned(given, held) != held else ():
            ledger.add(table, fact)


def _follow_dates(ledger: Ledger, row: RowClaim) -> None:
    """A start or a leaving that is yet to come follows the row. The past is only added to."""
    dated = [fact for fact in row.facts if not fact.undated and fact.kind is not _PROFILE]
    for fact in list(filter(ledger.is_planned, ledger.own[TABLE])):
        if move(fact) not in map(move, dated):
            ledger.retract(TABLE, fact)
    for fact in dated:
        if move(fact) in map(move, ledger.own[TABLE]):
            continue
        if fact.kind is _JOINED and not ledger.is_planned(fact):
            # Tonight's department need not be the one that they were hired into.
            past = ledger.so_far(ledger.own[TABLE])
            if any(one.kind is _JOINED and one.at >= fact.at for one in past) or any(
                one.kind is _JOINED and one.at == fact.at for one in ledger.unmarked
            ):
                continue
        ledger.add(TABLE, fact)


def _follow_row(ledger: Ledger, row: RowClaim, scope: Scope) -> None:
    said = own_employment(ledger)
    start = next((fact for fact in row.facts if fact.kind is _JOINED and fact.undated), None)
    if row.has_left:
        if said.is_active or (ledger.stored and not said.is_listed):
            ledger.add_as_of_now(TABLE, _DEACTIVATED)
    elif start:
        if (said.project_id, said.role) != (start.object_id, start.read(Move).role):
            if not said.is_listed:
                _end_earlier_import(ledger, row, start)
            ledger.add(TABLE, start)
    elif said.project_id and scope.has_projects and not row.has_project:
        ledger.add_as_of_now(TABLE, Kind.LEFT, said.project_id)

    profile = next(fact for fact in row.facts if fact.kind is _PROFILE)
    upsert = profile.read(ProfileUpsert)
    is_back = not row.has_left and not said.is_active
    if not row.has_left and not said.is_listed:
        is_back |= upsert.active or any(not one.is_active for one in _other_sources(ledger))
    if is_back or not said.is_listed or upserted(said.profile, upsert) != said.profile:
        details = as_details(profile.read(dict) | {"active": is_back})
        ledger.add(TABLE, Fact(0, _PROFILE, "", details=details))


def _end_earlier_import(ledger: Ledger, row: RowClaim, start: Fact) -> None:
    """Version 0.1 read an HR export as allocations, which a move does not end by itself."""
    hired_at = {fact.at for fact in row.facts if fact.kind is _JOINED}
    for fact in ledger.unmarked:
        is_hiring = fact.kind is _JOINED and fact.at in hired_at and not fact.event_id
        if is_hiring and fact.object_id != start.object_id and not fact.read(Move).primary:
            ledger.add_as_of_now(TABLE, Kind.LEFT, fact.object_id)


def _let_go(ledger: Ledger, said: Employment) -> None:
    is_kept = said.is_active and any(one.is_active for one in _other_sources(ledger))
    for fact in list(ledger.own[TABLE]):
        # With its profiles the source gives up the person, so the last to list them decides.
        if ledger.is_planned(fact) or (is_kept and fact.kind is _PROFILE):
            ledger.retract(TABLE, fact)
    if said.is_active and not is_kept:
        ledger.add_as_of_now(TABLE, _DEACTIVATED)


def _other_sources(ledger: Ledger) -> list[Employment]:
    others = (employment(ledger.so_far(facts)) for facts in ledger.foreign.values())
    return [one for one in others if one.is_listed]


def _action(ledger: Ledger, before: Employment) -> Action:
    after = own_employment(ledger)
    if not before.is_listed:
        before = employment(ledger.so_far(ledger.unmarked))
        if not before.is_listed:
            return "added"
        if before == after:
            return "adopted"
    if before.is_active == after.is_active:
        return "corrected"
    return "added" if after.is_active else "removed"
