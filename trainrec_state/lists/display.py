"""Picks as the JSON of a message's entries.

Building an object per entry took longer than choosing it. So a batch's JSON is gathered from
pieces that are each encoded once. The models in messages.py define the shape, and tests hold this
to them.
"""

import re
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from trainrec_state.facts.fact import DAY, to_datetime
from trainrec_state.facts.histories import Histories
from trainrec_state.lists.reasons import Phrase, explain
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.entries import MANDATORY, SCORE, SCORE_UNITS, SOURCE, TRAINING
from trainrec_state.store.state import State

Pieces = NDArray[np.object_]
_OPENING, _SCORE, _LEAD, _DETAIL, _MIDDLE, _SOURCE, _TAIL = range(7)
PIECES_A_PICK = _TAIL + 1
_PARTS = re.compile(r"(?:(.*)\{(count|day|group)\})?(?:(.*)\{(source)\})?(.*)")
_encode = msgspec.json.Encoder().encode


def _text(text: str) -> bytes:
    """As it stands between a JSON string's quotes."""
    return _encode(text)[1:-1]


_lead, _detail, _middle, _source, _tail = zip(
    *(_PARTS.findall(phrase.value)[0] for phrase in Phrase), strict=True
)
_LEADS = np.array([b',"reason":"' + _text(text) for text in _lead], object)
_MIDDLES = np.array([_text(text) for text in _middle], object)
_TAILS = np.array(
    [
        [b'%s","mandatory":%s}' % (_text(text), flag) for flag in (b"false", b"true")]
        for text in _tail
    ],
    object,
)
_DETAILS = {kind: np.array(_detail) == kind for kind in ("count", "day", "group")}
_CITES_SOURCE = np.array(_source) != ""


class _Cache:
    """A piece for each number, made on first use. Large numbers are not kept."""

    _LARGEST = 1 << 20

    def __init__(self, make: Callable[[int], bytes]) -> None:
        self._make = make
        self._pieces: Pieces = np.empty(0, object)
        self._is_made = np.zeros(0, np.bool_)

    def __getitem__(self, numbers: Ints) -> Pieces:
        largest = int(numbers.max(initial=0))
        if largest > self._LARGEST or numbers.min(initial=0) < 0:
            return np.array([self._make(number) for number in numbers.tolist()], object)
        if largest >= len(self._pieces):
            more = 2 * largest + 1 - len(self._pieces)
            self._pieces = np.concatenate([self._pieces, np.empty(more, object)])
            self._is_made = np.concatenate([self._is_made, np.zeros(more, np.bool_)])
        for number in set(numbers[~self._is_made[numbers]].tolist()):
            self._pieces[number], self._is_made[number] = self._make(number), True
        return self._pieces.take(numbers)


class Display:
    """Lives as long as one revision of the catalogue."""

    def __init__(self, state: State) -> None:
        catalog, ids = state.catalog, state.vocabulary.trainings.ids
        self.revision = catalog.revision
        self._counts = state.counts

        def opening(number: int, **first: Any) -> bytes:
            fields = {"title": catalog.title(ids[number]), "url": catalog.training(ids[number]).url}
            return b"," + _encode(first | fields)[:-1]

        self._entries = _Cache(lambda number: opening(number, training_id=ids[number]))
        self._steps = _Cache(lambda number: opening(number, kind="training", id=ids[number]))
        self._titles = _Cache(lambda number: _text(catalog.title(ids[number])))
        self._groups = _Cache(lambda number: _text(catalog.training(ids[number]).group))
        self._figures = _Cache(lambda count: f"{count:,}".encode())
        self._days = _Cache(lambda day: f"{to_datetime(day * DAY):%Y-%m-%d}".encode())
        self._scores = _Cache(lambda units: b',"score":' + _encode(units / SCORE_UNITS))

    def pieces(self, entries: Ints, learners: Histories, *, is_path: bool) -> list[list[bytes]]:
        """For each learner, `PIECES_A_PICK` pieces for each place. An entry starts with a comma."""
        size, places, _ = entries.shape
        filled = np.flatnonzero(entries[..., TRAINING])
        flat, owners = entries.reshape(size * places, -1)[filled], filled // places
        project, role = learners.current_project[owners], learners.current_role[owners]
        phrases, counts = explain(self._counts, flat, project, role)
        trainings, sources = flat[:, TRAINING], flat[:, SOURCE]

        pieces = np.full((size * places, PIECES_A_PICK), b"", object)
        pieces[filled, _OPENING] = (self._steps if is_path else self._entries)[trainings]
        if not is_path:
            pieces[filled, _SCORE] = self._scores[flat[:, SCORE]]
        pieces[filled, _LEAD], pieces[filled, _MIDDLE] = _LEADS[phrases], _MIDDLES[phrases]
        pieces[filled, _TAIL] = _TAILS[phrases, flat[:, MANDATORY]]
        for wanted, slot, cache, numbers in (
            (_DETAILS["count"], _DETAIL, self._figures, counts),
            (_DETAILS["day"], _DETAIL, self._days, sources),
            (_DETAILS["group"], _DETAIL, self._groups, trainings),
            (_CITES_SOURCE, _SOURCE, self._titles, sources),
        ):
            if len(which := np.flatnonzero(wanted[phrases])):
                pieces[filled[which], slot] = cache[numbers[which]]
        lines: list[list[bytes]] = pieces.reshape(size, places * PIECES_A_PICK).tolist()
        return lines


def as_array(pieces: list[bytes]) -> bytes:
    return b"[%s]" % b"".join(pieces)[1:]
