"""For each live completion, whether it was on the learner's list; and the totals of that."""

from collections.abc import Iterable, Mapping

from trainrec_state.facts.fact import Fact, Kind, exact_key
from trainrec_state.facts.spelling import canonical_id
from trainrec_state.store.database import VERDICTS, Batch, Database
from trainrec_state.store.metadata import HIT_RATE, HitRate

_HIT, _MISS = b"1", b"0"


def verdict_key(key: bytes, completion: Fact) -> bytes:
    training = exact_key(canonical_id(completion.object_id))
    return VERDICTS + key + completion.at.to_bytes(8) + training


def stored_verdict(database: Database, key: bytes, completion: Fact) -> bool | None:
    (value,) = database.get_many([verdict_key(key, completion)])
    return value == _HIT if value else None


def learners_hit_rate(database: Database, key: bytes) -> HitRate:
    values = [value for _, value in database.scan(VERDICTS + key)]
    return HitRate(values.count(_HIT), len(values))


def forget_verdicts(database: Database) -> None:
    with database.batch() as batch:
        for name, _ in database.scan(VERDICTS):
            batch.delete(name)
        batch.set(HIT_RATE.to(HitRate()))


class Tally:
    """One batch's changes. A verdict counts for as long as its completion is in effect."""

    def __init__(self, database: Database, batch: Batch) -> None:
        self._database, self._batch = database, batch
        self._arrivals: dict[bytes, dict[bytes, bool]] = {}
        self._before = database.get(HIT_RATE)
        self._hits, self._completions = self._before.hits, self._before.completions

    def expect(self, key: bytes, completion: Fact, is_hit: bool) -> None:
        self._arrivals.setdefault(key, {}).setdefault(verdict_key(key, completion), is_hit)

    def expects(self, key: bytes) -> bool:
        return key in self._arrivals

    def add(self, key: bytes, in_effect: Iterable[Fact]) -> None:
        """For facts that follow all that the learner had."""
        if key in self._arrivals:
            self._settle(key, in_effect, {})

    def recount(self, key: bytes, in_effect: Iterable[Fact]) -> None:
        """For all of a learner's facts."""
        stored = dict(self._database.scan(VERDICTS + key)) if self._before.completions else {}
        if stored or key in self._arrivals:
            self._settle(key, in_effect, stored)

    def save(self) -> None:
        if (totals := HitRate(self._hits, self._completions)) != self._before:
            self._batch.set(HIT_RATE.to(totals))

    def _settle(self, key: bytes, in_effect: Iterable[Fact], stored: Mapping[bytes, bytes]) -> None:
        standing = {verdict_key(key, one) for one in in_effect if one.kind is Kind.COMPLETED}
        for name in stored.keys() - standing:
            self._batch.delete(name)
            self._hits -= stored[name] == _HIT
            self._completions -= 1
        for name, is_hit in self._arrivals.pop(key, {}).items():
            if name in standing and name not in stored:
                self._batch.put(name, _HIT if is_hit else _MISS)
                self._hits += is_hit
                self._completions += 1
