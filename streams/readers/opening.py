"""Opens a file's bytes, whether or not they are gzipped."""

import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from trainrec_state.errors import TrainrecError

_GZIP = b"\x1f\x8b"


@contextmanager
def naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise TrainrecError(
            f"{name}: the gzip data is cut short or damaged ({error}). Copy the file again."
        ) from None
    except OSError as error:
        raise TrainrecError(f"{name}: cannot be read: {error.strerror or error}") from None


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """The file itself or, for a pipe, a copy: formats and date order need a second look."""
    if path.is_file():
        yield path
        return
    with TemporaryDirectory(prefix="trainrec-") as folder:
        copy = Path(folder, "piped")
        # Closed before it is read, since Windows will not open a temporary file twice.
        with path.open("rb") as pipe, copy.open("wb") as output:
            shutil.copyfileobj(pipe, output)
        yield copy


def unzipped(file: IO[bytes]) -> IO[bytes]:
    is_gzip = file.read(len(_GZIP)) == _GZIP
    file.seek(0)
    return io.BufferedReader(gzip.GzipFile(fileobj=file), 1 << 16) if is_gzip else file
