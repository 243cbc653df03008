"""Bringing an older state up to date, by folding its facts again into a new one.

That serves any change to how facts are spelled or summed. The new state is built aside, so a
migration that is killed has changed nothing.
"""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain, repeat
from pathlib import Path

import msgspec
from more_itertools import chunked

from trainrec_state.facts.fact import Fact, learner_key
from trainrec_state.facts.journal_format import Record, from_record
from trainrec_state.facts.learner import STEP, Learner
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.facts.triggers import Trigger
from trainrec_state.messages import LEARNER_TOPICS
from trainrec_state.store import metadata as m
from trainrec_state.store.arrivals import Origin
from trainrec_state.store.chunks import joined, scan_chunks, subject_of
from trainrec_state.store.database import (
    APPLIED_ROWS,
    CATALOG,
    DORMANT,
    FACTS,
    FORMAT_VERSION,
    LETTERS,
    MISSPELLED,
    PENDING,
    RETRACTED,
    SHOWN_REASONS,
    Database,
)
from trainrec_state.store.fold import fold
from trainrec_state.store.pending import LOCAL
from trainrec_state.store.sent import last_sent, read_message, record_sent, scan_sent
from trainrec_state.store.state import State, erasure_markers, retraction_markers

log = logging.getLogger(__name__)
# A state whose records have other fields than these is rebuilt, whatever its format.
_LAYOUT = (*Fact.__struct_fields__, *Learner.__struct_fields__, *(STEP.names or ()))
_RECORDS_AT_ONCE = 10_000


def open_current(folder: Path, *, read_only: bool = False) -> Database:
    """A writer migrates the folder. A reader leaves it alone, and reads a migrated copy."""
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(Database(folder, read_only=read_only)))
        if database.get(m.FORMAT) is None and not read_only:
            database.set(m.FORMAT.to(FORMAT_VERSION), m.LAYOUT.to(_LAYOUT), sync=True)
        if database.get(m.FORMAT) is None or database.get(m.LAYOUT) == _LAYOUT:
            on_failure.pop_all()
        elif not read_only:
            with database.replacement() as aside:
                _rebuild(database, aside)
            on_failure.pop_all()
        else:
            log.warning(
                "%s is from an earlier release, so reading it takes a temporary copy; once its "
                "writer is upgraded or stopped, run `trainrec state migrate --state %s`",
                *(folder, folder),
            )
            scratch = tempfile.TemporaryDirectory(prefix="trainrec-migrated-")
            _rebuild(database, Path(scratch.name))
            return Database(Path(scratch.name), read_only=True, on_close=scratch.cleanup)
        return database


def _rebuild(old: Database, folder: Path) -> None:
    with closing(Database(folder)) as new:
        new.set(m.KEYPHRASES.to(old.get(m.KEYPHRASES)))
        state = State(new)
        for judged in chunked(_facts(old), _RECORDS_AT_ONCE):
            verdicts = {place: hit for place, (_, hit) in enumerate(judged) if hit is not None}
            origin = Origin([(LOCAL, 0)] * len(judged), {}, verdicts=verdicts)
            with new.batch() as batch:
                fold(state, batch, [fact for fact, _ in judged], origin)
        state.shorten_logs(1.2)
        kept = (m.PREFIX + key.name for key in m.ALL if key is not m.TABLES)
        new.set(*((key, value) for key in kept for value in old.get_many([key]) if value))
        _copy_sent(old, new)
        for prefix in (
            APPLIED_ROWS,
            RETRACTED,
            PENDING,
            DORMANT,
            LETTERS,
            SHOWN_REASONS,
            MISSPELLED,
        ):
            for records in chunked(old.scan(prefix), _RECORDS_AT_ONCE):
                new.set(*records)
        # The pass sets each learner's timers.
        review = m.Review(_unanswered_change(old), cursor=b"")
        new.set(m.REVIEW.to(review), m.FORMAT.to(FORMAT_VERSION), m.LAYOUT.to(_LAYOUT))
        new.flush()


def _copy_sent(old: Database, new: Database) -> None:
    """Files can go on under a learner's new spelling. A topic must have the old key withdrawn."""
    follows_kafka = old.get(m.JOURNAL_ID) is not None
    for topic in LEARNER_TOPICS:
        respelled: dict[str, tuple[int, bytes]] = {}
        for records in chunked(scan_sent(old, topic), _RECORDS_AT_ONCE):
            with new.batch() as batch:
                for _, value in records:
                    last = read_message(value)
                    own = canonical_learner(last.learner_id)
                    if own == last.learner_id or follows_kafka:
                        record_sent(batch, topic, last.learner_id, value)
                    else:
                        value = msgspec.json.encode(
                            msgspec.json.decode(value) | {"learner_id": own}
                        )
                        respelled[own] = max(respelled.get(own, (0, b"")), (last.sequence, value))
        with new.batch() as batch:
            for own, (sequence, value) in respelled.items():
                (held,) = last_sent(new, topic, [learner_key(own)])
                if held is None or held.sequence < sequence:
                    record_sent(batch, topic, own, value)


def _facts(old: Database) -> Iterator[tuple[Fact, bool | None]]:
    """Each with its verdict, if it has one."""
    yield from zip(chain(erasure_markers(old), retraction_markers(old)), repeat(None))
    decode = msgspec.msgpack.decode
    if old.get(m.FORMAT) == 1:
        catalog = (decode(value, type=Record) for _, value in old.scan(CATALOG))
        own = (one for _, value in old.scan(FACTS) for one in decode(value, type=list[Record]))
        yield from zip(map(from_record, chain(catalog, own)), repeat(None))
        return
    for _, value in old.scan(CATALOG):
        yield from zip(decode(value, type=list[Fact]), repeat(None))
    for stored in (joined(chunks) for _, chunks in scan_chunks(old)):
        yield from ((fact, stored.verdicts.get(subject_of(fact))) for fact in stored.facts)


def _unanswered_change(old: Database) -> int:
    """The time of a change of rules that learners have yet to hear of, or 0."""
    if old.get(m.FORMAT) != 1:
        review = old.get(m.REVIEW)
        return 0 if review.cursor is None else review.changed_at
    times = [old.get(m.Key(name, int, 0)) for name in (b"review_at", b"review_owed")]
    for _, value in old.scan(PENDING):
        triggers = msgspec.msgpack.decode(value, type=list[Trigger])
        times += [one.at for one in triggers if not one.learner_id and not one.erased]
    return max(times)
