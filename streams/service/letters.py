"""Keeping dead letters in the state, where an erasure must find them though they cannot be read."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, product

import msgspec

from streams.readers.aliases import Aliases
from trainrec_state.engine import Engine
from trainrec_state.facts.fact import wall_time
from trainrec_state.messages import DeadLetter
from trainrec_state.store.letters import Arrival

# A payload may be cut short before the closing quote.
_TEXT = r'"((?:[^"\\]|\\.)*+)"?'
_ADDRESS = re.compile(r"(?<![\w.+%'-])[\w.+%'-]++@[\w-]++(?:\.[\w-]++)*+")
_CELL = re.compile(r'[^,;\t|"{}\[\]\r\n]+')
_MAX_ACCOUNTS = 2000


def keep_letters(engine: Engine, letters: Sequence[DeadLetter], aliases: Aliases) -> None:
    if letters:
        now = wall_time()
        engine.letters.keep(arrival(letter, now, aliases) for letter in letters)


def arrival(letter: DeadLetter, at: int, aliases: Aliases) -> Arrival:
    names = names_in(letter.payload)
    return Arrival(letter, at, names | set(map(aliases.learner, names)))


def names_in(payload: str) -> set[str]:
    """Where no field names the learner, any cell or word may.

    >>> sorted(names_in('{"learner_id": 7, "training_id": "8", "email": "a@example.com'))
    ['7', 'a@example.com', 'mailto:a@example.com']
    >>> sorted(names_in('L 1;"x'))
    ['1', 'L', 'L 1', 'x']
    """
    names = set(_values(payload, "learner_id"))
    if not names:
        cells = {cell.strip(" :'") for cell in _CELL.findall(payload)}
        names = cells | {word.strip(":'") for cell in cells for word in cell.split()}
        names |= set(map(_unescaped, re.findall(_TEXT, payload)))
    accounts = product(_values(payload, "name"), _values(payload, "homePage"))
    names |= {f"{name} @ {home}" for name, home in islice(accounts, _MAX_ACCOUNTS)}
    addresses = _ADDRESS.findall(payload)
    return {*names, *addresses, *(f"mailto:{one}" for one in addresses)} - {""}


def _values(payload: str, field: str) -> Iterable[str]:
    found = re.findall(rf'"{field}"\s*:\s*(?:{_TEXT}|(-?\d+))', payload)
    return dict.fromkeys(filter(None, (number or _unescaped(text) for text, number in found)))


def _unescaped(text: str) -> str:
    try:
        return msgspec.json.decode(f'"{text}"', type=str).strip()
    except (msgspec.DecodeError, UnicodeError):
        return text
