"""From outlines to the JSON of messages.py, joined from pieces that are each encoded once."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise, repeat, starmap
from typing import Any, NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import KEY_BYTES, to_datetime
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists import outlines as o
from trainrec_state.lists.outlines import ITEM, POINTS, REASON, TERMS, Outlines
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.messages import LEARNER_TOPICS, PATHS
from trainrec_state.numeric.arrays import Ints
from trainrec_state.numeric.growing import Growing
from trainrec_state.numeric.memo import Memo
from trainrec_state.rules.entries import SCORE_UNITS
from trainrec_state.store.abbreviations import Abbreviations

# Below the 1 MB that Kafka takes by default.
MAX_MESSAGE_BYTES = 850_000
_SHORTENED_CHARACTERS = 120
_TELLING = "group", "level", "channel", "language"
_KINDS = ["", *PHRASES]
_CACHED, _MOST_PIECES = 1 << 14, 1 << 17
_encode = msgspec.json.Encoder().encode
_START = b'{"id":"%b","learner_id":%b,"sequence":%d,"at":"%b'
# The places in a line of pieces: before its entries, and counted back from its end.
_OWN_START, _CAUSE, _VERSION, _FIRST_ENTRY = range(4)
_CLOSED, _GOAL, _GROUPS, _ARM, _OWN_END, _END = range(-6, 0)
# In place of a piece: what only one message has.
_A_START, _AN_END = -1, -2


class Encoded(NamedTuple):
    values: list[bytes]
    # The same with abbreviations, for the store.
    records: list[bytes]


class Encoder:
    """Lives as long as one revision of the catalogue, whose titles and links it gives.

    A piece is the number of some JSON, which is kept both whole and abbreviated. 0 is empty.
    """

    def __init__(self, catalog: Catalog, texts: Names, abbreviations: Abbreviations) -> None:
        self._revision, self._catalog, self._texts = catalog.revision, catalog, texts.ids
        self._abbreviate, self._forms = abbreviations.of, (Growing(object), Growing(object))
        self._piece()
        self._hashes = Memo(lambda text: _hash(o.json_of(self._texts[text])))
        self._title_hashes = Memo(lambda item: _hash(self._title(item).casefold()))
        self._told_apart = lru_cache(_CACHED)(self._tell_apart)
        self._openings = [Memo(partial(self._opening, own)) for own in (False, True)]
        self._closings = [Memo(partial(self._closing, own)) for own in (False, True)]
        self._around_figure = lru_cache(_CACHED)(self._cut)
        self._reasons = Memo(lambda reason: self._piece(*self._reason(reason)))
        self._skills = lru_cache(_CACHED)(self._spell)
        self._own = lru_cache(_CACHED)(partial(self._piece, b""))
        self._causes = np.array(
            [self._piece(b'Z","cause":"%b","model_version":' % one.encode()) for one in o.CAUSES]
        )
        self._fields = {
            place: (name, Memo(partial(self._field, name)))
            for place, name in ((_GOAL, "goal"), (_GROUPS, "groups"), (_ARM, "arm"))
        }

    @property
    def is_spent(self) -> bool:
        return self._revision != self._catalog.revision or len(self._forms[0]) > _MOST_PIECES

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
    ) -> Encoded:
        """`last_fields` is more JSON for the end of each message."""
        (heads, entries), is_path = outlines.trimmed(), topic == PATHS
        lines = np.zeros((len(heads), _FIRST_ENTRY + 3 * entries.shape[1] - _CLOSED), np.int64)
        version = b'%b,"%b":[' % (_encode(model_version), b"steps" if is_path else b"trainings")
        lines[:, _CAUSE], lines[:, _VERSION] = self._causes[heads["cause"]], self._own(version)
        for place, own in enumerate(self._entries(entries, is_path), _FIRST_ENTRY):
            lines[:, place:_CLOSED:3] = own
        for place, (name, memo) in self._fields.items():
            if np.count_nonzero(heads[name]):
                lines[:, place] = memo.of(heads[name])
        lines[:, _CLOSED] = self._own(b"]")
        lines[:, _END] = np.where(
            heads["followed"], self._own(b',"followed":true}'), self._own(b"}")
        )
        times = _encode(heads["at"].astype("M8[us]").tolist())[2:-2].split(b'","')
        names, sequences = map(_encode, learner_ids), heads["sequence"].tolist()
        fields = zip(ids, names, sequences, times, strict=False)
        starts = np.fromiter(map(_START.__mod__, fields), object, len(heads))
        # Most lines have free places, which would cost as much to join as the others.
        lines[:, _OWN_START], lines[:, _OWN_END] = _A_START, _AN_END * bool(last_fields)
        flat = lines[lines != 0]
        firsts, lasts = (flat == _A_START).nonzero()[0], (flat == _AN_END).nonzero()[0]
        cuts = list(starmap(slice, pairwise([*firsts.tolist(), None])))
        forms = []
        for form in self._forms:
            parts = form.rows.take(flat, mode="clip")
            parts[firsts], parts[lasts] = starts, np.fromiter(last_fields, object)
            forms.append(list(map(b"".join, map(parts.tolist().__getitem__, cuts))))
        if max(map(len, forms[0]), default=0) > MAX_MESSAGE_BYTES:
            forms = 2 * [list(map(_made_to_fit, forms[0]))]
        return Encoded(*forms)

    def words(self, reason: int) -> str:
        words: str = msgspec.json.decode(b'{"basis":%b}' % b"".join(self._reason(reason)))["reason"]
        return words

    def _piece(self, *parts: bytes) -> int:
        """The first part and every second after it say nothing of any one learner."""
        short = list(parts)
        short[::2] = map(self._abbreviate, parts[::2])
        for form, own in zip(self._forms, (parts, short), strict=True):
            form.extend(1)[0] = b"".join(own)
        return len(self._forms[0]) - 1

    def _entries(self, entries: Ints, is_path: bool) -> list[Ints]:
        """The pieces of each entry in turn."""
        items, terms = entries[..., ITEM], entries[..., TERMS]
        is_held = items != 0
        # The key of an opening also says whether a comma goes before it.
        keys = 2 * items + is_held
        keys[:, :1] &= ~1
        openings = self._openings[is_path].of(keys)
        self._mark_same_titles(openings, keys, is_path)
        # What a rule chose has terms and no score.
        keys = np.where(
            terms, -terms, is_held if is_path else np.maximum(entries[..., POINTS], 0) + is_held
        )
        closings = self._closings[is_path].of(keys)
        if is_path and len((asked := (items & 1).nonzero())[0]):
            # A question's skills may change with any answer, so no memo outlives the call.
            keys = items[asked] << 32 | _named(entries[..., REASON][asked])
            distinct, places = np.unique(keys, return_inverse=True)
            closings[asked] = np.array(list(map(self._tested_by, distinct.tolist())))[places]
        return [openings, self._reasons.of(entries[..., REASON]), closings]

    def _mark_same_titles(self, openings: Ints, keys: Ints, is_path: bool) -> None:
        titles = self._title_hashes.of(keys >> 1)
        ordered = np.sort(titles)
        is_repeated = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != 0)
        if np.count_nonzero(is_repeated):
            lines = np.flatnonzero(is_repeated.any(axis=1))
            titles, keys = titles[lines], keys[lines]
            is_alike = (titles[:, :, None] == titles[:, None]) & (keys[:, None] != 0)
            found, places = np.nonzero(is_alike.sum(axis=2) > 1)
            alike = map(tuple, np.sort((keys[found] >> 1) * is_alike[found, places]).tolist())
            told = map(self._told_apart, repeat(is_path), keys[found, places].tolist(), alike)
            openings[lines[found], places] = list(told)

    def _opening(self, is_path: bool, key: int, title: str = "") -> int:
        if not (item := key >> 1):
            return 0
        name, is_question = self._texts[item >> 1], item & 1
        kind = "question" if is_question else "training"
        fields: dict[str, Any] = {"kind": kind, "id": name} if is_path else {"training_id": name}
        fields["title"] = title or self._title(item)
        fields["url"] = None if is_question else self._catalog.version(name).url
        return self._piece(b"," * (key & 1) + _encode(fields)[:-1] + b',"basis":')

    def _title(self, item: int) -> str:
        name = self._texts[item >> 1]
        return name if item & 1 else self._catalog.title(name)

    def _tell_apart(self, is_path: bool, key: int, alike: tuple[int, ...]) -> int:
        """Entries with one title also get the first thing in which they all differ."""
        items = list(filter(None, alike))
        names = [self._texts[item >> 1] for item in items]
        records = list(map(self._catalog.version, names))
        marks = [*([getattr(one, name) for one in records] for name in _TELLING), names]
        telling = next((own for own in marks if len(set(own)) == len(own)), None)
        mark = telling and telling[items.index(key >> 1)]
        return self._opening(is_path, key, f"{self._title(key >> 1)} ({mark})" if mark else "")

    def _reason(self, reason: int) -> tuple[bytes, ...]:
        """The parts of the basis, and of the reason in words."""
        figure = o.figure_of(reason)
        first, second, third = self._around_figure(reason - o.make_reason(0, figure))
        if not second:
            return (b"", first) if o.phrase_of(reason) == o.VERBATIM else (first,)
        return first, b"%d" % figure, second, f"{figure:,}".encode(), third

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

    def _tested_by(self, key: int) -> int:
        """The key has a question's item, and in its lower half the skill that its reason names."""
        item, skill = divmod(key, 1 << 32)
        named = (self._texts[skill],) if skill else ()
        return self._skills(self._catalog.question_skills(self._texts[item >> 1]) or named)

    def _spell(self, skills: tuple[str, ...]) -> int:
        return self._closing(True, 1, list(dict.fromkeys(map(self._catalog.skill, skills))))

    def _closing(self, is_path: bool, key: int, skills: list[str] | None = None) -> int:
        """The key is the terms made negative, or else 1 more than the score's points."""
        if not key:
            return 0
        due_at, is_mandatory = divmod(max(-key, 0), 2)
        terms = b',"mandatory":%b,"due_at":' % _encode(bool(is_mandatory))
        rest = b',"skills":%b}' % _encode(skills) if is_path else b',"score":'
        score = b"" if is_path else _encode(max(key - 1, 0) / SCORE_UNITS) + b"}"
        if due_at:
            return self._piece(terms, _encode(to_datetime(due_at)), rest, score)
        return self._piece(terms + b"null" + rest, score)

    def _field(self, name: str, text: int) -> int:
        field = f',"{name}":{o.json_of(self._texts[text])}'.encode() if text else b""
        return self._piece(b"", field) if name == "goal" else self._piece(field)


def _named(reasons: Ints) -> Ints:
    skills: Ints = o.about_of(reasons) * (o.phrase_of(reasons) != o.VERBATIM)
    return skills


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) >> 1 if text else 0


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
