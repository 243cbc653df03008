"""Passes over the rows that earlier runs applied, and counts them as if they had been read.

A row is known by a hash of its text and of the way that its file is read. It is remembered only if
it will always give the same: no dead letter, no catalogue record, nothing that the clock dated.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import blake2b
from importlib.metadata import version
from typing import TypeVar

import msgspec
import numpy as np

from streams.readers.options import ReadOptions
from streams.readers.outcomes import Outcome, Skipped
from trainrec_state.engine import OWNER_BYTES, AppliedRows
from trainrec_state.facts.fact import learner_key

# Raise this when the same row could be read differently.
_READING = 2
_BYTES_AT_ONCE = 1 << 18
_MAX_REASONS = 1000
Row = TypeVar("Row")


class Repeats:
    """One run's rows. `events` and `skipped` are what those that it passed over gave."""

    def __init__(self, applied: AppliedRows) -> None:
        self.applied, self.notes, self.started_at = applied, applied.notes, datetime.now(UTC)
        self.codes = {gave: code for code, gave in enumerate(self.notes.gave)}
        self.events, self.skipped = 0, Counter[str]()
        self.hashes, self.owners, self.gave = array("Q"), bytearray(), array("I")
        self.times_forgotten = 0

    def save(self) -> None:
        """Call this once all that was read has been folded."""
        self.notes.gave = list(self.codes)
        self.applied.save(self.hashes, bytes(self.owners), self.gave)

    def forget(self) -> None:
        """The catalogue has changed what some row means."""
        self.applied.forget()
        self.notes.is_training, self.notes.titled = {}, {}
        self.hashes, self.owners, self.gave = array("Q"), bytearray(), array("I")
        self.times_forgotten += 1


class FileRepeats:
    """One file's share. Read it with `options`, which note what is asked of the catalogue."""

    def __init__(self, run: Repeats, options: ReadOptions) -> None:
        self._run, self._given = run, options
        self.options = replace(
            options, is_training=self._is_training, trainings_titled=self._titled
        )
        self.started_at = min(run.started_at, options.imported_at or run.started_at)
        self.events, self.skipped = 0, Counter[str]()
        self._row = self._whole = self._valid_at = 0

    def unread(
        self, rows: Iterable[Row], text_of: Callable[[Row], bytes], way: object, whole: bytes = b""
    ) -> Iterator[Row]:
        """The rows that must be read. `note` each before asking for the next.

        `whole` is a digest of the file, for the rows whose meaning depends on its others.
        """
        run, given, notes = self._run, self._given, self._run.notes
        if any(given.is_training(name) != held for name, held in notes.is_training.items()) or any(
            list(given.trainings_titled(name)) != ids for name, ids in notes.titled.items()
        ):
            run.forget()
        self._valid_at = run.times_forgotten
        salt = _hash(msgspec.msgpack.encode((version("trainrec"), _READING, way)))
        self._whole = _hash(whole) if whole else 0
        for some, digests in _hashed(rows, text_of):
            hashes = np.frombuffer(digests, "<u8") ^ np.uint64(salt)
            gave = run.applied.find(hashes)
            if whole:
                gave = np.maximum(gave, run.applied.find(hashes ^ np.uint64(self._whole)))
            passed, times_forgotten = [], run.times_forgotten
            for row, row_hash, code in zip(some, hashes.tolist(), gave.tolist(), strict=True):
                if code >= 0 and times_forgotten == run.times_forgotten:
                    passed.append(code)
                else:
                    self._row = row_hash
                    yield row
            for code, count in Counter(passed).items():
                self._count(notes.gave[code], count)

    def note(
        self, outcomes: Sequence[Outcome], learner_id: str = "", *, needs_whole: bool = False
    ) -> None:
        """Remember the last row, if it will always give these."""
        run = self._run
        gave: int | str = len(outcomes)
        if gave == 1 and type(first := outcomes[0]) is Skipped and len(run.codes) < _MAX_REASONS:
            gave = first.reason
        else:
            for outcome in outcomes:
                fields = getattr(outcome, "__dict__", {})
                owner = fields.get("learner_id")
                if not owner or fields["at"] >= self.started_at or learner_id not in ("", owner):
                    return
                learner_id = owner
        if self._valid_at == run.times_forgotten and (self._whole or not needs_whole):
            run.hashes.append(self._row ^ self._whole if needs_whole else self._row)
            run.owners += learner_key(learner_id)[:OWNER_BYTES]
            run.gave.append(run.codes.setdefault(gave, len(run.codes)))

    def _count(self, gave: int | str, rows: int) -> None:
        for counter in (self, self._run):
            if isinstance(gave, str):
                counter.skipped[gave] += rows
            else:
                counter.events += gave * rows

    def _is_training(self, name: str) -> bool:
        answer = self._given.is_training(name)
        self._run.notes.is_training.setdefault(name, answer)
        return answer

    def _titled(self, title: str) -> Sequence[str]:
        ids = list(self._given.trainings_titled(title))
        self._run.notes.titled.setdefault(title, ids)
        return ids


def _hashed(
    rows: Iterable[Row], text_of: Callable[[Row], bytes]
) -> Iterator[tuple[list[Row], bytes]]:
    """Rows a few at a time, with their hashes. Those before a damaged part of a file come too."""
    some, digests, size = list[Row](), list[bytes](), 0
    try:
        for row in rows:
            some.append(row)
            digests.append(blake2b(text := text_of(row), digest_size=8).digest())
            if (size := size + len(text) + 100) > _BYTES_AT_ONCE:
                yield some, b"".join(digests)
                some, digests, size = [], [], 0
    except Exception:
        yield some, b"".join(digests)
        raise
    yield some, b"".join(digests)


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest())
