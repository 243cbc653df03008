"""The outline of each learner's last list and path, in memory with the store behind it."""

from collections.abc import Iterable, Sequence

import numpy as np

from trainrec_state.facts.fact import KEY_BYTES, to_micros
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.outlines import Outlines
from trainrec_state.messages import LISTS, PATHS
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.growing import Growing
from trainrec_state.numeric.numbering import Numbering
from trainrec_state.store.database import Database
from trainrec_state.store.sent import LastMessage, Listed, Step, last_sent

# About 150 MB with the default lengths. Past this, all are dropped.
_MOST_LEARNERS = 500_000
_KEY = np.dtype([("start", np.int64), ("rest", f"i{KEY_BYTES - 8}")])
# The bits that are kept of an entry's words. Of a list's reasons only the phrases are ever read.
_KEPT = {LISTS: np.array([-1, -1, o.phrase_of(-1)]), PATHS: np.array([-1, -1, -1])}


class _Rows:
    """One topic's. A row's mark tells whose outline it holds, if anyone's."""

    def __init__(self) -> None:
        self.marks, self.heads = Growing(np.int32), Growing(o.HEAD)
        self.entries = Growing(np.int32, 1, o.POINTS)

    def make_room(self, count: int, places: int) -> None:
        if places > (narrow := self.entries.rows).shape[1]:
            self.entries = Growing(np.int32, places, o.POINTS)
            self.entries.extend(len(narrow))[:, : narrow.shape[1]] = narrow
        for own in (self.marks, self.heads, self.entries):
            own.at_least(count)


class LastSent:
    """Whoever writes a last message to the store must `remember` or `forget` it here."""

    def __init__(self, database: Database, texts: Names) -> None:
        self._database, self._texts = database, texts
        self._clear()

    def get(self, topic: str, keys: Sequence[bytes]) -> Outlines:
        rows, marks = self._find(keys)
        held = self._held[topic]
        if len(lines := (held.marks.at_least(len(self._rows))[rows] != marks).nonzero()[0]):
            read = last_sent(self._database, topic, [keys[line] for line in lines.tolist()])
            self._keep(topic, rows[lines], marks[lines], self._outline(read))
        entries = o.no_words(len(rows), held.entries.rows.shape[1])
        entries[..., : o.POINTS] = self._words.keys.take(held.entries.rows.take(rows, axis=0))
        return Outlines(held.heads.rows.take(rows), entries)

    def remember(self, topic: str, keys: Sequence[bytes], outlines: Outlines) -> None:
        self._keep(topic, *self._find(keys), outlines)

    def forget(self, keys: Iterable[bytes] | None = None) -> None:
        """By default, everyone."""
        if keys is None:
            return self._clear()
        rows, _ = self._find(keys)
        for held in self._held.values():
            held.marks.at_least(len(self._rows))[rows] = 0

    def goals(self) -> set[int]:
        """The texts of those that the outlines in memory have."""
        held = self._held[PATHS]
        heads = held.heads.at_least(len(held.marks))
        return set(np.bincount(heads["goal"][held.marks.rows != 0]).nonzero()[0].tolist())

    def _clear(self) -> None:
        # Most words are the same for many, so a row holds their numbers.
        self._rows, self._words = Numbering(), Numbering()
        self._held = {LISTS: _Rows(), PATHS: _Rows()}

    def _find(self, keys: Iterable[bytes]) -> tuple[Ints, Ints]:
        """Each key's row and mark."""
        if max(len(self._rows), len(self._words) // 4) > _MOST_LEARNERS:
            self._clear()
        parts = np.frombuffer(b"".join(keys), _KEY)
        return self._rows.add(parts["start"]), parts["rest"] | 1

    def _keep(self, topic: str, rows: Ints, marks: Ints, outlines: Outlines) -> None:
        held, entries = self._held[topic], outlines.trimmed().entries
        held.make_room(len(self._rows), places := entries.shape[1])
        numbers = np.zeros((len(rows), *held.entries.rows.shape[1:]), np.int32)
        numbers[:, :places] = self._words.add(entries[..., : o.POINTS] & _KEPT[topic])
        held.marks.rows[rows], held.entries.rows[rows] = marks, numbers
        held.heads.rows.put(rows, outlines.heads)

    def _outline(self, messages: list[LastMessage | None]) -> Outlines:
        heads, words, lengths = np.zeros(len(messages), o.HEAD), list[tuple[int, ...]](), []
        for line, last in enumerate(messages):
            own = last.trainings or last.steps if last else ()
            words += map(self._entry, own)
            lengths.append(len(own))
            if last:
                texts = (o.as_text(self._texts, one) for one in (last.goal, last.groups, last.arm))
                cause = o.CAUSE.get(last.cause, 0)  # type: ignore[call-overload]
                heads[line] = last.sequence, to_micros(last.at), *texts, cause, last.followed
        entries = o.no_words(len(messages), max(lengths))
        is_held = np.arange(entries.shape[1]) < np.array(lengths)[:, None]
        entries[is_held] = np.array(words, np.int64).reshape(-1, o.WORDS)
        return Outlines(heads, entries)

    def _entry(self, one: Listed | Step) -> tuple[int, ...]:
        add, basis = self._texts.add, one.basis
        if basis and (phrase := o.PHRASE.get(basis.kind)):
            reason = o.make_reason(phrase, basis.figure, add(basis.about))
        else:
            reason = o.make_reason(o.VERBATIM, 0, add(one.reason))
        due_at = to_micros(one.due_at) if one.due_at else 0
        return 2 * add(one.id) + (one.kind == "question"), 2 * due_at + one.mandatory, reason, 0
