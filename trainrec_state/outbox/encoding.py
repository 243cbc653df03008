"""From outlines to the JSON of messages.py, joined from pieces that are each encoded once."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import msgspec
import numpy as np
from more_itertools import map_reduce
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import KEY_BYTES, to_datetime
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.outlines import ITEM, POINTS, REASON, TERMS, Outlines
from trainrec_state.lists.reasons import PHRASES
from trainrec_state.messages import LEARNER_TOPICS, PATHS
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.memos import DenseMemo, Memo
from trainrec_state.rules.entries import SCORE_UNITS

# Below the 1 MB that Kafka takes by default.
MAX_MESSAGE_BYTES = 850_000
_SHORTENED_CHARACTERS = 120
_TELLING = "group", "level", "channel", "language"
_KINDS = ["", *PHRASES]
# A phrase up to the end of its figure, and the rest. Only the rest says what it is about.
_HALVES = [("", ""), *(own.rpartition("{figure}")[::2] for own in PHRASES.values()), ("", "{day}")]
_FREE = -1
_encode = msgspec.json.Encoder().encode

_Pieces = NDArray[np.object_]


class Encoder:
    """Lives as long as one revision of the catalogue, whose titles and links it gives."""

    def __init__(self, catalog: Catalog, texts: Names) -> None:
        self.revision, self._catalog, self._texts = catalog.revision, catalog, texts.ids
        self._hashes = DenseMemo(lambda text: _hash(self._texts[text]))
        self._title_hashes = DenseMemo(lambda item: _hash(self._title(item).casefold()))
        self._told_apart = lru_cache(1 << 12)(self._tell_apart)
        self._openings = [DenseMemo(partial(self._opening, own), object) for own in (False, True)]
        self._abouts = DenseMemo(self._about, object)
        self._figures, self._endings = Memo(_up_to_figure), Memo(self._after_figure)
        self._terms, self._scores = Memo(_terms), Memo(_score)
        self._skills = lru_cache(1 << 12)(self._spell)
        self._sequences = Memo(lambda number: b',"sequence":%d,"at":"' % number)
        self._fields = {
            name: DenseMemo(partial(self._field, name), object)
            for name in ("goal", "groups", "arm")
        }

    def ids(
        self, topic: str, keys: Sequence[bytes], outlines: Outlines, epochs: Ints | int
    ) -> list[bytes]:
        """A hash of the topic, learner, sequence and content, which every worker agrees on."""
        heads, entries = outlines
        named = np.empty((len(keys), 7 + 2 * entries.shape[1]), "<i8")
        named[:, :2] = np.array(keys, f"S{KEY_BYTES + 4}").view("<i8").reshape(-1, 2)
        named[:, 2], named[:, 3] = LEARNER_TOPICS.index(topic), epochs
        named[:, 4] = heads["sequence"]
        named[:, 5], named[:, 6] = self._hashes.of(heads["goal"]), self._hashes.of(heads["arm"])
        named[:, 7::2] = self._hashes.of(entries[..., ITEM] >> 1)
        named[:, 8::2] = entries[..., TERMS]
        # As bytes a line loses its last zeros, so the batch's width makes no difference.
        lines = named.view(f"S{named.strides[0]}").ravel().tolist()
        return list(map(str.encode, map(xxh3_128_hexdigest, lines)))

    def encode(
        self,
        topic: str,
        ids: Sequence[bytes],
        learner_ids: Sequence[str],
        outlines: Outlines,
        model_version: str,
        last_fields: Sequence[bytes] = (),
    ) -> list[bytes]:
        """`last_fields` is more JSON for the end of each message."""
        heads, entries = outlines
        is_path, size = topic == PATHS, len(heads)
        entries = entries[:, : np.count_nonzero(entries[..., ITEM].any(axis=0))]
        middle = b'"model_version":%b,"%b":[' % (
            _encode(model_version),
            b"steps" if is_path else b"trainings",
        )
        causes = np.array([b'Z","cause":"%b",%b' % (one.encode(), middle) for one in o.CAUSES], "O")
        columns: list[Sequence[bytes]] = [
            [b'{"id":"'] * size,
            ids,
            [b'","learner_id":'] * size,
            list(map(_encode, learner_ids)),
            self._sequences.of(heads["sequence"]).tolist(),
            _encode(heads["at"].astype("M8[us]").tolist())[2:-2].split(b'","') if size else (),
            causes[heads["cause"]].tolist(),
        ]
        pieces = [own.T.tolist() for own in self._entries(entries, is_path)]
        columns += [own for place in zip(*pieces, strict=True) for own in place]
        columns.append([b"]"] * size)
        for name, memo in self._fields.items():
            if heads[name].any():
                columns.append(memo.of(heads[name]).tolist())
        if last_fields:
            columns.append(last_fields)
        columns.append(
            [b',"followed":true}' if one else b"}" for one in heads["followed"].tolist()]
        )
        values = list(map(b"".join, zip(*columns, strict=True)))
        if max(map(len, values), default=0) > MAX_MESSAGE_BYTES:
            return list(map(_made_to_fit, values))
        return values

    def words(self, reason: int) -> str:
        return _first_half(reason) + self._second_half(reason)

    def _entries(self, entries: Ints, is_path: bool) -> list[_Pieces]:
        """The pieces of each entry in turn. Those of a free place are empty."""
        items, reasons = entries[..., ITEM], entries[..., REASON]
        is_held = items != 0
        # The key of an opening also says whether a comma goes before it.
        opening_keys = (2 * items + (np.arange(items.shape[1]) > 0)) * is_held
        openings = self._openings[is_path].of(opening_keys)
        titles = np.sort(self._title_hashes.of(items))
        for line in np.flatnonzero(
            ((titles[:, 1:] == titles[:, :-1]) & (titles[:, 1:] != 0)).any(1)
        ):
            for place, title in self._told_apart(tuple(items[line].tolist())):
                openings[line, place] = self._opening(is_path, opening_keys[line, place], title)
        phrases, abouts = o.phrase_of(reasons), o.about_of(reasons)
        has_basis = is_held & (phrases != o.VERBATIM)
        if is_path:
            closings = np.array([b"", b',"skills":null}'], object)[is_held.view(np.int8)]
            asked = np.nonzero(items & 1)
            named = (abouts * has_basis)[asked].tolist()
            closings[asked] = list(map(self._tested_by, items[asked].tolist(), named))
        else:
            closings = self._scores.of(np.where(is_held, entries[..., POINTS], _FREE))
        return [
            openings,
            self._abouts.of((abouts + 1) * has_basis),
            self._figures.of(o.make_reason(phrases, o.figure_of(reasons))),
            self._endings.of(o.make_reason(phrases, 0, abouts)),
            self._terms.of(np.where(is_held, entries[..., TERMS], _FREE)),
            closings,
        ]

    def _opening(self, is_path: bool, key: int, title: str = "") -> bytes:
        if not (item := key >> 1):
            return b""
        name, is_question = self._texts[item >> 1], item & 1
        kind = "question" if is_question else "training"
        fields: dict[str, Any] = {"kind": kind, "id": name} if is_path else {"training_id": name}
        fields["title"] = title or self._title(item)
        fields["url"] = None if is_question else self._catalog.version(name).url
        return b"," * (key & 1) + _encode(fields)[:-1] + b',"basis":'

    def _title(self, item: int) -> str:
        name = self._texts[item >> 1]
        return name if item & 1 else self._catalog.title(name)

    def _tell_apart(self, items: tuple[int, ...]) -> list[tuple[int, str]]:
        """Entries with one title also get the first thing in which they all differ."""
        places, found = range(len(items) - items.count(0)), []
        for alike in map_reduce(places, lambda at: self._title(items[at]).casefold()).values():
            names = [self._texts[items[place] >> 1] for place in alike]
            records = list(map(self._catalog.version, names))
            marks = [*([getattr(one, name) for one in records] for name in _TELLING), names]
            telling = next((own for own in marks if len(set(own)) == len(alike) > 1), ())
            for place, mark in zip(alike, telling, strict=False):
                found += [(place, f"{self._title(items[place])} ({mark})")] if mark else []
        return found

    def _about(self, key: int) -> bytes:
        return b'{"about":%b' % _encode(self._texts[key - 1]) if key else b""

    def _after_figure(self, reason: int) -> bytes:
        return _encode(self._second_half(reason))[1:] if reason else b""

    def _second_half(self, reason: int) -> str:
        about, half = self._texts[o.about_of(reason)], str(_HALVES[o.phrase_of(reason)][1])
        return half.format(
            training=self._catalog.title(about),
            group=self._catalog.training(about).group,
            day=about,
            skill=about,
            trait=about,
        )

    def _tested_by(self, item: int, named: int) -> bytes:
        listed = self._catalog.question_skills(self._texts[item >> 1])
        return self._skills(listed or ((self._texts[named],) if named else ()))

    def _spell(self, skills: tuple[str, ...]) -> bytes:
        return b',"skills":%b}' % _encode(list(dict.fromkeys(map(self._catalog.skill, skills))))

    def _field(self, name: str, text: int) -> bytes:
        return f',"{name}":{self._texts[text]}'.encode() if text else b""


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1 if text else 0


def _first_half(reason: int) -> str:
    is_cut = "{figure}" in PHRASES.get(_kind(reason), "")
    return f"{_HALVES[o.phrase_of(reason)][0]}{o.figure_of(reason):,}" if is_cut else ""


def _kind(reason: int) -> str:
    return _KINDS[int(o.phrase_of(reason)) % o.VERBATIM]


def _up_to_figure(reason: int) -> bytes:
    if not reason:
        return b""
    basis = b',"kind":"%b","figure":%d}' % (_kind(reason).encode(), o.figure_of(reason))
    return b'%b,"reason":%b' % (
        basis if _kind(reason) else b"null",
        _encode(_first_half(reason))[:-1],
    )


def _terms(terms: int) -> bytes:
    due_at = to_datetime(terms >> 1) if terms > 1 else None
    fields = {"mandatory": bool(terms & 1), "due_at": due_at}
    return b"" if terms == _FREE else b"," + _encode(fields)[1:-1]


def _score(points: int) -> bytes:
    return b"" if points == _FREE else b',"score":%b}' % _encode(points / SCORE_UNITS)


def _made_to_fit(value: bytes) -> bytes:
    """One that would not fit a Kafka record has its texts cut short, and then loses its links."""
    for drops_links in (False, True):
        if len(value) <= MAX_MESSAGE_BYTES:
            break
        message = msgspec.json.decode(value)
        for shown in message.get("trainings") or message.get("steps") or ():
            shown["title"] = shown["title"][:_SHORTENED_CHARACTERS]
            shown["reason"] = shown["reason"][: 2 * _SHORTENED_CHARACTERS]
            shown["url"] = None if drops_links else shown["url"]
        value = _encode(message)
    if len(value) > MAX_MESSAGE_BYTES:
        raise ValueError("the ids alone are too long for one message")
    return value
