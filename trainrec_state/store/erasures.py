"""A state's erasures, carried to a state that has not seen them: a restored one."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from trainrec_state.errors import TrainrecError
from trainrec_state.facts.fact import Fact, Kind
from trainrec_state.store import metadata as m
from trainrec_state.store.arrivals import Origin
from trainrec_state.store.database import Database
from trainrec_state.store.fold import fold
from trainrec_state.store.pending import LOCAL, Pending
from trainrec_state.store.state import State, erasure_markers

# The hash of a learner's id or of one of their events, and the time that it is erased until.
_Hash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{24}([0-9a-f]{16})?\Z")]
_Micros = Annotated[int, msgspec.Meta(ge=0, lt=250_000_000_000_000_000)]


class _File(msgspec.Struct):
    format: Literal[1]
    erasures: dict[_Hash, _Micros]


def erasure_mark(state: State) -> int:
    """Changes with each erasure, and is the same on all workers that have folded the same ones."""
    return (sum(state.erased_until.values()) + len(state.erased_events)) % (1 << 63)


def read_erasures(source: Path) -> list[Fact]:
    """From a state's folder, of which nothing else need be sound, or from a file of erasures."""
    if source.is_dir():
        with closing(Database(source, read_only=True)) as database:
            return list(erasure_markers(database))
    try:
        erasures = msgspec.json.decode(source.read_bytes(), type=_File).erasures
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise TrainrecError(f"{source} is not a file from `trainrec state erasures`") from None
    return [Fact(at, Kind.ERASED, key, undated=True) for key, at in erasures.items()]


def write_erasures(markers: Iterable[Fact], file: Path) -> None:
    """Add to what the file holds, so that an older state cannot take an erasure out of it."""
    held = read_erasures(file) if file.exists() else []
    latest = {marker.object_id: marker.at for marker in sorted([*held, *markers])}
    with tempfile.TemporaryDirectory(prefix=f".{file.name}.", dir=file.parent) as aside:
        descriptor, partial = tempfile.mkstemp(dir=aside)  # Mode 0600.
        with os.fdopen(descriptor, "wb") as output:
            output.write(msgspec.json.encode(_File(1, latest)))
            output.flush()
            os.fsync(output.fileno())
        Path(partial).replace(file)


def apply_erasures(database: Database, markers: list[Fact]) -> int:
    """Returns how many were new. The next `run` or `serve` sends their tombstones."""
    if not markers:
        return 0
    state = State(database)
    position = state.folded[LOCAL]
    origin = Origin([(LOCAL, position)] * len(markers), {LOCAL: position + 1})
    with database.batch(sync=True) as batch:
        folded = fold(state, batch, markers, origin)
        if triggers := folded.triggers.get(LOCAL):
            Pending(database).save(batch, LOCAL, position, triggers)
        batch.set(m.NEXT_POSITION.to(position + 1))
    database.purge()
    database.set(m.PURGED_DELETIONS.to(database.get(m.DELETIONS)))
    return folded.erasures
