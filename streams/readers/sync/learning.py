"""Completions, starts and answers: each row is a fact, and a fact with no row is undone."""

from collections.abc import Iterable, Iterator, Sequence

from streams.readers.sync.claims import RowClaim, Scope
from streams.readers.sync.ledger import Ledger
from streams.readers.sync.marks import read_mark, short_row_id
from trainrec_state.facts.effect import respelled
from trainrec_state.facts.fact import Fact, Kind

KINDS = {"completions": (Kind.COMPLETED, Kind.STARTED), "answers": (Kind.ANSWERED,)}
_COMPLETED, _ANSWERED = Kind.COMPLETED, Kind.ANSWERED


def content(fact: Fact) -> tuple[object, ...]:
    """Equal for a row and the fact that it gave on any night."""
    at = 0 if fact.undated else fact.at
    if fact.kind is not _ANSWERED:
        return fact.kind, fact.object_id, at
    # Two equal answers under different ids are two.
    return fact.object_id, at, fact.value, fact.passed, fact.skills, _row_id(fact)


def wanted_by(table: str, rows: Iterable[RowClaim]) -> dict[tuple[object, ...], Fact]:
    kinds = KINDS[table]
    return {content(fact): fact for row in rows for fact in row.facts if fact.kind in kinds}


def unlisted(ledger: Ledger, table: str, rows: Sequence[RowClaim]) -> Iterator[Fact]:
    """The source's dated completions of trainings that the learner has no row for."""
    named = {row.subject_id for row in rows}
    for fact in ledger.own[table]:
        if fact.kind is _COMPLETED and not fact.undated and fact.object_id not in named:
            yield fact


def adopt(ledger: Ledger, table: str, fact: Fact) -> None:
    """Make a fact the source's. One with no id gets a twin, unless that would count again."""
    is_replaced = bool(fact.event_id) or fact.kind is _ANSWERED
    ledger.add(table, fact, is_adopted=not is_replaced)
    if is_replaced:
        ledger.retract(None, fact)


def reconcile_learning(ledger: Ledger, table: str, rows: Sequence[RowClaim], scope: Scope) -> None:
    kinds, wanted = KINDS[table], wanted_by(table, rows)
    if ledger.unmarked:
        _adopt_listed(ledger, table, rows, wanted)
    own = [fact for fact in ledger.own[table] if fact.kind in kinds]
    ledger.held[table] = len(own)
    unwanted = [fact for fact in own if wanted.pop(content(fact), None) is None]
    gone = [fact for fact in unwanted if not _stays(ledger, table, fact, rows, scope)]
    for fact in gone:
        ledger.retract(table, fact)
    replaced = [fact.object_id for fact in gone]
    for fact in wanted.values():
        ledger.add(table, fact)
        if is_correction := fact.object_id in replaced:
            replaced.remove(fact.object_id)
        ledger.note(table, "corrected" if is_correction else "added", fact.object_id)
    for subject_id in replaced:
        ledger.note(table, "removed", subject_id)
    if ledger.unmarked:
        _undo_originals(ledger, table)


def _row_id(fact: Fact) -> str:
    return mark.row_id if (mark := read_mark(fact)) else short_row_id(fact.event_id)


def _adopt_listed(
    ledger: Ledger, table: str, rows: Sequence[RowClaim], wanted: dict[tuple[object, ...], Fact]
) -> None:
    """Facts that came from these very rows by another road, such as `trainrec run`."""
    row_ids = {(row.row_id, row.subject_id) for row in rows if row.row_id}
    own = set(map(content, ledger.own[table]))
    twinned = _twinned(ledger, table)
    for fact in reversed([one for one in ledger.unmarked if one.kind in KINDS[table]]):
        key = content(fact)
        if (fact.event_id, fact.object_id) in row_ids:
            if key in own:
                ledger.retract(None, fact)
                continue
        elif fact.event_id or key in own or key in twinned or key not in wanted:
            continue
        adopt(ledger, table, fact)
        own.add(key)
        if key in wanted:
            ledger.note(table, "adopted", fact.object_id)


def _stays(ledger: Ledger, table: str, fact: Fact, rows: Sequence[RowClaim], scope: Scope) -> bool:
    about = [row for row in rows if row.subject_id in (fact.object_id, "")]
    if any(row.is_doubtful for row in about) or scope.doubts_about(fact.object_id, fact.at):
        ledger.is_provisional = True
        return True
    if fact.at >= scope.start or fact.undated or fact.kind is Kind.STARTED:
        return False
    if (row_id := _row_id(fact)) and any(short_row_id(row.row_id) == row_id for row in rows):
        return False
    # In a report of recent months, a failed retake says nothing against the pass before it.
    if any(row.subject_id for row in about) and not (scope.is_rolling or fact.kind is _ANSWERED):
        return False
    ledger.stayed_until[table] = max(fact.at, ledger.stayed_until.get(table, 0))
    return True


def _twinned(ledger: Ledger, table: str) -> set[tuple[object, ...]]:
    """All that the source has ever adopted, whether or not it has undone it since."""
    return {
        content(respelled(fact))
        for fact in (*ledger.stored, *ledger.events)
        if (mark := read_mark(fact))
        and (mark.source, mark.table, mark.is_adopted) == (ledger.source, table, True)
    }


def _undo_originals(ledger: Ledger, table: str) -> None:
    """A fact that came with no id goes when its twin does."""
    disowned = _twinned(ledger, table).difference(map(content, ledger.own[table]))
    for fact in [one for one in ledger.unmarked if not one.event_id and content(one) in disowned]:
        ledger.retract(None, fact)
