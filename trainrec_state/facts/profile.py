"""A learner's profile, and the traits by which an audience picks them."""

import zlib
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from trainrec_state.audience import as_key
from trainrec_state.facts.details import Profile, ProfileUpsert
from trainrec_state.facts.spelling import canonical_learner, caseless, languages_of

_OWN_FIELDS = ("name", "email", "language", "manager_id")
_ATTRIBUTE = "attributes."


def upserted(held: Mapping[str, str], upsert: ProfileUpsert) -> dict[str, str]:
    """Profiles are held flat, under the names that an upsert's `fields` uses."""
    given = {name: getattr(upsert, name) for name in _OWN_FIELDS}
    given["manager_id"] = canonical_learner(upsert.manager_id)
    given |= {_ATTRIBUTE + as_key(key): value for key, value in upsert.attributes.items()}
    fields = (*_OWN_FIELDS, "attributes") if upsert.fields is None else upsert.fields
    covered = {_ATTRIBUTE + as_key(one[len(_ATTRIBUTE) :]) if "." in one else one for one in fields}

    def is_covered(name: str) -> bool:
        return name in covered or name.partition(".")[0] in covered

    kept = {name: value for name, value in held.items() if not is_covered(name)}
    return kept | {name: value for name, value in given.items() if value and is_covered(name)}


def as_profile(flat: Mapping[str, str]) -> Profile:
    attributes = {name[len(_ATTRIBUTE) :]: one for name, one in flat.items() if "." in name}
    return msgspec.convert({**flat, "attributes": attributes}, Profile)


def traits(key: str, value: str) -> list[str]:
    """`key=value` as audiences and learners both spell it."""
    key = as_key(key)
    values = languages_of(value) if key == "language" else [caseless(value)]
    return [f"{'project' if key == 'project_id' else key}={one}" for one in values]


def profile_traits(flat: Mapping[str, str]) -> Iterator[str]:
    for name, value in flat.items():
        if name not in ("name", "email"):
            yield from traits(name.removeprefix(_ATTRIBUTE), value)


def circle_of(trait: str) -> int:
    """The people who share a trait are its circle. A hash names it, so counts hold no text."""
    return zlib.crc32(trait.encode()) >> 1 or 1


def name_of_circle(own_traits: Iterable[str], circle: int) -> str:
    """What its people share, such as `department`."""
    key = next(one for one in own_traits if circle_of(one) == circle).partition("=")[0]
    return key.removesuffix("_id").replace("_", " ")
