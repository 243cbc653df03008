"""Saves a multipart body's files, within limits."""

import re
from pathlib import Path
from typing import NamedTuple

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from streams.web.inputs import next_in_time
from streams.web.replies import Refusal

FORM = "multipart/form-data"
MAX_UPLOAD_BYTES = 2 * 1024**3
MAX_FILES = 100
_CHUNK_BYTES = 256 * 1024
_MAX_NAME = 60
_OPTIONS_FILE = ".options"


class Uploads(NamedTuple):
    """Paths within the folder."""

    files: list[Path]
    options: Path | None


async def save_uploads(request: web.Request, folder: Path) -> Uploads:
    if request.content_type != FORM:
        raise Refusal(415, f"the Content-Type should be {FORM}")
    if (request.content_length or 0) > MAX_UPLOAD_BYTES:
        raise _too_large()
    files, options, room = list[Path](), None, MAX_UPLOAD_BYTES
    try:
        parts = await request.multipart()
        while (part := await next_in_time(parts.next)) is not None:
            if not isinstance(part, BodyPartReader) or part.name not in ("files", "options"):
                raise Refusal(400, "each part should be named `files` or `options`")
            if part.name == "options":
                name = options = Path(_OPTIONS_FILE)
            elif len(files) == MAX_FILES:
                raise Refusal(413, f"a sync may have {MAX_FILES} files at most")
            else:
                files.append(name := _free_name(part.filename or "", folder))
            room -= await _save(part, folder / name, room)
    except (
        ValueError,
        AssertionError,
        RuntimeError,
        HttpProcessingError,
        web.RequestPayloadError,
        ConnectionError,
    ):
        raise Refusal(400, f"the body is cut short, or is not {FORM}") from None
    if not files:
        raise Refusal(400, "give each file as a part named `files`")
    return Uploads(files, options)


async def _save(part: BodyPartReader, path: Path, room: int) -> int:
    with path.open("wb") as file:
        while not part.at_eof():
            file.write(await next_in_time(lambda: part.read_chunk(_CHUNK_BYTES)))
            if file.tell() > room:
                raise _too_large()
        return file.tell()


def _free_name(given: str, folder: Path) -> Path:
    """Close to the sender's, since messages name the file and its ending tells its format."""
    last = re.split(r"[/\\]", given)[-1]
    name = re.sub(r"[^\w .()+,-]", "_", last)[-_MAX_NAME:].strip(". ") or "file"
    numbered = (name, *(f"({number}) {name}" for number in range(2, MAX_FILES + 1)))
    return Path(next(one for one in numbered if not (folder / one).exists()))


def _too_large() -> Refusal:
    return Refusal(413, f"a sync's files may have {MAX_UPLOAD_BYTES:,} bytes at most; gzip them")
