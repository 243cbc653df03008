"""From outlines to the JSON of messages.py, joined from pieces that are each encoded once."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import KEY_BYTES, to_datetime
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.outlines import ITEM, POINTS, REASON, TERMS, Outlines
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.messages import LEARNER_TOPICS, PATHS
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.memo import Memo
from trainrec_state.rules.entries import SCORE_UNITS

# Below the 1 MB that Kafka takes by default.
MAX_MESSAGE_BYTES = 850_000
_SHORTENED_CHARACTERS = 120
_TELLING = "group", "level", "channel", "language"
_KINDS = ["", *PHRASES]
_CACHED = 1 << 14
_encode = msgspec.json.Encoder().encode

_Pieces = NDArray[np.object_]


class Encoder:
    """Lives as long as one revision of the catalogue, whose titles and links it gives."""

    def __init__(self, catalog: Catalog, texts: Names) -> None:
        self.revision, self._catalog, self._texts = catalog.revision, catalog, texts.ids
        self._hashes = Memo(lambda text: _hash(o.json_of(self._texts[text])))
        self._title_hashes = Memo(lambda item: _hash(self._title(item).casefold()))
        self._told_apart = lru_cache(_CACHED)(self._tell_apart)
        self._openings = [Memo(partial(self._opening, own), object) for own in (False, True)]
        self._closings = [Memo(partial(_closing, own), object) for own in (False, True)]
        self._around_figure = lru_cache(_CACHED)(self._cut)
        self._reasons = Memo(self._reason, object)
        self._skills = lru_cache(_CACHED)(self._spell)
        self._sequences = Memo(lambda number: b',"sequence":%d,"at":"' % number, object)
        self._fields = {
            name: Memo(partial(self._field, name), object) for name in ("goal", "groups", "arm")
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
        heads, entries = outlines.trimmed()
        is_path, size = topic == PATHS, len(heads)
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
        words: str = msgspec.json.decode(b'{"basis":%b}' % self._reason(reason))["reason"]
        return words

    def _entries(self, entries: Ints, is_path: bool) -> list[_Pieces]:
        """The pieces of each entry in turn. Those of a free place are empty."""
        items, terms = entries[..., ITEM], entries[..., TERMS]
        is_held = items != 0
        # The key of an opening also says whether a comma goes before it.
        keys = (2 * items + (np.arange(items.shape[1]) > 0)) * is_held
        openings = self._openings[is_path].of(keys)
        self._mark_same_titles(openings, keys, is_path)
        # What a rule chose has terms and no score.
        keys = np.where(
            terms, -terms, is_held if is_path else np.maximum(entries[..., POINTS], 0) + is_held
        )
        closings = self._closings[is_path].of(keys)
        if is_path:
            asked = np.nonzero(items & 1)
            questions = items[asked].tolist(), entries[..., REASON][asked].tolist()
            closings[asked] = np.fromiter(map(self._tested_by, *questions), object)
        return [openings, self._reasons.of(entries[..., REASON]), closings]

    def _mark_same_titles(self, openings: _Pieces, keys: Ints, is_path: bool) -> None:
        titles = self._title_hashes.of(keys >> 1)
        ordered = np.sort(titles)
        is_repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != 0)
        if len(lines := np.flatnonzero(is_repeated.any(axis=1))):
            titles, keys = titles[lines], keys[lines]
            is_alike = (titles[:, :, None] == titles[:, None]) & (keys[:, None] != 0)
            found, places = np.nonzero(is_alike.sum(axis=2) > 1)
            alike = map(tuple, np.sort((keys[found] >> 1) * is_alike[found, places]).tolist())
            told = map(self._told_apart, repeat(is_path), keys[found, places].tolist(), alike)
            openings[lines[found], places] = np.fromiter(told, object)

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

    def _tell_apart(self, is_path: bool, key: int, alike: tuple[int, ...]) -> bytes:
        """Entries with one title also get the first thing in which they all differ."""
        items = list(filter(None, alike))
        names = [self._texts[item >> 1] for item in items]
        records = list(map(self._catalog.version, names))
        marks = [*([getattr(one, name) for one in records] for name in _TELLING), names]
        telling = next((own for own in marks if len(set(own)) == len(own)), None)
        mark = telling and telling[items.index(key >> 1)]
        return self._opening(is_path, key, f"{self._title(key >> 1)} ({mark})" if mark else "")

    def _reason(self, reason: int) -> bytes:
        """The basis, and the reason in words."""
        figure = o.figure_of(reason)
        first, second, third = self._around_figure(reason - o.make_reason(0, figure))
        if not second:
            return first
        return b"%b%d%b%b%b" % (first, figure, second, f"{figure:,}".encode(), third)

    def _cut(self, reason: int) -> tuple[bytes, bytes, bytes]:
        """Figures change all the time, so a reason that has one is kept without it."""
        phrase, about = o.phrase_of(reason), self._texts[o.about_of(reason)]
        if phrase in (0, o.VERBATIM):
            return b'null,"reason":%b' % _encode(about) if phrase else b"", b"", b""
        parts = dict.fromkeys(("day", "skill", "trait"), about)
        parts |= {
            "training": self._catalog.title(about),
            "group": self._catalog.training(about).group,
        }
        words = [_encode(one.format(**parts)) for one in PHRASES[_KINDS[phrase]].split("{figure}")]
        basis = _encode({"kind": _KINDS[phrase], "about": about})[:-1] + b',"figure":'
        if len(words) == 1:
            return basis + b'0},"reason":' + words[0], b"", b""
        return basis, b'},"reason":' + words[0][:-1], words[1][1:]

    def _tested_by(self, item: int, reason: int) -> bytes:
        named = (self._texts[o.about_of(reason)],) if o.phrase_of(reason) != o.VERBATIM else ()
        return self._skills(self._catalog.question_skills(self._texts[item >> 1]) or named)

    def _spell(self, skills: tuple[str, ...]) -> bytes:
        return _closing(True, 1, list(dict.fromkeys(map(self._catalog.skill, skills))))

    def _field(self, name: str, text: int) -> bytes:
        return f',"{name}":{o.json_of(self._texts[text])}'.encode() if text else b""


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1 if text else 0


def _closing(is_path: bool, key: int, skills: list[str] | None = None) -> bytes:
    """The key is the terms made negative, or else 1 more than the score's points."""
    due_at, is_mandatory = divmod(max(-key, 0), 2)
    fields: dict[str, Any] = {
        "mandatory": bool(is_mandatory),
        "due_at": to_datetime(due_at) if due_at else None,
    }
    fields |= {"skills": skills} if is_path else {"score": max(key - 1, 0) / SCORE_UNITS}
    return b"," + _encode(fields)[1:] if key else b""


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
