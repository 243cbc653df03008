"""Compares every learner who is held or listed, reading the rows of as few as it can."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import msgspec

from streams.readers.sync import additions, learning
from streams.readers.sync.agreements import Agreement, Agreements
from streams.readers.sync.claims import Claims, PackedClaims, RowClaim, unpack_claims
from streams.readers.sync.exports import Exports
from streams.readers.sync.learners import outliving_erasure, reconcile
from streams.readers.sync.ledger import Ledger
from streams.readers.sync.marks import PREFIX
from streams.readers.sync.report import Tally
from streams.readers.sync.takeover import Compared, take_over, was_imported
from trainrec_state.facts.fact import DAY, NEVER, Fact
from trainrec_state.reports.holdings import EncodedFacts, Holdings


class LearnerEvents(NamedTuple):
    learner_id: str
    size: int
    encoded: bytes

    def facts(self) -> list[Fact]:
        return msgspec.msgpack.decode(self.encoded, type=list[Fact])


class LearnerComparison:
    def __init__(self, exports: Exports, state: Path, source: str, now: int) -> None:
        self._exports, self._source, self._now = exports, source, now
        self._reading = exports.reading()
        name = source, sorted(exports.scopes)
        self._cache = Agreements(state, name, self._reading, exports.known)
        self.erased = self.unclaimed = 0
        self._digests: dict[bytes, bytes] = {}
        self._agreed: dict[bytes, Agreement] = {}
        self._compared: dict[bytes, tuple[Ledger, PackedClaims]] = {}
        self._changed: dict[bytes, PackedClaims] = {}

    def differences(self, holdings: Holdings, tally: Tally) -> list[LearnerEvents]:
        """Each changed learner's events."""
        exports = self._exports
        self._read(holdings, self._look_up(holdings))
        self._read(holdings, _encoded(holdings, self._at_the_start()))
        elsewhere = {
            table: sum(one.held.get(table, 0) for one in self._agreed.values())
            for table in exports.scopes
        }
        imported = [
            table
            for table in exports.scopes
            if any(ledger.unmarked for ledger, _ in self._compared.values())
            and was_imported(table, self._of_table(table), elsewhere[table])
        ]
        if imported:
            self._read(holdings, _encoded(holdings, self._agreed))
        else:
            tally.held.update(elsewhere)
        self.unclaimed = sum(take_over(table, self._of_table(table)) for table in imported)
        if scope := exports.scopes.get("completions"):
            scope.is_rolling = any(one.shows_rolling for one in self._agreed.values()) or any(
                self._shows_rolling(ledger, _claims(ledger, packed))
                for ledger, packed in self._compared.values()
                if ledger.stored
            )
        # Only the first sync can take over, so if it is killed that part must be done.
        in_order = sorted(self._compared, key=lambda key: not self._compared[key][0].events)
        events = []
        for key in in_order:
            ledger, packed = self._compared.pop(key)
            self._reconcile(key, ledger, _claims(ledger, packed))
            tally.held.update(ledger.held)
            tally.add(ledger.changes)
            if ledger.events:
                self._changed[key] = packed
                encoded = msgspec.msgpack.encode(ledger.events)
                events.append(LearnerEvents(ledger.learner_id, len(ledger.events), encoded))
        return events

    def remember(self, holdings: Holdings) -> None:
        """Compare those who differed with the state as it is by now, and save who agrees."""
        if self._exports.reading() != self._reading:
            return  # A row far down the file needed the order of its dates settled.
        retracted = _retracted_marks(holdings)
        for key in sorted(self._changed):
            encoded = holdings.encoded(key)
            self._digests[key] = self._digest(holdings, key, encoded, retracted)
            ledger = self._ledger(holdings, key, encoded)
            self._reconcile(key, ledger, _claims(ledger, self._changed.pop(key)))
        agreements = {self._digests[key]: agreed for key, agreed in self._agreed.items()}
        self._cache.save(agreements, self._exports.looked_up)

    def _look_up(self, holdings: Holdings) -> dict[bytes, EncodedFacts]:
        """Returns the learners who must be compared."""
        exports, retracted = self._exports, _retracted_marks(holdings)
        today, unknown = self._now // DAY, {}
        for key, encoded in holdings.all_encoded():
            digest = self._digests[key] = self._digest(holdings, key, encoded, retracted)
            if (agreed := self._cache.get(digest)) and today < agreed.good_until_day:
                self._agreed[key] = agreed
            else:
                unknown[key] = encoded
        exports.read_strays(self._digests)
        unknown |= _encoded(holdings, exports.claims)
        return unknown | {key: [] for key in exports.learner_ids if key not in self._digests}

    def _digest(
        self, holdings: Holdings, key: bytes, facts: EncodedFacts, retracted: bytes
    ) -> bytes:
        text = self._exports.text(key)
        return self._cache.digest(text, facts, holdings.erased_until.get(key), retracted)

    def _at_the_start(self) -> list[bytes]:
        """Those who may have a table's earliest row, or a fact that is no longer older than it."""
        agreed, found = self._agreed, set[bytes]()
        is_rolling = any(one.shows_rolling for one in agreed.values())
        for table in self._exports.scopes.keys() & learning.KINDS:
            days = (one.first_day.get(table, NEVER) for one in agreed.values())
            start = min([self._exports.scopes[table].start // DAY, *days])
            may_go = start if is_rolling or table != "completions" else 0
            found.update(
                key
                for key, one in agreed.items()
                if one.first_day.get(table) == start or one.stayed_day.get(table, -1) >= may_go
            )
        return sorted(found)

    def _read(self, holdings: Holdings, learners: Mapping[bytes, EncodedFacts]) -> None:
        self._exports.read(learners)
        for key, encoded in learners.items():
            self._agreed.pop(key, None)
            ledger, listed = self._ledger(holdings, key, encoded), self._exports.claims.pop(key, [])
            self._compared[key] = ledger, listed
            self.erased += bool(listed and ledger.erased_until) and not _claims(ledger, listed)

    def _ledger(self, holdings: Holdings, key: bytes, encoded: EncodedFacts) -> Ledger:
        learner_id = self._exports.learner_ids.get(key, "")
        return Ledger(learner_id, holdings.decoded(key, encoded), self._source, self._now)

    def _of_table(self, table: str) -> Compared:
        def rows() -> Iterator[tuple[Ledger, Sequence[RowClaim]]]:
            for ledger, packed in self._compared.values():
                yield ledger, _claims(ledger, packed).get(table, ())

        return rows

    def _shows_rolling(self, ledger: Ledger, claims: Claims) -> bool:
        if (scope := self._exports.scopes.get(table := "completions")) is None:
            return False
        unlisted = learning.unlisted(ledger, table, claims.get(table, ()))
        return any(fact.at < scope.start for fact in unlisted)

    def _reconcile(self, key: bytes, ledger: Ledger, claims: Claims) -> None:
        reconcile(ledger, claims, self._exports.scopes)
        # Nothing at all is kept of someone who has been erased.
        if ledger.events or ledger.is_provisional or ledger.erased_until or not ledger.stored:
            return
        if claims and not any(ledger.held.values()) and additions.TABLE not in claims:
            return  # If all rows are like these, the report must say why they give nothing.
        planned = (one.at for own in ledger.own.values() for one in own if ledger.is_planned(one))
        good_until = min([self._exports.good_until.get(key, NEVER), *planned])
        if good_until > self._now:
            self._agreed[key] = Agreement(
                ledger.held,
                {
                    table: min(dates) // DAY
                    for table in claims.keys() & learning.KINDS
                    if (dates := [row.at for row in claims[table] if row.at > 0])
                },
                {table: at // DAY for table, at in ledger.stayed_until.items()},
                bool(ledger.stayed_until) and self._shows_rolling(ledger, claims),
                good_until // DAY,
            )


def _claims(ledger: Ledger, packed: PackedClaims) -> Claims:
    return outliving_erasure(ledger, unpack_claims(packed))


def _encoded(holdings: Holdings, keys: Iterable[bytes]) -> dict[bytes, EncodedFacts]:
    return {key: holdings.encoded(key) for key in keys}


def _retracted_marks(holdings: Holdings) -> bytes:
    """A retraction that names no learner is not among any learner's facts."""
    marks = sorted(one for one in holdings.retracted_ids if one.startswith(PREFIX))
    return blake2b("\n".join(marks).encode(), digest_size=16).digest()
