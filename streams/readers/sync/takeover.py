"""Finds what `trainrec run` loaded from earlier copies of the files, which bears no source.

A row that is still in the file shows which fact is its own. One that has gone shows nothing, so
its fact is adopted only while most of the file is new to the source and held without one.
"""

from collections.abc import Callable, Iterator, Sequence

from more_itertools import split_when

from streams.readers.sync import allocations, learning, people
from streams.readers.sync.claims import RowClaim, move
from streams.readers.sync.ledger import Ledger
from streams.readers.xapi.statements import UUID
from trainrec_state.facts.details import ProfileUpsert
from trainrec_state.facts.fact import NEVER, Fact, Kind

# Gives each learner with their rows of one table.
Compared = Callable[[], Iterator[tuple[Ledger, Sequence[RowClaim]]]]

# A table's rows are stamped a microsecond apart, and a rejected row leaves a gap.
_MAX_STAMP_GAP = 50
_IS_OF_TABLE: dict[str, Callable[[Fact], bool]] = {
    "completions": lambda fact: fact.kind in learning.KINDS["completions"],
    "allocations": allocations.is_allocation,
    "people": lambda fact: fact.kind is Kind.PROFILE and not fact.read(ProfileUpsert).fallback,
}


def was_imported(table: str, compared: Compared, rows_elsewhere: int) -> bool:
    if table not in _IS_OF_TABLE:
        return False
    listed = own = rows_elsewhere
    matched, is_exact = 0, table == "people"
    for ledger, rows in compared():
        listed += sum(bool(row.facts) for row in rows)
        own += len(ledger.own[table])
        if not ledger.own[table] and (imported := _candidates(ledger, table, rows)):
            subjects = {fact.object_id for fact in imported}
            matched += sum(row.subject_id in subjects or table == "people" for row in rows)
            dated = {(row.subject_id, row.at) for row in rows}
            is_exact = is_exact or any((fact.object_id, fact.at) in dated for fact in imported)
    return is_exact and matched > max(listed / 2, own)


def take_over(table: str, compared: Compared) -> int:
    """Adopt the facts whose rows have changed or gone. Returns how many others were left."""
    if table == "people":
        _take_over_people(compared)
        return 0
    subjects, latest, has_row_ids = set[str](), -NEVER, False
    for row in (row for _, rows in compared() for row in rows):
        subjects.add(row.subject_id)
        latest, has_row_ids = max(latest, row.at), has_row_ids or bool(row.row_id)
    content = move if table == "allocations" else learning.content
    left = 0
    for ledger, rows in compared():
        named = {row.subject_id for row in rows}
        row_ids = {row.row_id for row in rows if row.row_id}
        listed = {content(fact) for row in rows for fact in row.facts}
        listed.update(map(content, ledger.own[table]))
        for fact in reversed(_candidates(ledger, table, rows, has_row_ids=has_row_ids)):
            if content(fact) in listed or fact.event_id in row_ids:
                continue
            is_within = fact.object_id in subjects and (fact.at <= latest or fact.undated)
            is_replaced = table == "allocations" and any(row.at == fact.at for row in rows)
            if fact.object_id in named or is_within or is_replaced:
                learning.adopt(ledger, table, fact)
                listed.add(content(fact))
            else:
                left += 1
    return left


def rows_of_same_files(stamps: Sequence[tuple[int, bool]]) -> Iterator[int]:
    """Given each record's stamp and whether it is listed tonight, the places of those that are
    not, but were stamped in one run with mostly such as are."""
    in_order = sorted(range(len(stamps)), key=stamps.__getitem__)

    def are_apart(one: int, following: int) -> bool:
        return not 0 < stamps[following][0] - stamps[one][0] <= _MAX_STAMP_GAP

    for run in split_when(in_order, are_apart):
        gone = [place for place in run if not stamps[place][1]]
        yield from gone if 2 * len(gone) <= len(run) else ()


def _take_over_people(compared: Compared) -> None:
    found = [
        (ledger, fact.at, bool(rows))
        for ledger, rows in compared()
        for fact in _candidates(ledger, "people", rows)
    ]
    for place in rows_of_same_files([one[1:] for one in found]):
        ledger = found[place][0]
        if not ledger.own["people"] and people.employment(ledger.so_far(ledger.unmarked)).is_active:
            people.adopt_person(ledger)


def _candidates(
    ledger: Ledger, table: str, rows: Sequence[RowClaim], *, has_row_ids: bool = False
) -> list[Fact]:
    def could_be_a_rows(event_id: str) -> bool:
        if not event_id or any(row.row_id == event_id for row in rows):
            return True
        return has_row_ids and not UUID.fullmatch(event_id)

    is_of_table = _IS_OF_TABLE[table]
    return [one for one in ledger.unmarked if is_of_table(one) and could_be_a_rows(one.event_id)]
