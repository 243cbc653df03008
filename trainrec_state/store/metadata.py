"""Every small named value that a state keeps beside its facts. The names are stored."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from trainrec_state.facts.tagging import Keyphrases

T = TypeVar("T")
PREFIX = b"n"
# A key and its value, to be written together with something else.
Update = tuple[bytes, bytes]


@dataclass(frozen=True)
class Key(Generic[T]):
    name: bytes
    shape: Any
    default: T

    def to(self, value: T) -> Update:
        return PREFIX + self.name, msgspec.msgpack.encode(value)


class Review(msgspec.Struct, frozen=True):
    """A pass over every learner's last messages, in the order of their keys."""

    # When the rules last changed. With 0, what the pass mends is nothing to announce.
    changed_at: int = 0
    # The next learner's key, or None if no pass is under way.
    cursor: bytes | None = None
    # The rules changed on the way, so those behind the cursor need another pass.
    again: bool = False
    # A learner who has no message may have lost it.
    refills: bool = False
    # If any: only those whom these courses concern need a look.
    courses: frozenset[str] = frozenset()


class Sweep(msgspec.Struct, frozen=True):
    """Learners have had their turns up to the time `reached`, and may have them up to `goal`."""

    reached: int = 0
    goal: int = 0
    # When `goal` was set, and how long after the time before.
    now: int = 0
    pause: int = 0
    started_at: int = 0


class HitRate(msgspec.Struct, frozen=True):
    """Of the live completions by learners who had a list, how many it held."""

    hits: int = 0
    completions: int = 0


class Unwritten(msgspec.Struct, frozen=True):
    """Each output file's size, and what belongs after that: a topic, a learner, and whether it is
    a tombstone or their last message."""

    sizes: dict[str, int] = {}
    messages: list[tuple[str, str, bool]] = []


# How the state is laid out: its format, the fields of its records, and its count tables.
FORMAT = Key[int | None](b"format", int, None)
LAYOUT = Key[tuple[str, ...]](b"layout", tuple[str, ...], ())
TABLES = Key[tuple[str, ...]](b"tables", tuple[str, ...], ())

# The writer's settings, for readers, and the keyphrases that tagged the catalogue.
SETTINGS = Key[dict[str, Any]](b"settings", dict, {})
KEYPHRASES = Key(b"keyphrases", Keyphrases, Keyphrases())
# The last zone that an import was told its dates are in, which the console then shows them in.
IMPORT_ZONE = Key[str | None](b"import_zone", str | None, None)
# The time of the latest learner event, and how many facts have been applied.
CLOCK = Key(b"clock", int, 0)
CHANGES = Key(b"changes", int, 0)
# The files may hold erased bytes while these two differ.
DELETIONS = Key(b"deletions", int, 0)
PURGED_DELETIONS = Key(b"purged_deletions", int, 0)

# In a backup only: the folder that it was made from.
BACKED_UP_FROM = Key(b"backed_up_from", bytes, b"")

MODEL = Key(b"model", bytes, b"")
# `CHANGES` when the model was fitted, and the settings that it depends on.
FITTED = Key[tuple[int, list[Any] | None]](b"fitted", tuple[int, list[Any]], (0, None))
FITTED_AT = Key[float | None](b"fitted_at", float | None, None)

REVIEW = Key(b"review", Review, Review())
HIT_RATE = Key(b"hit_rate", HitRate, HitRate())
SWEEP = Key(b"sweep", Sweep, Sweep())
# The position of the next batch that comes without Kafka.
NEXT_POSITION = Key(b"next_pending", int, 0)
# `CLOCK` when nobody was last left waiting, and the `now` of the last messages.
ANSWERED_UNTIL = Key(b"answered_until", int, 0)
LAST_NOW = Key(b"reviewed_at", int, 0)

# A service has run on the state, so queries go by the wall clock.
LIVE = Key(b"live", bool, False)
UNWRITTEN = Key(b"unwritten", Unwritten, Unwritten())
# What went wrong beside the stream: a time, a kind and a sentence each.
INCIDENTS = Key[list[tuple[float, str, str]]](b"incidents", list[tuple[float, str, str]], [])
# How many dead letters had to make room for later ones.
LETTERS_LOST = Key(b"letters_lost", int, 0)
# The journal that a worker's state follows, and the offsets read, by `topic/partition`.
JOURNAL_ID = Key[str | None](b"journal_id", str | None, None)
POSITIONS = Key[dict[str, int]](b"positions", dict[str, int], {})
INPUT_POSITIONS = Key[dict[str, int]](b"input_positions", dict[str, int], {})
# Kafka's id of each topic that those offsets belong to.
TOPIC_IDS = Key[dict[str, str]](b"topic_ids", dict[str, str], {})
# The rest are offsets of the journal, by partition: how far it is known to have been answered.
ANSWERED = Key[dict[int, int]](b"answered", dict[int, int], {})
# Where the journal ended when a worker took over a state that had facts already.
ADOPTED_AT = Key[dict[int, int]](b"adopted_at", dict[int, int], {})

ALL = [value for value in list(globals().values()) if isinstance(value, Key)]
