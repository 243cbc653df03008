"""The outline of each learner's last list and path, in memory with the store behind it."""

from collections.abc import Iterable, Sequence

import numpy as np

from trainrec_state.facts.fact import to_micros
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.outlines import Outlines
from trainrec_state.messages import LISTS, PATHS
from trainrec_state.store.database import Database
from trainrec_state.store.sent import LastMessage, Listed, Step, last_sent

# About 80 MB for each topic. Past this, the older half is dropped.
_MOST_LEARNERS = 250_000


class LastSent:
    """Whoever writes a last message to the store must `remember` or `forget` it here."""

    def __init__(self, database: Database, texts: Names) -> None:
        self._database, self._texts = database, texts
        self._packed: dict[str, dict[bytes, bytes]] = {LISTS: {}, PATHS: {}}

    def get(self, topic: str, keys: Sequence[bytes]) -> Outlines:
        found = list(map(self._packed[topic].get, keys))
        if None in found:
            lines = [line for line, packed in enumerate(found) if packed is None]
            missing = [keys[line] for line in lines]
            read = self._outline(last_sent(self._database, topic, missing)).pack()
            for line, packed in zip(lines, read, strict=True):
                found[line] = packed
            self.remember(topic, missing, read)
        return Outlines.unpack(found)  # type: ignore[arg-type]

    def remember(self, topic: str, keys: Iterable[bytes], packed: Iterable[bytes]) -> None:
        held = self._packed[topic]
        held.update(zip(keys, packed, strict=True))
        if len(held) > _MOST_LEARNERS:
            self._packed[topic] = dict(list(held.items())[len(held) // 2 :])

    def forget(self, keys: Iterable[bytes] | None = None) -> None:
        """By default, everyone."""
        if keys is None:
            self._packed = {topic: {} for topic in self._packed}
        for key in keys or ():
            for held in self._packed.values():
                held.pop(key, None)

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
