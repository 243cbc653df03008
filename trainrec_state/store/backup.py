"""A whole state as one file: a header, compressed frames of records, and a SHA-256 of both."""

import os
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from trainrec_state.errors import TrainrecError, check_format
from trainrec_state.store.database import (
    FORMAT_VERSION,
    Database,
    holds_state,
)
from trainrec_state.store.erasures import apply_erasures, read_erasures
from trainrec_state.store.metadata import BACKED_UP_FROM, FORMAT, JOURNAL_ID, PREFIX, SWEEP
from trainrec_state.store.migrations import open_current

BACKUP_FORMAT = 1
_MAGIC = b"trainrec backup\n"
_HEADER = struct.Struct(f">{len(_MAGIC)}sII")  # Then the formats of the backup and of the state.
_LENGTH = struct.Struct(">I")
_CHECKSUM_BYTES = 32
_FRAME_BYTES = 4 << 20

# Whether the records belong to the count tables' column family, and their keys and values.
Frame = tuple[bool, list[tuple[bytes, bytes]]]
OnProgress = Callable[[int, int], None]


class Restored(NamedTuple):
    """Where later erasures were read, and how many there were. A worker has the journal."""

    sources: Sequence[Path] = ()
    erasures: int = 0
    follows_journal: bool = False


def back_up(
    folder: Path,
    file: Path,
    on_progress: OnProgress = lambda done, total: None,
) -> None:
    """Write what a reader sees to a new file, which appears whole or not at all."""
    _refuse_to_overwrite(file)
    if not file.parent.is_dir():
        raise TrainrecError(f"cannot write {file}: there is no folder {file.parent}")
    descriptor, partial = tempfile.mkstemp(".partial", f".{file.name}.", file.parent)  # Mode 0600.
    try:
        with (
            os.fdopen(descriptor, "wb") as output,
            closing(Database(folder, read_only=True)) as database,
        ):
            checksum = sha256()
            for piece in _pieces(database, folder, on_progress):
                checksum.update(piece)
                output.write(piece)
            output.write(checksum.digest())
            output.flush()
            os.fsync(output.fileno())
        _refuse_to_overwrite(file)
        Path(partial).rename(file)
    finally:
        Path(partial).unlink(missing_ok=True)


def restore(
    file: Path,
    folder: Path,
    on_progress: OnProgress = lambda done, total: None,
    erasures_from: Sequence[Path] | None = None,
) -> Restored:
    """Make a state from a backup. It is built aside, and moved into place when it is complete.

    Later erasures come by default from the folder that was backed up, if that can still be read.
    """
    if holds_state(folder):
        raise TrainrecError(f"{folder} already holds a state; restore into a new or empty folder")
    with file.open("rb") as source:
        end = _check(file, source)
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            with tempfile.TemporaryDirectory(prefix=".restoring-", dir=folder) as aside:
                _load(source, end, Path(aside), on_progress)
                with closing(open_current(Path(aside))) as database:
                    restored = _erase_again(database, erasures_from)
                # This fails if a writer has made a state here meanwhile.
                Path(aside, "rocksdb").rename(folder / "rocksdb")
        except BaseException:
            if is_new:
                with suppress(OSError):
                    folder.rmdir()
            raise
    return restored


def _erase_again(database: Database, sources: Sequence[Path] | None) -> Restored:
    origin = database.get(BACKED_UP_FROM)
    with database.batch(sync=True) as batch:
        batch.delete(PREFIX + BACKED_UP_FROM.name)
        # The turns since the backup were taken, and making them up would nudge people twice.
        batch.delete(PREFIX + SWEEP.name)
    if database.get(JOURNAL_ID):
        if sources:
            raise TrainrecError(
                "a Kafka worker's state takes its erasures from the journal; to use it without "
                "that, restore it and give --erasures-from to `trainrec state detach`"
            )
        return Restored(follows_journal=True)
    markers = [marker for source in sources or () for marker in read_erasures(source)]
    if sources is None and origin:
        live = Path(os.fsdecode(origin))
        with suppress(TrainrecError, OSError):  # Its loss is the usual reason for a restore.
            if holds_state(live):
                markers, sources = read_erasures(live), [live]
    return Restored(sources or (), apply_erasures(database, markers))


def _refuse_to_overwrite(file: Path) -> None:
    if os.path.lexists(file):
        raise TrainrecError(f"{file} already exists; a backup never overwrites a file")


def _pieces(database: Database, folder: Path, on_progress: OnProgress) -> Iterator[bytes]:
    yield _HEADER.pack(_MAGIC, BACKUP_FORMAT, database.get(FORMAT) or FORMAT_VERSION)
    done, estimate = 0, database.estimate_records()
    origin: Frame = False, [BACKED_UP_FROM.to(os.fsencode(folder.resolve()))]
    for frame in chain(_frames(database), [origin]):
        packed = zlib.compress(msgspec.msgpack.encode(frame), 1)
        yield _LENGTH.pack(len(packed)) + packed
        done += len(frame[1])
        on_progress(done, max(done, estimate))


def _frames(database: Database) -> Iterator[Frame]:
    for counts in (True, False):
        records, size = [], 0
        for record in database.scan(b"", counts=counts):
            records.append(record)
            size += len(record[0]) + len(record[1])
            if size >= _FRAME_BYTES:
                yield counts, records
                records, size = [], 0
        yield counts, records


def _check(file: Path, source: BinaryIO) -> int:
    """Refuse all but a sound backup that this version can read. Returns where its frames end."""
    header = source.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(_MAGIC):
        raise TrainrecError(f"{file} is not a trainrec backup")
    _, backup_format, state_format = _HEADER.unpack(header)
    check_format(f"the backup {file}", backup_format, BACKUP_FORMAT)
    end = os.fstat(source.fileno()).st_size - _CHECKSUM_BYTES
    checksum = sha256(header)
    while piece := source.read(max(0, min(_FRAME_BYTES, end - source.tell()))):
        checksum.update(piece)
    if source.read() != checksum.digest():
        raise TrainrecError(f"{file} is damaged or incomplete: its checksum does not match")
    check_format(f"the state in {file}", state_format, FORMAT_VERSION)
    return end


def _load(source: BinaryIO, end: int, folder: Path, on_progress: OnProgress) -> None:
    decode = msgspec.msgpack.Decoder(Frame).decode
    database = Database(folder)
    try:
        source.seek(_HEADER.size)
        while source.tell() < end:
            (length,) = _LENGTH.unpack(source.read(_LENGTH.size))
            counts, records = decode(zlib.decompress(source.read(length)))
            with database.batch() as batch:
                for key, value in records:
                    batch.put(key, value, batch.counts_family if counts else None)
            on_progress(source.tell(), end)
        database.flush()
    finally:
        database.close()
