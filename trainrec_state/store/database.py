"""Opening RocksDB safely: one writer, any number of readers, and a format version."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
import rocksdict

from trainrec_state.errors import TrainrecError, check_format
from trainrec_state.store.metadata import DELETIONS, FORMAT, PREFIX, Key, Update

FORMAT_VERSION = 2
_COUNTS = "counts"
_MEBIBYTE = 1 << 20
_READER_ATTEMPTS = 100
_ASIDE, _REPLACED = "migrating", "migrating/replaced"

# The first byte of a key says what it holds. docs/state.md has the layout.
ADDRESSES = b"a"
CATALOG = b"c"
DORMANT = b"d"
ERASED = b"e"
FACTS = b"f"
EVENT_IDS = b"i"
LEARNERS = b"l"
MISSPELLED = b"m"
OLD_SPELLINGS = b"o"
PENDING = b"p"
NAMINGS = b"q"
RETRACTED = b"r"
SENT = b"s"
SHOWN_REASONS = b"h"
LETTERS = b"x"
TIMERS = b"t"
APPLIED_ROWS = b"u"
VOCABULARY = b"v"
APPOINTMENTS = b"w"
T = TypeVar("T")


class StoreError(TrainrecError):
    """RocksDB refused a read or write. Memory may be ahead of the disk, so open the state again."""


class Batch:
    """Writes that reach the disk together or not at all."""

    def __init__(self, counts_family: rocksdict.ColumnFamily) -> None:
        self.writes = rocksdict.WriteBatch(raw_mode=True)
        self.counts_family = counts_family
        self.put = self.writes.put
        self.delete = self.writes.delete
        self.deletes_personal_data = False

    def set(self, *updates: Update) -> None:
        for key, value in updates:
            self.put(key, value)


class Database:
    """A reader sees the state as it was on opening, even beside a running writer."""

    def __init__(
        self, folder: Path, *, read_only: bool = False, on_close: Callable[[], None] = lambda: None
    ) -> None:
        self.folder = folder
        self.read_only = read_only
        self.closed = False
        with ExitStack() as resources:
            resources.callback(on_close)
            if not read_only:
                self._lock(resources)
            self._hold(self._open_reader(resources) if read_only else self._open_writer())
            resources.callback(self._release)
            check_format(f"the state in {folder}", self.get(FORMAT) or 0, FORMAT_VERSION)
            self._resources = resources.pop_all()

    def close(self) -> None:
        self.closed = True
        self._resources.close()

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        try:
            return self.main.get(keys) if keys else []  # type: ignore[arg-type,return-value]
        except Exception as error:
            raise self._failure("read", error) from error

    def get(self, key: Key[T]) -> T:
        (value,) = self.get_many([PREFIX + key.name])
        return key.default if value is None else msgspec.msgpack.decode(value, type=key.shape)

    def set(self, *updates: Update, sync: bool = False) -> None:
        with self.batch(sync=sync) as batch:
            batch.set(*updates)

    def scan(
        self, prefix: bytes, start: bytes = b"", *, counts: bool = False
    ) -> Iterator[tuple[bytes, bytes]]:
        """The keys with a prefix, from `prefix + start` on, and their values."""
        options = rocksdict.ReadOptions()
        # A scan of all the records of a kind would only crowd the cache.
        options.fill_cache(len(prefix + start) > 1)  # type: ignore[call-arg]
        if prefix:
            options.set_iterate_upper_bound(after(prefix))
        cursor = (self.counts if counts else self.main).iter(options)
        cursor.seek(prefix + start)
        while cursor.valid() and (key := cursor.key()).startswith(prefix):
            yield key, cursor.value()
            cursor.next()
        # An iterator that meets a damaged file just ends, which would pass for a shorter state.
        with self._translated("read"):
            cursor.status()

    def estimate_records(self) -> int:
        families = (self.main, self.counts)
        return sum(one.property_int_value("rocksdb.estimate-num-keys") or 0 for one in families)

    @contextmanager
    def batch(self, *, sync: bool = False) -> Iterator[Batch]:
        """Commit on leaving. Every batch survives a killed process; `sync` adds a power cut."""
        if self.read_only:
            raise TrainrecError(f"{self.folder} was opened read-only")
        batch = Batch(self._counts_family)
        try:
            yield batch
        finally:
            del batch.counts_family  # A handle that lingers would keep RocksDB open.
        if batch.deletes_personal_data:
            batch.set(DELETIONS.to(self.get(DELETIONS) + 1))
        options = rocksdict.WriteOptions()
        options.sync = sync
        with self._translated("write to"):
            self.main.write(batch.writes, options)

    def flush(self) -> None:
        """Move the write-ahead log into tables, so that the next opening has nothing to replay."""
        with self._translated("write to"):
            self.main.flush()
            self.counts.flush()

    def begin_flush(self, least_bytes: int) -> None:
        """Flush in the background each write buffer that holds so much."""
        with self._translated("write to"):
            for family in (self.main, self.counts):
                size = family.property_int_value("rocksdb.cur-size-active-mem-table") or 0
                # Behind a flush that is under way, this call would wait.
                is_busy = family.property_int_value("rocksdb.num-immutable-mem-table")
                if size >= least_bytes and not is_busy:
                    family.flush(wait=False)

    def purge(self) -> None:
        """Rewrite the files, so that no bytes of deleted records remain in them."""
        self.flush()
        options = rocksdict.CompactOptions()
        options.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force())
        with self._translated("compact"):
            self.main.compact_range(None, None, options)

    @contextmanager
    def replacement(self) -> Iterator[Path]:
        """A folder to build a state in, which takes this one's place once it is whole."""
        yield self.folder / _ASIDE
        self._release()
        (self.folder / "rocksdb").rename(self.folder / _REPLACED)
        (self.folder / _ASIDE / "rocksdb").rename(self.folder / "rocksdb")
        self._hold(self._open_writer())

    def _lock(self, resources: ExitStack) -> None:
        from filelock import FileLock, Timeout  # Slow to load, and a reader needs no lock.

        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            resources.enter_context(FileLock(self.folder / "writer.lock", 0, thread_local=False))
        except Timeout:
            raise TrainrecError(
                f"{self.folder} is in use by another trainrec process that writes to it; "
                "stop that one or choose another --state"
            ) from None

    def _open_writer(self) -> rocksdict.Rdict:
        if holds_state(self.folder):
            _files(self.folder).rename(self.folder / "rocksdb")
        shutil.rmtree(self.folder / _ASIDE, ignore_errors=True)
        with self._translated("open"):
            return self._open(rocksdict.AccessType.read_write())

    def _open_reader(self, resources: ExitStack) -> rocksdict.Rdict:
        if not holds_state(self.folder):
            raise TrainrecError(f"{self.folder} holds no trainrec state; `trainrec run` makes one")
        scratch = tempfile.mkdtemp(prefix="trainrec-reader-")
        resources.callback(shutil.rmtree, scratch, ignore_errors=True)
        access = rocksdict.AccessType.secondary(scratch)
        failures = 0
        for _ in range(_READER_ATTEMPTS):
            logs = self._write_ahead_logs()
            try:
                opened = self._open(access)
            except Exception as error:  # The writer may delete a file that was about to be opened.
                if (failures := failures + 1) > 10:
                    raise self._failure("open", error) from error
                time.sleep(0.05)
                continue
            # RocksDB lists the tables and then the logs. A log that the writer turns into a table
            # in between is in neither list, and its batches would be missing without a word.
            if logs <= self._write_ahead_logs():
                return opened
            del opened
        raise StoreError(f"the state in {self.folder} is changing too fast to read; try again")

    def _write_ahead_logs(self) -> frozenset[Path]:
        return frozenset(_files(self.folder).glob("*.log"))

    def _open(self, access: rocksdict.AccessType) -> rocksdict.Rdict:
        families = {"default": _options(compress=True), _COUNTS: _options(compress=False)}
        path = str(_files(self.folder))
        return rocksdict.Rdict(path, families["default"], families, access)

    def _hold(self, main: rocksdict.Rdict) -> None:
        self.main, self.counts = main, main.get_column_family(_COUNTS)
        self._counts_family = main.get_column_family_handle(_COUNTS)

    def _release(self) -> None:
        # RocksDB closes with its last handle. An explicit close would flush, which a reader or a
        # full disk refuses.
        for handle in ("main", "counts", "_counts_family"):
            vars(self).pop(handle, None)

    @contextmanager
    def _translated(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises plain exceptions.
            raise self._failure(action, error) from error

    def _failure(self, action: str, error: Exception) -> StoreError:
        return StoreError(f"cannot {action} the state in {self.folder}: {error}")


def holds_state(folder: Path) -> bool:
    return (_files(folder) / "CURRENT").exists()


def _files(folder: Path) -> Path:
    """A migration that is killed between its two renames leaves the old state aside."""
    is_aside = (folder / _REPLACED).exists() and not (folder / "rocksdb").exists()
    return folder / (_REPLACED if is_aside else "rocksdb")


def after(prefix: bytes) -> bytes:
    """The least key above all that start with the prefix."""
    kept = prefix.rstrip(b"\xff")
    return kept[:-1] + bytes([kept[-1] + 1])


def _options(*, compress: bool) -> rocksdict.Options:
    table = rocksdict.BlockBasedOptions()
    table.set_bloom_filter(10, False)
    table.set_block_cache(rocksdict.Cache((8 if compress else 1) * _MEBIBYTE))
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.create_missing_column_families(True)
    options.set_block_based_table_factory(table)
    codecs = rocksdict.DBCompressionType
    options.set_compression_type(codecs.lz4() if compress else codecs.none())
    options.set_write_buffer_size((32 if compress else 16) * _MEBIBYTE)
    # Most writes replace a record, so merging more files at a time rewrites far less.
    options.set_level_zero_file_num_compaction_trigger(12)
    options.set_level_zero_slowdown_writes_trigger(36)
    options.set_level_zero_stop_writes_trigger(48)
    options.set_memtable_prefix_bloom_ratio(0.02)
    options.set_memtable_whole_key_filtering(True)
    options.set_max_total_wal_size(128 * _MEBIBYTE)
    options.set_keep_log_file_num(2)
    # A reader holds every file open, so the writer's compactions cannot take one away.
    options.set_max_open_files(-1)
    return options
