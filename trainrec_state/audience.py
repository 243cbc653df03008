"""Whom a rule, a report or a filter is about."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from trainrec_state.errors import TrainrecError

MAX_KEYS = 50
Key = Annotated[str, Field(min_length=1, max_length=100)]
_Value = Annotated[str, Field(min_length=1, max_length=1024)]
_Values = Annotated[list[_Value], Field(min_length=1, max_length=2000)]

Audience = Annotated[dict[Key, _Values], Field(max_length=MAX_KEYS)]
"""The allowed values of each key. All keys must match, so one with no keys is everyone."""

_EXAMPLE = "country=FR|BE; role=Driver"


@lru_cache(maxsize=1024)
def as_key(name: str) -> str:
    """One spelling for a column's header and for the key that names it: `cost_centre`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def parse_audience(text: str) -> Audience:
    """Read the text form, or raise `TrainrecError`.

    >>> parse_audience("country=FR|BE; Role = Driver")
    {'country': ['FR', 'BE'], 'role': ['Driver']}
    """
    audience: Audience = {}
    for part in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        name, _, listed = part.partition("=")
        key, values = as_key(name), [one for value in listed.split("|") if (one := value.strip())]
        # Read leniently, `country!=FR` would mean its opposite.
        if not key or not values or "=" in listed or name.rstrip().endswith(("!", "<", ">")):
            raise TrainrecError(f"{part[:80]!r} is not KEY=VALUE, as in {_EXAMPLE}")
        if key in audience:
            raise TrainrecError(f"{key!r} is given twice. Join its values, as in {_EXAMPLE}")
        audience[key] = list(dict.fromkeys(values))
    try:
        return TypeAdapter(Audience).validate_python(audience)
    except ValidationError as error:
        raise TrainrecError(f"the audience is too large: {error.errors()[0]['msg']}") from None


def format_audience(audience: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(f"{key}={'|'.join(values)}" for key, values in audience.items())
